"""The summary of a run, one section a file."""
