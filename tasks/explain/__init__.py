"""Sorting low-scoring responses into kinds of failure."""
