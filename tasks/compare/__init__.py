"""Comparing runs: the gate, and drift from night to night."""
