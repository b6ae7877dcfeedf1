"""Labels and recorded scores. Start from `loading`."""
