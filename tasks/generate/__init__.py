"""Generating or loading the items, and scoring their quality."""
