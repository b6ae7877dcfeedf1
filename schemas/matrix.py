"""A matrix: an entry of `systems` with lists of models or prompts, which stands for every combination of them."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from pathlib import PurePath
from typing import Any

from .base import KeyProblem

_MOST_SYSTEMS = 1000  # of one matrix
_AXES = ("model", "prompt", "system_prompt")


def expand_systems(entries: list[Any]) -> list[Any]:
    return [_choose(entries[index], picks) for index, picks in _list_combinations(entries)]


def as_written(data: Any, path: Sequence[str | int]) -> Sequence[str | int]:
    """From a key's place among the expanded systems to its place in the `data` that the user wrote."""
    match path, data:
        case ("systems", int(number), *keys), {"systems": list(entries)}:
            for index, picks in list(_list_combinations(entries))[number : number + 1]:
                element = [picks[key] for key in keys[:1] if key in picks]
                return "systems", index, *keys, *element
    return path


def _list_combinations(entries: list[Any]) -> Iterator[tuple[int, dict[str, int]]]:
    """For each system: the index of its entry, and of its value in each of that entry's lists."""
    for index, entry in enumerate(entries):
        written = entry if isinstance(entry, dict) else {}
        axes = {key: range(len(written[key])) for key in _AXES if isinstance(written.get(key), list)}
        n_systems = prod(map(len, axes.values()))
        if not 0 < n_systems <= _MOST_SYSTEMS:
            problem = f"the lists of entry {index + 1} give {n_systems:,} systems. Give 1 to {_MOST_SYSTEMS:,}"
            raise KeyProblem(("systems",), problem)
        for picks in product(*axes.values()):
            yield index, dict(zip(axes, picks, strict=True))


def _choose(entry: Any, picks: dict[str, int]) -> Any:
    if not picks:
        return entry
    chosen = entry | {key: entry[key][at] for key, at in picks.items()}
    words = [entry.get("name")]
    if "model" in picks or not entry.get("name"):
        words.append(chosen.get("model"))
    if not any(words):
        return chosen  # which is then refused, for having no name
    words += [_name_files(entry[key])[at] for key, at in picks.items() if key != "model"]
    return chosen | {"name": "-".join(map(str, filter(None, words)))}


def _name_files(paths: list[Any]) -> list[str]:
    """By their stems, unless two have the same. A null stands for no file."""
    names = [str(path or "default") for path in paths]
    stems = [PurePath(name).stem for name in names]
    return stems if len(set(stems)) == len(set(names)) else names
