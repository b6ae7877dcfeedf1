# saiten.yaml with judges. It needs OPENAI_API_KEY: saiten run -c judged.yaml
suite: gec
models:
  large: {model: openai/gpt-6-sol, params: {reasoning_effort: none, temperature: 0}}
  small: {model: openai/gpt-6-luna, params: {reasoning_effort: none, temperature: 0}}
items: {file: sentences.csv}
systems:
  - {name: rules, command: [python3, correct.py]}
judging:
  judges: [small, large] # the first is used until there are ratings to choose by
  # labels: ratings.csv   # input, response, overall
  # label_scale: {min: 1, max: 3}
budget_usd: 1
