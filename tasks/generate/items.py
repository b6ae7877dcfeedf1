"""The generate stage: items written by a model, with copies dropped and replaced, or items from a file."""

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any

from ...llm.caller import Caller
from ...llm.checks import describe_model
from ...llm.types import CallFailed, Request
from ...parsing.reply_json import Unreadable, read_fields
from ...prompts.asking import (
    generated_key,
    generation_prompt,
    make_input,
    question_text,
    strict_object,
    with_reply_format,
)
from ...prompts.texts import texts
from ...readers.documents import Chunk
from ...readers.items import item_id_of
from ...readers.project import Project
from ...schemas.base import hash_text, hash_value
from ...schemas.plan import FILLER
from ...schemas.project import Generate
from ...schemas.records import DOCUMENT_FIELDS, Item
from ...stats.near_copies import find_copies, normalise
from ..run.stage import ActiveRun, Stage
from .documents import document_task, find_fault, make_document_item, make_document_seeds
from .seeds import GenerationSeed, make_seeds

GUESSED_TOKENS_PER_FIELD = 150
ATTEMPTS = 3  # for each item, so a generator that only repeats itself costs at most three times the count


def store_file_items(stage: Stage) -> None:
    scratch = stage.run.inputs.scratch
    stage.write("items", (item.to_row() for item in scratch.items()))
    stage.n_total = scratch.count_items()


def generate_items(stage: Stage, settings: Generate) -> None:
    state = stage.state.generate
    state.key = generation_key(stage.project, settings, stage.run.inputs.chunks)
    state.count = stage.n_total = settings.count
    items = _find_earlier_items(stage.run, state.key, settings.count)
    seeds = list_seeds(stage, settings)
    for attempt in range(ATTEMPTS):
        kept = _list_kept(items)
        filled = {item.position for item in kept}
        written = _write_items(stage, [seed for seed in seeds if seed.position not in filled], attempt)
        _mark_copies(stage, kept, _list_kept(written))
        items += written
    stage.write("items", (item.to_row() for item in _name_items(stage.project, settings, items)))
    stage.n_failed = settings.count - len({item.position for item in items})
    n_kept = len(_list_kept(items))
    if n_kept < settings.count:
        advice = "more documents" if settings.documents else "more axes"
        stage.notice(
            "short",
            f"Only {n_kept:,} of {settings.count:,} items were generated: {ATTEMPTS} attempts at each of the rest "
            f"were dropped or failed. Try a higher temperature, {advice} or another model.",
        )


def list_seeds(stage: Stage, settings: Generate) -> list[GenerationSeed]:
    chunks = stage.run.inputs.chunks
    return make_document_seeds(stage.project, settings, chunks) if chunks else make_seeds(stage.suite, settings)


def _list_kept(items: list[Item]) -> list[Item]:
    return [item for item in items if not item.dropped_reason]


def generation_key(project: Project, settings: Generate, chunks: list[Chunk]) -> str:
    """Names all that decides which item is written at each position."""
    suite = project.suite
    scenarios = [[code, spec.model_dump(include={"prompt", "generate"})] for code, spec in suite.scenarios.items()]
    grid = [settings.scenarios, settings.languages or suite.languages, settings.seed, suite.near_copy]
    if chunks:
        descriptions = {code: suite.scenarios[code].description for code in settings.scenarios_of(suite)}
        grid += [chunks, project.settings.items.test, descriptions, texts("documents")]
    model = project.settings.model(settings.model)
    axes = suite.axes.items()
    writer = [describe_model(model, project.base_dir), model.api_base]
    return hash_value([scenarios, [[name, list(values.items())] for name, values in axes], grid, writer])


def _find_earlier_items(active: ActiveRun, key: str, count: int) -> list[Item]:
    """The items of the largest earlier set. They are not compared again: the copy test shifts with size."""
    same = [run for run in active.earlier_runs() if run.state.generate.key == key]
    if not same:
        return []
    largest = max(same, key=lambda run: run.state.generate.count)
    items = [Item.from_row(row) for row in active.warehouse.rows(largest, "items") if row["position"] < count]
    items = [replace(item, dropped_reason=None) if item.dropped_reason == "low_quality" else item for item in items]
    filled = {item.position for item in _list_kept(items)}
    return [item for item in items if item.position in filled]


