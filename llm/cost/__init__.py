"""Prices, and keeping a run within its budget."""
