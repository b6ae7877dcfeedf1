# NOT RUN. EduBench's distillation at the paper's own scale. README.md has the commands.
# It needs OPENAI_API_KEY, DEEPSEEK_API_KEY and DASHSCOPE_API_KEY. The providers' names may now point at newer models.
suite: edubench
warehouse: results/paper
models:
  gpt-4o: {model: openai/gpt-4o, params: {temperature: 0.7, max_tokens: 2048}}
  deepseek-r1: {model: deepseek/deepseek-reasoner}
  deepseek-v3: {model: deepseek/deepseek-chat}
  qwen-max: {model: dashscope/qwen-max}
  qwen2.5-14b: {model: dashscope/qwen2.5-14b-instruct}
  qwen2.5-7b: {model: dashscope/qwen2.5-7b-instruct}
items:
  generate: {model: gpt-4o, count: 18181, languages: [en, zh], seed: 0} # 17,983 train items
  test: 198
systems: [deepseek-r1, deepseek-v3, qwen-max, qwen2.5-14b, qwen2.5-7b]
judging:
  judges: [deepseek-v3]
export:
  teacher: best_per_scenario # the paper's first strategy; best_per_rubric is its second
  formats: [sft]
# There is no budget_usd. Give each model its `price`, and set one, before you run this.
