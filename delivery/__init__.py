"""Results for people and other systems."""
