"""Labelling responses in the viewer. Start from `routes`."""
