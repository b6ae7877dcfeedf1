suite: suite.yaml
items: {file: messages.csv}
systems:
  - {name: first-number, python: "extract:first_number"}
  - {name: last-price, python: "extract:last_price"}
