# Metrics alone, so it needs no key. judged.yaml adds a judge.
suite: gec
items: {file: sentences.csv}
systems:
  - {name: rules, command: [python3, correct.py]}