def generation_request(project: Project, seed: GenerationSeed, attempt: int) -> Request:
    settings = project.settings.items.generate
    spec = project.suite.scenarios[seed.scenario].generate
    assert settings
    variation = int(hash_text(str(settings.seed), seed.scenario, seed.language, str(seed.turn), str(attempt)), 16)
    if seed.chunk:
        fields = DOCUMENT_FIELDS
        task = document_task(project.suite, seed, seed.chunk)
        prompt = with_reply_format(task, seed.language, fields, variation % 10**6)
    else:
        assert spec
        fields = spec.fields
        prompt = generation_prompt(project.suite, spec, seed.language, seed.axes, variation % 10**6)
    return Request(
        project.settings.model(settings.model),
        [{"role": "user", "content": prompt}],
        f"generate/{seed.position}",
        strict_object({name: {"type": "string"} for name in fields}),
        sample=seed.turn,
        attempt=attempt,
        model_name=settings.model,
        guessed_output_tokens=GUESSED_TOKENS_PER_FIELD * len(fields),
    )


async def _ask(project: Project, attempt: int, caller: Caller, seed: GenerationSeed) -> Item | list[Any]:
    """The item, or else the kind of failure, its detail and the reply."""
    request = generation_request(project, seed, attempt)
    assert request.schema
    reply = None
    try:
        reply = await caller.ask(request)
        fields = seed.axes | read_fields(reply.content, reply.finish_reason, request.schema["required"])
    except (CallFailed, Unreadable) as failure:
        caller.tally.failed += 1
        return [failure.kind, failure.detail, reply and reply.content]
    if seed.chunk:
        item = make_document_item(project.suite, seed, seed.chunk, fields)
        is_placeholder = caller.is_rehearsal and FILLER.search(fields["quotation"])
        item.dropped_reason = None if is_placeholder else find_fault(seed.chunk, fields)
        return item
    text = make_input(project.suite, seed.scenario, seed.language, fields)
    fields.pop("input", None)
    return Item("", seed.scenario, seed.language, text, fields, position=seed.position)


def _write_items(stage: Stage, seeds: list[GenerationSeed], attempt: int) -> list[Item]:
    items = []
    for _, result in stage.map("top-up" if attempt else "", partial(_ask, stage.project, attempt), seeds, len(seeds)):
        if isinstance(result, Item):
            items.append(result)
        else:
            stage.fail(*result)
    return sorted(items, key=lambda item: item.position)


def _mark_copies(stage: Stage, kept: list[Item], new: list[Item]) -> None:
    if not new:
        return
    questions = [question_text(stage.suite, item) for item in kept + new]
    is_exact = stage.suite.near_copy == "exact"
    originals = find_copies(questions, exact=is_exact, protected=len(kept))[len(kept) :]
    for item, text, original in zip(new, questions[len(kept) :], originals, strict=True):
        if original is not None:
            item.dropped_reason = "exact_copy" if normalise(text) == normalise(questions[original]) else "near_copy"


def _name_items(project: Project, settings: Generate, items: list[Item]) -> list[Item]:
    """Give each item its id, answer key and split. The first are the test items, so no split changes with `count`."""
    n_test = project.settings.items.test
    seen = Counter[str]()
    for item in sorted(items, key=lambda item: (bool(item.dropped_reason), item.position)):
        item.item_id = item_id_of(item)
        if not settings.documents:
            item.reference = generated_key(project.suite, item)
        item.split = "train" if n_test and item.position >= n_test else "test"
        seen[item.item_id] += 1
        if seen[item.item_id] > 1:  # a dropped twin has the hash of its original
            item.item_id += f"-{seen[item.item_id]}"
    return sorted(items, key=lambda item: item.position)


def load_committed_items(run: ActiveRun) -> None:
    """Bring the run's working copy in line with the `items` table, whether this attempt wrote that or not."""
    if run.project.settings.items.generate and not run.inputs.scratch.count_items():
        run.evaluation.take_generated(map(Item.from_row, run.rows("items")))
    dropped = run.warehouse.rows(run.manifest, "items", ["item_id"], is_kept=[False])
    run.inputs.scratch.set_aside(row["item_id"] for row in dropped)
