"""An item with its responses, rendered for reading."""
