"""Choosing the texts of a review workbook."""

from collections import defaultdict
from collections.abc import Iterable

from ...errors import InputError
from ...readers.project import Project
from ...schemas.labels import RANDOM, Labels, text_key
from ...schemas.records import Case
from ...schemas.review import Review
from ...warehouse.cases import load_cases, load_items
from ...warehouse.run import Run
from .cells import TextToLabel, make_review
from .picks import describe_verdicts, find_disagreements, find_regressions
from .run_labels import RunLabels
from .texts import RunTexts, shuffle_key, unknown_scenario

DEFAULT_ITEMS = DEFAULT_PICKS = 50


def draw_sample(project: Project, run: Run, stage: str, count: int | None) -> Review:
    """Whole items in the order of the draw, so that their labels show how a judge orders responses.

    A text that was labelled only in an expert review may be drawn again, since leaving it out would bias the sample.
    """
    texts, labels = _open(project, run, stage)
    labelled = {text_key(labels.cases[rating.case]) for rating in labels.ratings if rating.selection == RANDOM}
    unlabelled = {}  # each text, with the first item that has it
    for item_id, of_item in texts.by_item.items():
        unlabelled |= {text: item_id for text in of_item if text not in labelled and text not in unlabelled}
    first_items = list(dict.fromkeys(unlabelled.values()))[:DEFAULT_ITEMS]
    drawn = list(unlabelled)[:count] if count else [text for text in unlabelled if unlabelled[text] in first_items]
    rows = _load(run, stage, texts, [(unlabelled[text], text) for text in sorted(drawn, key=shuffle_key)])
    return make_review(project, stage, RANDOM, rows, len(labelled.intersection(texts.ids.values())))


def pick_for_experts(project: Project, run: Run, stage: str, count: int | None, base: Run | None) -> Review:
    """The largest regressions since `base`, or without a base, the largest disagreements."""
    texts, labels = _open(project, run, stage)
    # A label from the random sample may be what the judge disagrees with, so that text still needs an expert.
    done = {text_key(labels.cases[rating.case]) for rating in labels.ratings if base or rating.selection != RANDOM}
    picks = {}
    for pick in find_regressions(base, run) if base else find_disagreements(run, stage):
        picks.setdefault(texts.ids.get(pick.place), pick)
    chosen = [text for text in picks if text and text not in done][: count or DEFAULT_PICKS]
    rows = _load(run, stage, texts, [(picks[text].item_id, text) for text in chosen])
    verdicts = describe_verdicts(run, stage, [picks[text] for text in chosen])
    rows = [
        row._replace(notes=f"{picks[text].why}\n\n{verdict}".strip(), base_response=picks[text].base_response)
        for row, text, verdict in zip(rows, chosen, verdicts, strict=True)
    ]
    return make_review(project, stage, "regression" if base else "disagreement", rows, len(done.intersection(picks)))


def _open(project: Project, run: Run, stage: str) -> tuple[RunTexts, Labels]:
    """The run's texts, and the labels in the project's files as they are now."""
    if stage == "judge" and "collect" not in run.manifest.stages:
        raise InputError(
            f"The run {run.manifest.title} has no responses to label. "
            "Give the project `systems` and run it, or label its items with --stage quality."
        )
    if stage == "quality" and "generate" not in run.manifest.stages:
        raise InputError(f"The run {run.manifest.title} has no items to label. Finish it with: saiten run.")
    texts = RunTexts(run, stage)
    unknown = set(texts.scenarios.values()).difference(project.suite.scenarios)
    if unknown:
        raise unknown_scenario(run, min(unknown))
    return texts, RunLabels(project, stage).read(run, project.settings.scoring(stage).labels)[0]


def _load(run: Run, stage: str, texts: RunTexts, chosen: list[tuple[str, str]]) -> list[TextToLabel]:
    """`chosen` has the id of an item and of a text for each row."""
    items = load_items(run.warehouse, run.manifest, item_id=[item_id for item_id, _ in chosen])
    loaded: Iterable[Case] = load_cases(run.warehouse, run.manifest, items) if stage == "judge" else map(Case, items)
    cases = {(case.item.item_id, text_key(case)): case for case in loaded}
    writers = defaultdict(set)
    for (_, system, _), text in texts.ids.items():
        writers[text].add(system)
    return [TextToLabel(cases[item_id, text], sorted(writers[text] - {None})) for item_id, text in chosen]
