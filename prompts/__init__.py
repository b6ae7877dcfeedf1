"""Suites as data, and the prompts made from them."""
