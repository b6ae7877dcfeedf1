# A Saiten project. `saiten check` validates it and estimates its cost, and `saiten run` runs it.
# Paths are relative to this file. Results go to results/.

# Grammatical error correction: fluency, grammaticality and meaning, from 1 to 4. Overall is the lowest of the three.
suite: gec

# Any name that litellm knows. Keys are read from the provider's usual variable, here OPENAI_API_KEY.
# Temperature 0 keeps scores steady. These models take it only with reasoning off.
models:
  large: {model: openai/gpt-6-sol, params: {reasoning_effort: none, temperature: 0}}
  small: {model: openai/gpt-6-luna, params: {reasoning_effort: none, temperature: 0}}

items:
  # `input` is the learner's sentence. `reference` is optional: it gives GLEU, and ERRANT with the `errant` extra.
  # Results can be split by any other column.
  file: items.csv
  # generate: {model: openai/gpt-6-sol, count: 390}   # in place of `file`: sentences by error type and level

# What is being evaluated. Every system corrects every sentence.
systems:
  - small
  # - {name: ours, command: [python, correct.py]}   # JSON lines: {item_id, input} in, {item_id, response} out
  # - {file: outputs.csv}                           # corrections that you have already: item_id, system, response

# The judge needs no references. Remove this section to compute only the metrics.
judging:
  judges: [large]
  select: adjusted_mae   # with labels, choose the judge that is closest to them once its harshness is taken out
  # After a run, `saiten review --out labels.xlsx` writes a sheet for people to fill in. Or name a file of your own:
  # labels: ratings.csv             # human ratings, to choose among several judges: input, response, overall
  # label_scale: {min: 1, max: 3}   # if they are not from 1 to 4

# A run stops before it would spend more than this. To continue it, raise the budget and run the same command.
budget_usd: 2
