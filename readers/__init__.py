"""Users' files to validated tables."""
