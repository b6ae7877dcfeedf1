"""Prefect flows: one per stage, and the chain of them."""
