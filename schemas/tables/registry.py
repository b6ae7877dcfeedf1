"""Every stored table, by the name of its view."""

from . import drift, items, pairwise, results, runs, scores, trust
from .base import DECLARED

_MODULES = [module.__name__ for module in (runs, items, scores, trust, results, pairwise, drift)]

TABLES = dict(sorted(DECLARED.items(), key=lambda entry: _MODULES.index(entry[1].__module__)))
