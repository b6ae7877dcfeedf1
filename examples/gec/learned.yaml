# saiten.yaml with a Python function as its judge. It needs torch and transformers, and no key: saiten run -c learned.yaml
suite: gec
items: {file: sentences.csv}
systems:
  - {name: rules, command: [python3, correct.py]}
judging:
  judges:
    - {name: some, python: "some:score", timeout_s: 600} # the first import downloads a model
  # labels: ratings.csv   # with LLM judges listed too, these choose between them and the function
