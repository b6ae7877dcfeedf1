"""Brings what an earlier release stored up to date as it is opened. No other code knows that there were any.

Nothing is rewritten, so a warehouse that is read-only or in a bucket opens like any other. A run's manifest says which
release began it, and keeps saying so when an audit or `saiten prune` commits to that run later.
"""

import datetime as dt
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from statistics import fmean
from typing import TYPE_CHECKING, Any

from ..schemas.base import hash_value
from ..schemas.column_names import is_answer_key_name
from ..schemas.failures import ECHOED
from ..schemas.nightly import Schedule
from ..schemas.records import Item
from .damage import DamagedFile, SoundFiles
from .files import WarehouseFiles
from .manifest import FORMAT_VERSION, Manifest

if TYPE_CHECKING:
    import pyarrow

ReadRows = Callable[..., Iterator[dict[str, Any]]]  # `Warehouse.rows`

FIRST = "13591bd"
SECOND = "f44ba57"

# A run stored only a hash of its suite, so it can be given today's `scoring_hash` only if that suite is a built-in one.
# By the hash that it stored, this is today's hash of what the judges of that suite were asked.
_BUILT_IN_SUITES = {
    "85d39be224e3e1a7": "59ad57dd0939f5df",  # edubench
    "759cbb4699b34f07": "1420e4b54b403ff1",  # gec
    "21e37a0a77347448": "9532a8ed3efc7e3d",  # rag
    "876f6e23316f7c4d": "3b5243fe5c0b0901",  # tool-calling
}
_RESULT_COLUMNS = (
    "response tool_calls reasoning finish_reason failure error metadata contexts overall score reason comment"
)
# A run from before trials has one response to each item from each system, and no `trial` in these tables.
TRIAL_TABLES = (
    *("responses", "scores", "criterion_scores", "final_scores", "response_scores", "item_metrics"),
    *("failures", "calls"),
)
_CAUSES = re.compile(rb"<th[^>]*>why</th></tr></thead>.*?</tbody>", re.DOTALL)
_LAST_CELL = re.compile(rb"<t([hd])[^>]*>[^<]*</t\1>(?=</tr>)")


def upgrade_manifest(stored: dict[str, Any]) -> dict[str, Any]:
    """A stored manifest's fields, as this release writes them."""
    if stored["format_version"] == FORMAT_VERSION:
        return stored
    state = dict(stored["state"])
    state["teachers"] = state.pop("faculty", None)
    state["n_audits"] = state.pop("audit", {}).get("n_finished", 0)
    # The type of a check was not stored, so each may be one that reads the time.
    checks = {row["rubric"]: "latency" for row in stored.get("rubrics", []) if row["kind"] == "check"}
    state["judge"] = {"check_types": checks} | state.get("judge", {})
    fields = stored | {"format_version": FORMAT_VERSION, "state": state}
    fields["release"] = SECOND if "item_columns" in state else FIRST
    state.setdefault("item_columns", {"withheld": _list_result_columns(stored["config"])})
    if "date" not in fields:
        fields["date"] = _find_day(fields)
    _rehash(fields)
    return fields


def _find_day(fields: dict[str, Any]) -> dt.date:
    """The day that `{today}` stood for in a run."""
    started_at = dt.datetime.fromisoformat(fields["started_at"])
    schedule = fields["config"].get("schedule")
    return Schedule.model_construct(**schedule).day_of(started_at) if schedule else started_at.astimezone().date()


def _rehash(fields: dict[str, Any]) -> None:
    """Give a run today's `scoring_hash`, if its manifest holds all that this is made from."""
    questions_hash = _BUILT_IN_SUITES.get(fields["prompt_hashes"]["suite"])
    state = fields["state"]["judge"]
    if not questions_hash or "scoring_key" not in state or state.get("evidence"):
        return
    judging = fields["config"]["judging"]
    entries = {entry.get("name", entry.get("model")): entry for entry in judging["judges"]}
    identities = {}
    for name in state["choice"]["judges"]:
        entry = entries.get(name, {})
        if entry.keys() - {"name"} != {"model"}:
            return
        model = fields["config"].get("models", {}).get(entry["model"], entry)
        identities[name] = [{"model": model["model"], "params": model.get("params", {}), "weights": None}, None]
    state["scoring_key"] = hash_value([questions_hash, identities, judging.get("repeats", 1)])
    fields["scoring_hash"] = hash_value([state["scoring_key"]])


def fill_scoring_hashes(runs: list[Manifest]) -> list[Manifest]:
    """The first release stored no `scoring_hash`. It is that of any run with the same `judging_hash`, or else that."""
    known = {run.judging_hash: run.scoring_hash for run in runs if run.release != FIRST}
    return [
        run.model_copy(update={"scoring_hash": known.get(run.judging_hash, run.judging_hash)})
        if run.release == FIRST
        else run
        for run in runs
    ]


def upgrade_columns(run: Manifest) -> dict[str, Any]:
    """The values in a run's rows of `runs` and `history` that its parts lack, or hold in an earlier form."""
    return {"date": run.date, "scoring_hash": run.scoring_hash} if run.release else {}


def upgrade_batch(
    run: Manifest, table: str, batch: "pyarrow.RecordBatch", columns: list[str] | None
) -> "pyarrow.RecordBatch":
    """Stored rows with all the wanted columns. One that was added since is null, but `trial` is 0."""
    lacks_trial = table in TRIAL_TABLES and "trial" in (columns or ["trial"]) and "trial" not in batch.column_names
    if not (run.release or lacks_trial) and set(columns or ()) <= set(batch.column_names):
        return batch
    import pyarrow

    from ..schemas.tables.base import arrow_schema
    from ..schemas.tables.registry import TABLES

    values = upgrade_columns(run) if table in ("runs", "history") else {}
    if lacks_trial:
        values["trial"] = 0
    arrays = {}
    for name in columns or arrow_schema(TABLES[table]).names:
        if name in batch.column_names and name not in values:
            arrays[name] = batch[name]
        else:
            arrays[name] = pyarrow.array([values.get(name)] * len(batch), arrow_schema(TABLES[table]).field(name).type)
    return pyarrow.record_batch(arrays)


