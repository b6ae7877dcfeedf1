"""Dividing a run's budget among workers that cannot ask each other."""

from collections.abc import Mapping

_INSTALMENT = 0.25  # of the budget. It bounds what dead workers can take with them.


class WorkerBudget:
    """Hands out money a round at a time. A share that is not handed back counts as spent, since it may have been."""

    def __init__(self, budget_usd: float, spent_usd: float) -> None:
        self.budget_usd, self.left_usd = budget_usd, budget_usd - spent_usd
        self.has_lost_a_share = False
        self._shares: dict[str, float] = {}
        self._was_all = False

    def divide(self, workers: list[str], unused: Mapping[str, float], is_short: bool) -> dict[str, float]:
        """Each worker's next share, given what came back of the last and whether a worker ran out.

        Where even shares buy nothing, one worker gets all that is left. Empty when that too has run out.
        """
        returned = {name: unused[name] for name in self._shares if name in unused}
        is_whole = returned.keys() == self._shares.keys()
        self.has_lost_a_share |= not is_whole
        self.left_usd += sum(returned.values())
        if is_short and self._was_all:
            return {}
        has_bought = any(usd < self._shares[name] - 1e-12 for name, usd in returned.items())
        self._was_all = is_short and is_whole and not has_bought
        usd = max(self.left_usd, 0)
        if self._was_all:
            self._shares = {workers[0]: usd}
        else:
            self._shares = dict.fromkeys(workers, min(usd, _INSTALMENT * self.budget_usd) / len(workers))
        self.left_usd -= sum(self._shares.values())
        return self._shares
