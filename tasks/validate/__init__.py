"""Comparing the candidate judges with people's labels, and choosing one. Start from `choosing`."""
