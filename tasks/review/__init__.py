"""Choosing the texts that people label. Start from `selection`."""
