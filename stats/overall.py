"""Tables of scores: a row for each text, a column for each rubric, and a last column for the overall score."""

import numpy as np


def fill_overall(table: np.ndarray, applies: np.ndarray, rule: str) -> np.ndarray:
    """The table with each missing overall score made by the rule. It stays NaN if a needed score is NaN."""
    scores = table[:, :-1]
    if rule == "min":
        derived = np.where(applies, scores, np.inf).min(axis=1)
    else:
        derived = np.where(applies, scores, 0).sum(axis=1) / applies.sum(axis=1)
    return np.column_stack([scores, np.where(np.isnan(table[:, -1]), derived, table[:, -1])])


def mean_of_present(tables: np.ndarray) -> np.ndarray:
    """The mean along the first axis of the values that are there, and NaN where none is."""
    counts = (~np.isnan(tables)).sum(axis=0)
    return np.divide(np.nansum(tables, axis=0), counts, out=np.full(counts.shape, np.nan), where=counts > 0)


def or_none(value: float) -> float | None:
    """For storing: no NaN reaches a table."""
    return float(value) if np.isfinite(value) else None
