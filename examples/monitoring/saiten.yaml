# Judges a sample of yesterday's logs each night. It needs OPENAI_API_KEY.
suite: suite.yaml
models:
  judge: {model: openai/gpt-6-luna, params: {reasoning_effort: none, temperature: 0}}
items:
  file: logs/{yesterday}/*.jsonl
  sample: 100
systems:
  - {name: help-desk, file: "logs/{yesterday}/*.jsonl"}
judging:
  judges: [judge]
  labels: labels.csv # judged afresh each night, to tell a judge that moved from a system that did
drift:
  window: 7
  # baseline: RUN   # a slow decline slips through a moving window
schedule: {cron: "0 2 * * *", timezone: UTC}
# notify: {webhook_env: ALERT_WEBHOOK}
budget_usd: 1
