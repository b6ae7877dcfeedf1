# NOT RUN. EduBench's distillation at the paper's own scale. README.md has the commands.
# It needs OPENAI_API_KEY, DEEPSEEK_API_KEY and DASHSCOPE_API_KEY. The providers' names may now point at newer models.
# The first three stand in for the paper's GPT-4o, DeepSeek R1 and DeepSeek V3, which their providers are retiring.
suite: edubench
warehouse: results/paper
models:
  writer: {model: openai/gpt-6-sol, params: {reasoning_effort: none, temperature: 0.7, max_tokens: 2048}}
  deepseek-thinking: {model: deepseek/deepseek-flash}
  deepseek: {model: deepseek/deepseek-flash, params: {reasoning_effort: none, temperature: 0}}
  qwen-max: {model: dashscope/qwen-max}
  qwen2.5-14b: {model: dashscope/qwen2.5-14b-instruct}
  qwen2.5-7b: {model: dashscope/qwen2.5-7b-instruct}
items:
  generate: {model: writer, count: 18181, languages: [en, zh], seed: 0} # 17,983 train items
  test: 198
systems: [deepseek-thinking, deepseek, qwen-max, qwen2.5-14b, qwen2.5-7b]
judging:
  judges: [deepseek]
export:
  teacher: best_per_scenario # the paper's first strategy; best_per_rubric is its second
  formats: [sft]
# There is no budget_usd. Give each model its `price`, and set one, before you run this.
