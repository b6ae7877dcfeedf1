"""Checks: rubrics that are scored by a rule or by the user's function, with no judge."""
