"""Taking a system through an item: its turns, its tool calls, and a user who answers it."""
