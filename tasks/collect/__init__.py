"""Collecting the systems' responses."""
