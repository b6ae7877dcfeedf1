"""Comparing runs: the gate, and drift across scheduled runs."""
