"""From a model's text to structure: reasoning, JSON, verdicts, conversations and tool calls."""
