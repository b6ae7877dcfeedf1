"""Scoring the responses, and ranking the systems. Start from `responses`."""
