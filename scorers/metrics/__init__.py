"""Figures that compare responses with what the items expect, and need no judge."""
