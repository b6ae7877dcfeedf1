"""What a run would still have to buy, found by looking its requests up in the journal."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace

from ...delivery.terminal.plan import PlannedCalls
from ...llm.client import Client
from ...llm.cost.prices import compute_cost, estimate_tokens, find_price
from ...llm.types import Reply, Request
from ...parsing.reply_json import Unreadable
from ...readers.inputs import Candidate, Inputs
from ...readers.project import Project
from ...schemas.base import STAGES
from ...schemas.project import BEST_PER_RUBRIC, Export, Generate
from ...schemas.records import Case, Item
from ...warehouse.store import Warehouse
from ..collect.responses import read_reply, system_request
from ..export.answers import find_flaw, find_leaked_items
from ..export.teachers import find_earlier_teacher_choice
from ..generate.items import find_earlier_items, generation_key, generation_request, name_items, read_item
from ..generate.seeds import GenerationSeed, make_seeds
from ..judge.scoring import Asker
from ..validate.choosing import find_standing_choice, selected_by
from .hashes import selection_key
from .lifecycle import Options, client_settings, describe_new_run, find_unfinished

# Guesses, used until the journal holds a reply of the same kind.
_ANSWER_TOKENS, _TOKENS_PER_FIELD, _TOKENS_PER_RUBRIC = 500, 150, 70
_UNKNOWN_WORD = "\0?? "  # one token of a text that is not written yet, and that no journal can hold


def estimate_calls(project: Project, inputs: Inputs, options: Options) -> list[PlannedCalls]:
    """Retries and top-ups are not counted. A judge or teacher not yet chosen is taken to be the dearest."""
    warehouse = Warehouse(project.warehouse)
    new = describe_new_run(project, inputs, options)
    run = next(iter(find_unfinished(warehouse, new)), new)
    with closing(Client(client_settings(project, warehouse, run.run_id), read_only=True)) as client:
        dry = _DryRun(project, inputs, warehouse, client)
        if project.settings.items.generate:
            dry.generate(project.settings.items.generate)
        if project.settings.quality:
            dry.quality()
        dry.judge("judge", "judge", dry.answer("collect", dry.test_pairs(), options.is_fresh))
        if project.settings.export:
            dry.export(project.settings.export, options.kind)
        left = (planned for planned in dry.totals() if planned.stage not in run.stages)
        return sorted(left, key=lambda planned: STAGES.index(planned.stage))


class _DryRun:
    def __init__(self, project: Project, inputs: Inputs, warehouse: Warehouse, client: Client) -> None:
        self._project, self._inputs, self._warehouse, self._client = project, inputs, warehouse, client
        self._runs = warehouse.runs()
        self._planned: dict[tuple[str, str], PlannedCalls] = {}
        self._seen_output: dict[tuple[str, str], list[int]] = defaultdict(list)
        self._wanted: set[int] = set()

    def totals(self) -> Iterator[PlannedCalls]:
        for key, planned in self._planned.items():
            if seen := self._seen_output[key]:
                planned.output_tokens = round(sum(seen) / len(seen) * planned.to_make)
            if price := find_price(self._project.settings.model(planned.model)):
                planned.cost_usd = compute_cost(price, planned.input_tokens, planned.output_tokens)
            yield planned

    def _peek(self, stage: str, model: str, request: Request, output_tokens: int) -> Reply | None:
        planned = self._planned.setdefault((stage, model), PlannedCalls(stage, model))
        if reply := self._client.peek(request):
            planned.recorded += 1
            self._seen_output[stage, model] += [reply.output_tokens] if reply.output_tokens else []
            return reply
        text = repr(request.messages)
        identity = hash((model, text, request.sample))
        if identity not in self._wanted:  # a run buys identical requests once
            self._wanted.add(identity)
            planned.to_make += 1
            planned.input_tokens += estimate_tokens(request) - text.count(r"\x00?? ") * 5 // 4
            planned.output_tokens += min(output_tokens, request.model.params.get("max_tokens") or output_tokens)
        return None

    def generate(self, settings: Generate) -> None:
        key = generation_key(self._project, settings)
        items = find_earlier_items(self._warehouse, self._runs, key, settings.count)
        filled = {item.position for item in items}
        seeds = (seed for seed in make_seeds(self._project.suite, settings) if seed.position not in filled)
        items += [self._generate_one(settings.model, seed) for seed in seeds]
        self._inputs = self._inputs.with_generated(name_items(self._project, items))

    def _generate_one(self, model: str, seed: GenerationSeed) -> Item:
        request = generation_request(self._project, seed, 0)
        fields = list((request.schema or {})["properties"])
        if reply := self._peek("generate", model, request, _TOKENS_PER_FIELD * len(fields)):
            with suppress(Unreadable):
                return read_item(self._project, seed, reply)
        text = f"{seed.position} {_UNKNOWN_WORD * _TOKENS_PER_FIELD}"
        context = seed.axes | dict.fromkeys(fields, text)
        return Item("", seed.scenario, seed.language, text, context, position=seed.position)

    def quality(self) -> None:
        self.judge("quality", "quality", map(Case, self._inputs.scratch.items()))
        key = selection_key(self._project, self._inputs, "quality")
        quality = self._project.settings.quality
        for run in self._runs:
            is_same = run.state.get("quality", {}).get("choice", {}).get("key") == key
            if quality and is_same and run.config.get("quality", {}).get("min_score") == quality.min_score:
                rows = self._warehouse.rows(run, "items", ["item_id", "dropped_reason"])
                self._inputs.scratch.set_aside(row["item_id"] for row in rows if row["dropped_reason"] == "low_quality")
                return

    def test_pairs(self) -> Iterator[tuple[Item, str]]:
        return ((item, system) for item in self._inputs.scratch.items("test") for system in self._inputs.systems)

    def answer(self, stage: str, pairs: Iterable[tuple[Item, str]], is_fresh: bool = False) -> Iterator[Case]:
        for item, name in pairs:
            entry, answer = self._inputs.systems[name], self._inputs.scratch.answer(item.item_id, name)
            if entry.model:
                request = system_request(self._project, name, entry, item, is_fresh)
                reply = self._peek(stage, entry.model, request, _ANSWER_TOKENS)
                answer = reply and read_reply(reply)
            if answer and not (find_flaw(answer) if stage == "export" else answer.failure):
                yield Case(item, name, answer.text, answer.tool_calls)
            elif not answer and not entry.file:
                yield Case(item, name, f"{name} {_UNKNOWN_WORD * _ANSWER_TOKENS}")

    def judge(self, stage: str, kind: str, cases: Iterable[Case]) -> None:
        candidates, repeats = self._inputs.candidates[kind], self._project.settings.scoring(kind).repeats
        askers = {one.name: Asker(self._project, kind, one) for one in candidates if not one.is_recorded}
        chosen = [askers[name] for name in self._likely_judges(kind, candidates) if name in askers]
        labelled = self._inputs.labels[kind].random_cases if stage == kind else []
        for texts, judges in ((labelled, askers.values()), (cases, chosen)):
            for case in texts:
                for asker in judges:
                    first = asker.request(case, "", 0)
                    output_tokens = _TOKENS_PER_RUBRIC * len(asker.prompt(case)[0].names)
                    for repeat in range(repeats):
                        self._peek(stage, asker.model_name, replace(first, sample=repeat), output_tokens)

    def _likely_judges(self, kind: str, candidates: list[Candidate]) -> list[str]:
        if choice := find_standing_choice(self._runs, kind, selection_key(self._project, self._inputs, kind)):
            return choice.judges
        if selected_by(self._project, kind) == "panel":
            return [one.name for one in candidates]
        if not self._inputs.labels[kind].random_ratings:
            return [one.name for one in candidates[:1]]
        return [one.name for one in sorted(candidates, key=lambda one: -self._dearness(one.entry.model))[:1]]

    def _dearness(self, model: str | None) -> float:
        if model is None:
            return -1
        price = find_price(self._project.settings.model(model))
        return price.input + price.output if price else float("inf")

    def export(self, settings: Export, kind: str) -> None:
        systems, suite = self._inputs.systems, self._project.suite
        teacher_choice = find_earlier_teacher_choice(self._runs, suite.name, settings.teacher, kind)
        likely = sorted(systems, key=lambda name: (name != settings.teacher, -self._dearness(systems[name].model)))
        is_paired = "dpo" in settings.formats

        def asked(scenario: str) -> list[str]:
            known = [name for name in teacher_choice.asked(scenario) if name in systems]
            known = [name for name in known if is_paired or name != teacher_choice.foils.get(scenario)]
            if known or settings.teacher != BEST_PER_RUBRIC:
                return list(dict.fromkeys([*known, *likely]))[: max(len(known), 1 + is_paired)]
            return likely

        leaked = find_leaked_items(suite, self._inputs.scratch, lambda item: _UNKNOWN_WORD not in item.input)
        train = (item for item in self._inputs.scratch.items("train") if item.item_id not in leaked)
        answers = self.answer("export", ((item, name) for item in train for name in asked(item.scenario)))
        if settings.judges_answers:
            self.judge("export", "judge", answers)
        deque(answers, maxlen=0)
