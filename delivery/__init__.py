"""Results for people and other systems. Most of these modules read a stored run through `results`."""
