"""A run's responses as a list, which one query filters, searches, sorts and pages."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property

from ...errors import InputError
from ...schemas.suite import OVERALL
from ...warehouse import catalog
from ...warehouse.run import Run
from ...warehouse.sql import run_query
from ..blocks import Row
from ..cases import last_question

PAGE_SIZE = 50
ONLY = ("scored", "failed", "worse", "better", "sometimes", "labelled")
SORTS = ("score", "-score", "change", "-change", "people", "judges", "item")
_MOST_WORDS = 10
_MOST_CHARACTERS = 200
_PREVIEW_CHARACTERS = 160
_DEFAULTS = {"rubric": OVERALL, "split": "test", "sort": "score", "page": "1", "find_trial": "0"}
_OPTIONAL = ("system", "scenario", "slice", "language", "only", "min", "max", "find_item", "find_system")
# Each full-width or half-width form by its usual one. A half-width kana takes its voicing mark separately.
_OTHER_WIDTHS = {
    unicodedata.normalize("NFKC", chr(code) + mark): chr(code) + mark
    for code in range(0xFF01, 0xFFEF)
    for mark in ("", "\uff9e", "\uff9f")
}


class ResponseList(ExitStack):
    """`db` has the views of the run and its base, and `choices` what there is to filter and sort by.

    As in the gate, there is no change for `other_questions`: items whose id stands for another question in the base.
    """

    def __init__(self, run: Run, base: Run | None = None, other_questions: Sequence[str] = ()) -> None:
        super().__init__()
        self.run = run
        self.base = base
        manifests = {shown.run_id: shown.manifest for shown in (run, base) if shown}
        self._other_questions = other_questions
        self.db = self.enter_context(catalog.connect_to_runs(run.warehouse, list(manifests.values())))
        self.db.execute("create table hits (word varchar, numbers integer[])")

    def page(self, query: Mapping[str, str]) -> Row:
        """One page of the list. An empty parameter is the same as none, and a bad one raises InputError."""
        run = self.run
        values = _read_parameters(query)
        words = _read_words(query.get("q", ""))
        choices = self.choices
        if words:  # the words of the last search are kept, so paging through it or adding a word reads less
            run_query(self.db, "list_texts", run=run.run_id, judges=run.final_scorers())
            self.db.execute("delete from hits where not list_contains(?, word)", [list(words)])
            for word in words - {row[0] for row in self.db.sql("select word from hits").fetchall()}:
                run_query(self.db, "list_hits", word=word, pattern="(?i)" + "".join(map(_any_width, word)))
        (page,) = run_query(self.db, "list_page", run=run.run_id, n_words=len(words), size=PAGE_SIZE, **values)
        for row in page["rows"]:
            row["preview"] = preview(row.pop("input") or "")
        return page | {"choices": choices}

    @cached_property
    def choices(self) -> Row:
        """Finding them makes the tables `listed` and `figures`, which one item or a label does not need."""
        run = self.run
        run_query(self.db, "list_responses", run=run.run_id, judges=run.final_scorers())
        codes = list(dict.fromkeys([OVERALL, *run.scales()]))
        metrics = list(dict.fromkeys(row["metric"] for row in run.rows("metrics") if row["metric"] not in codes))
        metric = metrics.pop(0) if metrics and "response_scores" not in run.manifest.parts else None
        base = self.base if self.base and (metric or run.is_comparable_with(self.base)) else None
        changed = run.find_changed_metrics(base) if base else []
        run_query(
            self.db,
            "list_figures",
            run=run.run_id,
            base=base and base.run_id,
            other_questions=list(self._other_questions),
            metric=metric,
            metrics=metrics,
            changed_metrics=[OVERALL if name == metric else name for name in changed],
            is_panel=len(run.chosen_judges("judge")) > 1,
            scales=[{"rubric": code, "span": run.scale_of(code).span} for code in codes],
        )
        (choices,) = run_query(self.db, "list_choices", rubrics=codes[1:] + metrics)
        scales = {"judge": run.scale_of, "people": run.label_scale_of}
        pass_fail = {who: [code for code in codes if scale_of(code).is_pass_fail] for who, scale_of in scales.items()}
        return choices | {"metric": metric, "metrics": metrics, "pass_fail": pass_fail}


def preview(stored_input: str) -> str:
    """The start of the input, or of the user's last message in a conversation."""
    text = last_question(stored_input)
    return " ".join(text[: 2 * _PREVIEW_CHARACTERS].split())[:_PREVIEW_CHARACTERS]


def _read_parameters(query: Mapping[str, str]) -> Row:
    values: Row = {name: query.get(name) or _DEFAULTS.get(name) for name in (*_OPTIONAL, *_DEFAULTS)}
    rules = {
        "only": (ONLY.__contains__, f"one of {', '.join(ONLY)}"),
        "min": (_is_number, "a number"),
        "max": (_is_number, "a number"),
        "sort": (SORTS.__contains__, f"one of {', '.join(SORTS)}"),
        "page": (re.compile("0*[1-9][0-9]{0,8}").fullmatch, "a whole number from 1"),
        "find_trial": (re.compile("[0-9]{1,9}").fullmatch, "a whole number from 0"),
    }
    for name, (is_valid, wanted) in rules.items():
        if values[name] and not is_valid(values[name]):
            raise InputError(f'`{name}` must be {wanted}, not "{values[name]}".')
    return values


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text, re.ASCII)) and math.isfinite(float(text))


def _read_words(search: str) -> set[str]:
    """In lower case and their usual width, as `folded` in sources.js gives them."""
    usual = re.sub("[\uff01-\uffee]+", lambda found: unicodedata.normalize("NFKC", found[0]), search)
    words = set(usual.lower().split())
    if len(words) > _MOST_WORDS or len(search) > _MOST_CHARACTERS:
        raise InputError(f"A search can have at most {_MOST_WORDS} words and {_MOST_CHARACTERS} characters.")
    return words


def _any_width(letter: str) -> str:
    usual = f"\\x{{{ord(letter):x}}}"
    return f"(?:{usual}|{_OTHER_WIDTHS.get(letter, usual)})"
