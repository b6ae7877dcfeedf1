"""What a run did: how it ended, its items, its calls and its failures."""

from collections import Counter, defaultdict
from statistics import fmean

from ...schemas.base import STAGES
from ...schemas.error_text import summarise_error
from ...warehouse.run import Run
from ...wording import count, dollars, duration, listed, on_scale
from ..blocks import Bullets, Section, Sentence, Table

_LEAST_USD = 0.00005  # what `dollars` can show
_WHY_UNKNOWN = "a model has no `price`, or a reply came without its token counts"
_MOST_NAMED = 6
_RETRIES_NOTE = (
    "A retry is a request sent again after a rate limit, a timeout or a server's error. Each stage counts those "
    "of the attempt that finished it, if the run recorded them. Whatever is not listed had no retry or failure."
)


def what_the_run_did(run: Run) -> Section:
    n_asked = run.manifest.config.get("items", {}).get("generate", {}).get("count")
    asked = f"{n_asked:,} items were asked for. " if n_asked else ""
    items = asked + describe_items(run) if run.manifest.stages else "It finished no stage."
    tables = _stages(run), _items(run), _quality(run), *_failures(run)
    return Section("What did the run do?", f"{items} {describe_calls(run)}", *tables)


def headline(run: Run, detail: str | None) -> str:
    """`detail` says why it failed, with a line for each cause."""
    manifest = run.manifest
    sample = manifest.state.sample
    status = f"is {run.status}."
    if run.status == "failed":
        status = f"FAILED: {detail}"
    elif run.status == "partial" and sample:
        status = (
            f"is partial: its figures are from {sample.n_asked:,} of its {sample.n_items:,} test items. The same "
            "command without --gate finishes it."
        )
    elif run.status == "partial":
        status = "is partial: the same command without --until continues it."
    elif run.status == "complete" and run.drift_alarm:
        status = "raised this alarm, and its results are stored."
    source = f" It has the responses of run {manifest.rejudged_from}, rejudged." if manifest.rejudged_from else ""
    status, newline, causes = status.partition("\n")
    return f"Run {manifest.title} {status}{source}{newline}{causes}"


def notices(run: Run) -> Bullets:
    return Bullets([row["message"] for row in run.rows("notices")], "warning")


def _tally(run: Run, table: str, *columns: str) -> Counter[tuple]:
    """How many rows have each combination of values."""
    return Counter(tuple(map(row.get, columns)) for row in run.warehouse.rows(run.manifest, table, list(columns)))


def _outcomes(run: Run) -> dict[str, Counter[str]]:
    """By scenario, how many items are test or train, or were dropped for each reason."""
    outcomes = defaultdict(Counter)
    for (scenario, split, reason), number in _tally(run, "items", "scenario", "split", "dropped_reason").items():
        outcomes[scenario][f"as {reason.replace('_', ' ')}" if reason else split] += number
    return outcomes


def describe_items(run: Run) -> str:
    counts = sum(_outcomes(run).values(), Counter())
    if not counts and "comparisons" in run.manifest.parts:
        votes = _tally(run, "comparisons", "item_id")
        return f"{count(votes.total(), 'vote')} on {count(len(votes), 'item')}."
    kept = f"Items: {counts.pop('test', 0):,} test, {counts.pop('train', 0):,} train"
    dropped = listed([f"{number:,} {reason}" for reason, number in counts.most_common()])
    return f"{kept}; dropped {dropped}." if dropped else f"{kept}."


def describe_failures(run: Run) -> str:
    counts = _tally(run, "failures", "stage", "kind").most_common(_MOST_NAMED)
    kinds = ", ".join(f"{number:,} {kind} in {stage}" for (stage, kind), number in counts)
    other = "an outage" if run.has_only_checks else "a judge's"
    effect = (
        f"A system's own failure gets the lowest score. Other failures, such as {other}, leave a response unscored."
    )
    return kinds and f"Failures: {kinds}. {effect} The `failures` view lists them."


def _retries(run: Run) -> Counter[tuple[str, str]]:
    """By stage, and by the system, judge or generator that was asked."""
    state = run.manifest.state
    return Counter({(stage, name): number for stage in STAGES for name, number in state.of(stage).retries.items()})


def describe_retries(run: Run) -> str:
    retries = _retries(run).most_common()
    parts = [f"{number:,} for {name} in {stage}" for (stage, name), number in retries[:_MOST_NAMED]]
    n_more = sum(number for _, number in retries[_MOST_NAMED:])
    if n_more:
        parts.append(f"{n_more:,} more")
    return f"Retries after an error: {listed(parts)}." if parts else ""


