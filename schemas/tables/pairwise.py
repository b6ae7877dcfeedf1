"""The tables of pairwise judging."""

from .base import TableSchema, number, optional, required, row_number, trial_number


class Comparisons(TableSchema, view="comparisons", key="row_id"):
    """One row per item, pair of responses and order in which the judge saw them, or one per vote of a file."""

    item_id: str = required("The item.")
    system_a: str = required("The system whose response came first.")
    system_b: str = required("The system whose response came second.")
    judge: str = required("The pairwise judge, or a vote's rater. A vote with no rater has `people`.")
    winner: str = optional("a, b or tie; null where there is no verdict.", isin=["a", "b", "tie"])
    reason: str = optional("The judge's reason, the rule that decided without a call, or the cause of the failure.")
    failure: str = optional("Why there is no verdict; otherwise null.")
    trial_a: int = trial_number()
    trial_b: int = trial_number()
    row_id: int = row_number()


class WinRates(TableSchema, view="win_rates", key="system"):
    """One row per system, the strongest first."""

    system: str = required("The system.")
    win_rate: float = number("The share of its comparisons that it won. A tie is half.")
    low: float = number("The lower end of its 95% interval over items, were each comparison with no verdict lost.")
    high: float = number("The upper end, were each of those won.")
    strength: float = number("Its Bradley-Terry strength. They sum to 1; null unless verdicts connect all systems.")
    length_controlled_win_rate: float = number("The win rate without the part that the responses' lengths explain.")
    is_tied_with_best: bool = optional("Whether no other system clearly beats it.")
    n_scored: int = required("Its comparisons that have a verdict. The two orders count as one.", ge=0)
    n_total: int = required("All its comparisons.", ge=0)
