# A Saiten project. `saiten run` runs it. Paths are relative to this file, and results go to results/.

suite: suite.yaml
items: tasks.jsonl         # `turns` are what the user says. The agent never sees `goal` or `expected_calls`
environment: "shop:Shop"   # the class Shop in shop.py, or an MCP server: {mcp: [python, server.py]}
max_steps: 10              # an episode that needs more calls to the agent fails
trials: 2                  # episodes for each task

systems:
  - {name: scripted, python: "agent:step"}
  # - {name: luna, model: luna, system_prompt: policy.md}

# For a model as the agent, the user or the judge, set OPENAI_API_KEY and uncomment `models` too.
# user: {model: luna}   # plays the customer from each task's `goal`. Remove the tasks' `turns`
# judging:
#   judges: [luna]
# models:
#   luna: {model: openai/gpt-6-luna, params: {reasoning_effort: none}}
# budget_usd: 2   # a run stops before it would spend more
