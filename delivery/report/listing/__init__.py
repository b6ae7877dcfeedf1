"""The list of a run's responses: filtered, sorted and searched."""