def find_unread_keys(run: Manifest, item: Item, columns: list[str]) -> dict[str, Any]:
    """The first release left a file's answer key among an item's other `columns`. Returns it, after any references."""
    if run.release != FIRST or "generate" in run.config["items"]:
        return {}
    references = {f"reference_{number}": text for number, text in enumerate(item.reference)}
    return references | {name: item.context[name] for name in columns if is_answer_key_name(name)}


def _list_result_columns(config: dict[str, Any]) -> list[str]:
    """The columns in which the items' own files may hold a response, a label or a score."""
    paths = {path for source in config["items"].get("file", []) for path in source["file"]}
    judging = config.get("judging", {})
    entries = [*config.get("systems", []), *judging.get("judges", []), {"file": judging.get("labels", [])}]
    names = []
    for entry in entries:
        for source in entry.get("file", []):
            if paths.intersection(source["file"]):
                mapping = source.get("columns", {})
                names += _RESULT_COLUMNS.split()
                names += [theirs for ours, theirs in mapping.items() if ours not in ("item_id", "input")]
    return names


def has_stale_ids(run: Manifest) -> bool:
    """Whether its stored response ids must be made anew. The first release's left out the passages."""
    return run.release == FIRST


def find_failed_answers(read_rows: ReadRows, run: Manifest, find_failure: Callable) -> set[tuple[str, str, str]]:
    """The item, system and kind of failure of each response that was stored as an answer, and is none today.

    `find_failure` is today's rule, from `parsing`.
    """
    if run.pruned_at or not run.release:
        return set(run.state.failed_answers)
    echoed = read_rows(run, "scores", ["item_id", "system"], judge=run.state.judge.judges, failure=[ECHOED])
    failed = {(row["item_id"], row["system"]): ECHOED for row in echoed}
    references = {row["item_id"]: row["reference"] or () for row in read_rows(run, "items")}
    for row in read_rows(run, "responses"):
        failure = find_failure(row["response"], row["tool_calls"], row["finish_reason"], references[row["item_id"]])
        if not row["failure"] and failure:
            failed.setdefault((row["item_id"], row["system"]), failure.kind)
    return {(*asked, kind) for asked, kind in failed.items()}


def find_asked_average(read_rows: ReadRows, run: Manifest) -> str:
    """The `average` that a run's suite asked for. Earlier releases stored `scenarios` also as their default.

    The second left a notice where that default was far from the mean over items. So a run that is far from it, and has
    no notice, asked for it.
    """
    if not run.release or run.config["suite"] == "edubench":
        return run.state.judge.averaging.average
    if run.release == FIRST or any(read_rows(run, "notices", kind=["average"])):
        return "items"
    scores = defaultdict(list)
    sizes = defaultdict(list)
    for row in read_rows(run, "leaderboard_by_scenario"):
        if row["n_scored"]:
            scores[row["system"]].append(row["score"])
            sizes[row["system"]].append(row["n_scored"])
    gap = max((abs(fmean(scores[system]) - fmean(scores[system], sizes[system])) for system in scores), default=0)
    return run.state.judge.averaging.average if gap > 0.02 * (run.scale_max - run.scale_min) else "items"


def erase_quoted_causes(warehouse: WarehouseFiles, runs: list[Manifest]) -> None:
    """The reports of earlier releases quote why other nights failed, in a table's last column. Take that column out."""
    for run in runs:
        relative = f"reports/{run.run_id}.html"
        if run.release and not run.pruned_at and warehouse.size(relative):
            with warehouse.open(relative) as file:
                page = file.read()
            if _CAUSES.search(page):
                with warehouse.writing(relative) as draft:
                    draft.write_bytes(_CAUSES.sub(lambda table: _LAST_CELL.sub(b"", table[0]), page))
            if warehouse.bucket:
                warehouse.drop_cached(run.run_id)


def check_manifest(sound_files: SoundFiles, read_rows: ReadRows, fields: dict[str, Any], checksum: str) -> None:
    """Raise ValueError if a manifest without a checksum is damaged. It must agree with its own row of `runs`."""
    if checksum in sound_files:
        return
    run = Manifest.model_validate({"date": dt.date.min} | fields | {"state": {}})
    # A changed key would leave its field at the default, and a changed table's name would hide its parts.
    is_sound = fields.keys() <= Manifest.model_fields.keys()
    for table, parts in run.parts.items():
        is_sound &= all(part.startswith(f"parts/{run.run_id}/") and f"-{table}-" in part for part in parts)
    with suppress(DamagedFile):  # the part is then at fault, and a read of `runs` names it
        for row in read_rows(run, "runs"):
            for key, value in run.model_dump(include=set(row)).items():
                is_sound &= value == (json.loads(row[key]) if isinstance(value, dict) else row[key])
        if is_sound:
            sound_files.add(checksum)
    if not is_sound:
        raise ValueError("It does not match the run's Parquet files.")


def check_part(sound_files: SoundFiles, path: str, checksum: str) -> None:
    """Raise ValueError or OSError if a part without a checksum is damaged."""
    if checksum not in sound_files:
        from .parquet_check import check_parquet

        check_parquet(path)
        sound_files.add(checksum)
