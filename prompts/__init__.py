"""Suites as data, and their loader."""