def _costs(run: Run) -> tuple[float | None, float | None]:
    """The run's cost, as in `saiten runs`, and the part that no finished stage counts. None is unknown.

    A run that was killed has no cost of its own, and only its finished stages count.
    """
    costs = [row["cost_usd"] for row in run.rows("stages")]
    staged = None if None in costs else sum(costs)
    total = run.manifest.cost_usd
    if run.status == "running" or (total is None and run.status != "stopped"):
        total = staged
    if total is None or staged is None:
        return total, None if run.status == "stopped" else 0
    return total, total - staged if total - staged >= _LEAST_USD else 0


def describe_calls(run: Run) -> str:
    total, rest = _costs(run)
    made, cached = (sum(row[name] for row in run.rows("stages")) for name in ("n_calls", "n_cached"))
    cost = f"an unknown cost ({_WHY_UNKNOWN})" if total is None else dollars(total)
    if run.status not in ("stopped", "running") and not rest:
        return f"Calls: {made:,} made for {cost}, {cached:,} reused from the cache."
    finished = f"The stages that finished made {count(made, 'call')} and reused {cached:,} from the cache."
    if total is None:
        return f"The run's cost is unknown, since {_WHY_UNKNOWN}. {finished}"
    if run.status == "running":
        return f"The run has cost at least {cost}. {finished}"
    return f"The run cost {cost}{', including calls outside its finished stages' if rest else ''}. {finished}"


def _stages(run: Run) -> Section:
    rows = [
        {
            "stage": row["stage"],
            "total": row["n_total"],
            "failed": row["n_failed"],
            "calls made": row["n_calls"],
            "reused": row["n_cached"],
            "cost": dollars(row["cost_usd"]),
            "time": duration(row["duration_s"]),
        }
        for row in run.rows("stages")
    ]
    total, rest = _costs(run)
    if rows and rest != 0:
        rows.append({"stage": "unfinished" if run.status == "stopped" else "other", "cost": dollars(rest)})
        rows.append({"stage": "the whole run", "cost": dollars(total)})
    note = "A scoring stage counts one score per text and rubric. A resumed stage shows the time of its last attempt."
    return Section("Cost and time by stage", Table.of(rows), note=note)


def _items(run: Run) -> Section:
    by_scenario = _outcomes(run)
    outcomes = dict.fromkeys(["test", "train", *sum(by_scenario.values(), Counter())])
    header = ["scenario", "items", *(outcome.replace("as ", "dropped as ", 1) for outcome in outcomes)]
    rows = [[name, counts.total(), *(counts[key] for key in outcomes)] for name, counts in by_scenario.items()]
    return Section("Items", Table(header, rows))


def _quality(run: Run) -> Section:
    """By the chosen judges alone: the other candidates scored only the labelled sample."""
    asked = defaultdict(list)
    judges = run.chosen_judges("quality")
    for row in run.warehouse.rows(run.manifest, "item_scores", ["judge", "rubric", "score"], judge=judges):
        asked[row["rubric"], row["judge"]].append(row["score"])
    rows = []
    for (rubric, judge), scores in asked.items():
        known = [score for score in scores if score is not None]
        mean = on_scale(run.scale_of(rubric, "quality"), fmean(known) if known else None)
        rows.append([rubric, judge, mean, f"{len(known):,} of {len(scores):,}"])
    return Section("Item quality, including dropped items", Table(["rubric", "judge", "mean", "scored"], rows))


def _failures(run: Run) -> list[Section]:
    """A failure is counted against whoever was asked: the judge where there is one, or else the system."""
    by_name = Counter()
    by_kind = Counter()
    examples = {}
    for row in run.warehouse.rows(run.manifest, "failures", ["stage", "kind", "system", "judge", "detail"]):
        name = row["judge"] or row["system"]
        key = row["stage"], row["kind"], name
        by_name[row["stage"], name] += bool(name)
        by_kind[key] += 1
        examples.setdefault(key, row["detail"] or "")
    retries = _retries(run)
    scorer = "check" if run.has_only_checks else "judge"
    troubles = Table(
        [f"system or {scorer}", "stage", "retries", "failures"],
        (
            [name, stage, retries[stage, name], by_name[stage, name]]
            for (stage, name), _ in (retries + by_name).most_common()
        ),
    )
    kinds = Table(
        ["stage", "kind", f"{scorer} or system", "failures", "first example"],
        ([*key, number, summarise_error(examples[key])[1]] for key, number in by_kind.most_common()),
    )
    note = "The `failures` view lists them." if kinds else "None in the stages that finished."
    return [
        Section(f"Retries and failures, by system and {scorer}", troubles, note=_RETRIES_NOTE),
        Section("Failures", kinds, Sentence(note, "quiet")),
    ]
