"""Erasing runs, or only their texts: `saiten rm` and `saiten prune`."""
