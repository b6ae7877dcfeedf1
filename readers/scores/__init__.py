"""Labels and recorded scores. Start from `files`."""
