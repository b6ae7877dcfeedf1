"""Putting the report together, and leaving one in the warehouse."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

from markupsafe import Markup

from ...errors import InputError, RunStopped
from ...schemas.comparison import GateResult
from ...schemas.suite import Suite
from ...warehouse.bucket import StorageError
from ..results import Run
from ..terminal.progress import say
from ..terminal.summary import headline
from ..text_table import printable
from ..wording import count
from .assets import read_all, templates
from .listing.embedded import EmbeddedResponses
from .scripts import own_script, policy_hash
from .sections.activity import what_it_did
from .sections.blocks import Block, text
from .sections.changes import what_changed
from .sections.leaderboard import heat_maps, who_is_best
from .sections.trust import can_it_be_trusted

MOST_BYTES = 12_000_000
_FRAME_BYTES = 5000  # the responses' controls and note, and the elements around the scripts


def leave_report(run: Run, suite: Suite) -> str | None:
    """Write the run's report into the warehouse, and return its place. An error here does not fail the run."""
    relative = f"reports/{run.run_id}.html"
    try:
        with run.warehouse.writing(relative) as draft:
            write_report(run, draft, suite)
    except Exception as error:
        say(f"The report could not be written ({error}). The run is unharmed. To try again: saiten report")
        return None
    return run.warehouse.url(relative)


@contextmanager
def reporting_a_stop(find_run: Callable[[], Run | None], suite: Suite) -> Iterator[None]:
    """A run that stops early leaves a report of its finished stages, unless a bucket error stopped it."""
    try:
        yield
    except RunStopped as stop:
        if (run := find_run()) and not isinstance(stop.__context__, StorageError):
            with suppress(OSError, StorageError, InputError):
                ended = Run(run.warehouse, run.warehouse.find_run(run.run_id))
                if ended.status == "stopped" and (place := leave_report(ended, suite)):
                    say(f"Report of what was finished: {place}")
        raise


def write_report(run: Run, path: Path, suite: Suite | None, gate: GateResult | str | None = None) -> None:
    """`gate` is the comparison with a base, or why there could be none."""
    pieces = render_page(run, suite, gate, is_served=False)
    with path.open("wb") as file:
        file.writelines(pieces)


def render_frame(title: str, body: Markup, *, script: str = "", style: str = "") -> bytes:
    """Another page of the viewer, with the same styles, scripts and policy. `script` and `style` follow them."""
    whole = own_script() + b"\n" + script.encode()
    parts: Any = templates().get_template("page.html").make_module({"style": Markup(read_all("*.css"))})
    head = parts.head(title, policy_hash(whole), True, Markup(style))
    return _encoded(f"{head}<body>\n{body}\n<script>") + whole + b"</script>\n</body>\n</html>\n"


def render_page(run: Run, suite: Suite | None, gate: GateResult | str | None, *, is_served: bool) -> Iterator[bytes]:
    """Everything is read before this returns. The responses get whatever is left of MOST_BYTES."""
    sections = [
        ("best", "Who is best?", who_is_best(run)),
        ("judge", "Can the judge be trusted?", can_it_be_trusted(run)),
        ("weak", "Where does each system fail?", heat_maps(run, suite)),
        ("changed", "What changed?", what_changed(run, gate, is_served=is_served)),
        ("run", "What did the run do?", what_it_did(run)),
    ]
    parts: Any = (
        templates().get_template("page.html").make_module({"sections": sections, "style": Markup(read_all("*.css"))})
    )
    hashes = policy_hash(own_script())
    before = _encoded(parts.opening(run.manifest, hashes, _status(run), _badges(run, gate), sections[:3], is_served))
    after = _encoded(parts.closing(run.manifest, sections[3:]))
    bytes_left = MOST_BYTES - _FRAME_BYTES - sum(map(len, (before, after, own_script())))
    responses = EmbeddedResponses(run, bytes_left) if "responses" in run.manifest.parts and not is_served else None
    return chain(
        [before, _encoded(parts.responses(responses)), after],
        [b'<script id="response-data" type="application/json">'],
        responses.json() if responses else [],
        [b"</script>\n<script>", own_script(), b"</script>\n</body>\n</html>\n"],
    )


def _badges(run: Run, gate: GateResult | str | None) -> list[tuple[str, str, str]]:
    """The badges at the top of the page. Each has a text, a tone and the section that it links to."""
    badges = [(f"gate: {gate.verdict}", gate.verdict, "changed")] if isinstance(gate, GateResult) else []
    if run.drift_alarm:
        badges.append(("drift", "fail", "changed"))
    if notices := run.rows("notices"):
        badges.append((count(len(notices), "warning"), "", "judge"))
    return badges


def _status(run: Run) -> list[Block]:
    if run.status == "complete":
        return []
    detail = run.manifest.status_detail if run.status == "stopped" else None
    words = " ".join(filter(None, [headline(run), detail]))
    return text(words, "bad" if run.status == "failed" else "warning")


def _encoded(html: str) -> bytes:
    return printable(str(html)).encode("utf-8", "replace")
