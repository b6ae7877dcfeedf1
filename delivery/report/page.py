"""Putting a run's page together, and leaving its report in the warehouse."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

from ...errors import InputError, RunStopped, warn_once
from ...log import say
from ...schemas.base import hash_value
from ...schemas.check import CHECK_JUDGE
from ...schemas.comparison import GateResult
from ...schemas.suite import Suite, in_language
from ...warehouse.bucket import StorageError
from ...warehouse.run import Run
from ...warehouse.store import Warehouse
from ..blocks import Block, Section, Sentence
from ..sections.activity import headline, what_the_run_did
from ..sections.drift import drift
from ..sections.gate import breakdowns, changed_cases, explain_verdict, overview
from ..sections.heat_maps import where_systems_fail
from ..sections.history import scheduled_runs
from ..sections.leaderboard import who_is_best
from ..sections.trials import has_trials
from ..sections.trust import can_the_judge_be_trusted
from .assets import hash_front_end, render, render_frame
from .embedded import embed_responses

MOST_BYTES = 12_000_000
MOST_RESPONSES = 5000
_MOST_UNASKED = 200  # responses in the report that every run leaves
_NOT_IN_RESPONSES = ("runs", "calls", "audits", "failure_kinds")  # the tables that `audit` and `explain` change
_RESPONSES_PLACE = b"<!--responses-->"
_TONES = {"pass": "good", "fail": "bad", "inconclusive": "warning"}


def leave_report(run: Run, suite: Suite) -> str | None:
    """Write the run's report into the warehouse, and return its place. An error here does not fail the run.

    The responses are taken over from the report that it replaces, if nothing that they show has changed.
    """
    relative = f"reports/{run.run_id}.html"
    try:
        page = render_page(run, suite, None, is_served=False)
        mark = _mark_responses(run, suite)
        room = MOST_BYTES - len(page) - 2 * len(mark)
        held = _read_between(run.warehouse, relative, mark)
        pieces = [held] if 0 < len(held) <= room else embed_responses(run, suite, _MOST_UNASKED, room)
        with run.warehouse.writing(relative) as draft:
            _write_page(draft, page, chain([mark], pieces, [mark]))
    except Exception as error:
        warn_once(f"The report could not be written. The run is unharmed. To try again: saiten report\n{error}")
        return None
    return run.warehouse.url(relative)


def _mark_responses(run: Run, suite: Suite) -> bytes:
    """A comment that names all that the responses in a report are made from. No escaped text can spell it."""
    parts = [parts for table, parts in run.manifest.parts.items() if table not in _NOT_IN_RESPONSES]
    return f"<!--{hash_value([parts, suite.model_dump_json(), hash_front_end()])}-->".encode()


def _read_between(warehouse: Warehouse, relative: str, mark: bytes) -> bytes:
    """Empty unless the file has the mark twice."""
    with suppress(OSError, ValueError), warehouse.open(relative) as file:
        _, between, _ = file.read().split(mark)
        return between
    return b""


@contextmanager
def reporting_a_stop(find_run: Callable[[], Run | None], suite: Suite) -> Iterator[None]:
    """A run that stops early leaves a report of its finished stages, unless a bucket error stopped it."""
    try:
        yield
    except RunStopped as stop:
        run = find_run()
        if run and not isinstance(stop.__context__, StorageError):
            with suppress(OSError, StorageError, InputError):
                ended = Run(run.warehouse, run.warehouse.find_run(run.run_id))
                if ended.status == "stopped" and (place := leave_report(ended, suite)):
                    say(f"Report of what was finished: {place}")
        raise


def write_report(
    run: Run, path: Path, suite: Suite | None, gate: GateResult | str | None, other_questions: Sequence[str]
) -> None:
    """The responses get whatever the page leaves of MOST_BYTES. `other_questions` is as in ResponseList."""
    page = render_page(run, suite, gate, is_served=False)
    base = Run(run.warehouse, run.warehouse.find_run(gate.base.run_id)) if isinstance(gate, GateResult) else None
    _write_page(path, page, embed_responses(run, suite, MOST_RESPONSES, MOST_BYTES - len(page), base, other_questions))


def _write_page(path: Path, page: bytes, responses: Iterable[bytes]) -> None:
    opening, has_list, closing = page.partition(_RESPONSES_PLACE)
    with path.open("wb") as file:
        file.writelines(chain([opening], responses if has_list else (), [closing]))


def render_page(
    run: Run, suite: Suite | None, gate: GateResult | str | None, *, is_served: bool, **assets: str
) -> bytes:
    """A run's page without its responses. `gate` is the comparison with a base, or why there could be none."""
    manifest = run.manifest
    parts = {"scenario": suite.scenarios, "rubric": suite.rubrics} if suite else {}
    names = {
        part: {code: in_language(entry.name, "en") if entry.name else code for code, entry in entries.items()}
        for part, entries in parts.items()
    }
    changes = Section(
        "What changed?",
        *_comparison(run, gate),
        Sentence(run.drift_alarm or "", "bad"),
        Sentence(run.drift_warning or "", "warning"),
        *scheduled_runs(run, is_served),
        drift(run),
    )
    others = [other for other in run.warehouse.runs() if other.run_id != run.run_id and not other.pruned_at]
    bases = [other for other in others if is_served and other.suite == manifest.suite]
    # The nearest earlier run comes first.
    bases.sort(key=lambda base: (base.started_at > manifest.started_at, abs(base.started_at - manifest.started_at)))
    sections = {
        "best": who_is_best(run),
        "judge": can_the_judge_be_trusted(run),
        "weak": where_systems_fail(run, names),
        "changed": changes,
        "run": what_the_run_did(run),
    }
    body = render(
        "page.html",
        run=run,
        headline=headline(run, manifest.status_detail),
        gate=gate if isinstance(gate, GateResult) else None,
        sections={name: section for name, section in sections.items() if section or (section is changes and bases)},
        bases=bases,
        labelled_judges=_judges_of_labelled(run),
        has_trials=has_trials(run),
        names=names,
        is_served=is_served,
    )
    return render_frame(f"{manifest.suite}: {manifest.title}", body, is_served=is_served, **assets)


def _comparison(run: Run, gate: GateResult | str | None) -> list[Block]:
    if gate is None:
        return []
    if isinstance(gate, str):
        return [Sentence(f"Not compared with the base. {gate}", "warning")]
    item_ids = [example.item_id for example in (*gate.regressions, *gate.gains)]
    items = run.warehouse.rows(run.manifest, "items", ["item_id", "language"], item_id=item_ids)
    return [
        Sentence(" ".join([f"Gate: {gate.verdict}.", *explain_verdict(gate)]), _TONES[gate.verdict]),
        Section("Against the base", *overview(gate)),
        *breakdowns(gate),
        *changed_cases(gate, {row["item_id"]: row["language"] for row in items}),
    ]


def _judges_of_labelled(run: Run) -> set[str] | None:
    """The judges that scored the labelled sample. None if people scored none of this run's responses."""
    columns = ["judge", "response_id", "human_score"]
    rows = list(run.warehouse.rows(run.manifest, "label_scores", columns, stage=["judge"]))
    rated = {row["response_id"] for row in rows if row["human_score"] is not None}
    if any(run.warehouse.rows(run.manifest, "responses", ["item_id"], response_id=list(rated))):
        return {row["judge"] for row in rows} - {CHECK_JUDGE}
    return None
