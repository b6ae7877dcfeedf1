"""Getting judges' verdicts on texts, from models or from recorded scores."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

from ...llm.cost.prices import compute_cost, find_price
from ...llm.types import CallFailed, Reply, Request
from ...parsing.verdicts import Cell, read_verdict
from ...prompts.judging import JudgePrompt
from ...readers.inputs import Candidate
from ...readers.project import Project
from ...readers.scores.scored_text import own_key, text_key
from ...readers.scratch import Mark
from ...schemas.records import Subject
from ...schemas.suite import OVERALL
from ..run.shards import Caller, gather_all
from ..run.stage import Stage

ATTEMPTS = 3
_LOCAL_MAX_TOKENS = 1024


@dataclass(slots=True)
class Verdict:
    """One judge's cells for one text. `cost_usd` is the list price of its replies, cached or not."""

    cells: dict[str, Cell]
    raw_reply: str | None = None
    cost_usd: float | None = None


Verdicts = dict[str, list[Verdict]]  # by judge, with one for each repeat


@dataclass
class Asker:
    """Makes a live judge's requests. `kind` is the stage whose rubrics it uses: quality or judge."""

    project: Project
    kind: str
    judge: Candidate
    _prompts: dict[tuple[str, str], tuple[JudgePrompt, dict]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.model_name = self.judge.entry.model or ""
        self.model = self.project.settings.model(self.model_name)
        self._price = find_price(self.model)

    def prompt(self, subject: Subject) -> tuple[JudgePrompt, dict]:
        """The prompt for the subject's scenario and language, and its schema."""
        key = (subject.item.scenario, subject.item.language)
        if key not in self._prompts:
            prompt = JudgePrompt(self.project.suite, self.kind, *key, self.project.prompt_of(self.judge.entry))
            # A small model rambles until the token limit cuts its JSON, unless each reason has an end.
            tokens_each = self.model.params.get("max_tokens", _LOCAL_MAX_TOKENS) // len(prompt.names)
            self._prompts[key] = prompt, prompt.schema(max(40, tokens_each - 30) if self.model.is_local else None)
        return self._prompts[key]

    def request(self, subject: Subject, buyer: str, repeat: int, is_fresh: bool = False) -> Request:
        prompt, schema = self.prompt(subject)
        messages = [{"role": "user", "content": prompt.text(subject)}]
        buyer = f"{buyer}/{self.judge.name}/{own_key(subject)}/{subject.response_id}"
        return Request(self.model, messages, buyer, schema, sample=repeat, is_fresh=is_fresh)

    def read(self, subject: Subject, reply: Reply) -> dict[str, Cell]:
        names, judged = self.prompt(subject)[0].names, f"{subject.item.input}\n{subject.shown}"
        return read_verdict(reply.content, reply.finish_reason, names, self.project.suite.scale, judged)

    def cost_of(self, reply: Reply) -> float | None:
        if self._price is None or reply.input_tokens is None or reply.output_tokens is None:
            return None
        return compute_cost(self._price, reply.input_tokens, reply.output_tokens)


def find_asker(caller: Caller, kind: str, judge: Candidate) -> Asker:
    key = ("asker", kind, judge.name)
    if key not in caller.worker.cache:
        caller.worker.cache[key] = Asker(caller.project, kind, judge)
    return caller.worker.cache[key]


async def ask_verdict(caller: Caller, asker: Asker, subject: Subject, request: Request) -> Verdict:
    """Ask again, twice at most, while a rubric is unscored. The first score that is read for a rubric stands."""
    prompt, text = asker.prompt(subject)[0], request.messages[0]["content"]
    verdict = Verdict({}, cost_usd=0.0)
    for attempt in range(1, ATTEMPTS + 1):
        try:
            reply = await caller.ask(asker.model_name, request)
        except CallFailed as failure:
            verdict.cells = dict.fromkeys(prompt.names, Cell(None, None, failure.kind, failure.detail)) | verdict.cells
            break
        cells = asker.read(subject, reply)
        verdict.cells = cells | {code: cell for code, cell in verdict.cells.items() if not cell.failure}
        cost = asker.cost_of(reply)
        verdict.cost_usd = None if cost is None or verdict.cost_usd is None else verdict.cost_usd + cost
        unscored = [code for code, cell in verdict.cells.items() if cell.failure]
        verdict.raw_reply = reply.content if unscored else None
        if not unscored or reply.finish_reason == "content_filter":
            break
        messages = [{"role": "user", "content": text + prompt.retry_note(unscored, attempt + 1)}]
        request = Request(
            request.model, messages, request.buyer, request.schema, None, request.sample, attempt, request.is_fresh
        )
    return verdict


async def _score(
    kind: str, judges: list[Candidate], buyer: str, is_fresh: bool, caller: Caller, subject: Subject
) -> Verdicts:
    repeats = caller.project.settings.scoring(kind).repeats
    askers = [find_asker(caller, kind, judge) for judge in judges]
    asks = [
        ask_verdict(caller, asker, subject, asker.request(subject, buyer, repeat, is_fresh))
        for asker in askers
        for repeat in range(repeats)
    ]
    verdicts = await gather_all(asks) if len(asks) > 1 else [await ask for ask in asks]
    caller.tally.failed += any(cell.failure for verdict in verdicts for cell in verdict.cells.values())
    return {judge.name: verdicts[at * repeats : (at + 1) * repeats] for at, judge in enumerate(judges)}


def score(
    stage: Stage,
    kind: str,
    judges: list[Candidate],
    subjects: Iterable[Subject],
    total: int,
    *,
    is_sample: bool = False,
) -> Iterator[tuple[Subject, Verdicts]]:
    """Every judge's verdicts on every subject, in no set order."""
    step = "labelled" if is_sample else "scoring" if stage.name == "export" else ""
    is_fresh = is_sample and stage.run.manifest.kind == "scheduled"  # to tell a judge that moved from a system that did
    work = partial(_score, kind, [one for one in judges if not one.is_recorded], f"{kind}/{step}", is_fresh)
    recorded = [judge for judge in judges if judge.is_recorded]
    for subject, verdicts in stage.map(step, work, subjects, total):
        for judge in recorded:
            verdicts[judge.name] = _look_up(stage, kind, judge, subject, is_sample)
        yield subject, verdicts


def _look_up(stage: Stage, kind: str, judge: Candidate, subject: Subject, is_sample: bool) -> list[Verdict]:
    """A label with no system is about a text, so a score of that text serves, whichever system it names."""
    inputs = stage.run.inputs
    marks = inputs.scratch.marks(kind, judge.name, own_key(subject))
    is_anyones = is_sample and subject.system not in inputs.systems
    marks = marks or inputs.scratch.marks(kind, judge.name, text_key(subject), of_any_owner=is_anyones)
    codes = [OVERALL] if judge.is_overall_only else stage.suite.rubrics_for(kind, subject.item.scenario)
    by_rubric: dict[str, list[Mark]] = defaultdict(list)
    for mark in marks:
        by_rubric[mark.rubric].append(mark)
    verdicts = [Verdict(dict.fromkeys(codes, Cell(None, None, "missing", "No score is recorded for it.")))]
    for rubric, repeats in by_rubric.items():
        verdicts += [Verdict({}) for _ in range(len(repeats) - len(verdicts))]
        for verdict, mark in zip(verdicts, repeats, strict=False):
            verdict.cells[rubric] = Cell(mark.score, mark.reason, mark.failure, mark.detail)
    return verdicts


def average_repeats(repeats: list[Verdict]) -> dict[str, Cell]:
    """One cell for each rubric: the mean of the repeats that scored it, or else the first one's failure."""
    if len(repeats) == 1:
        return repeats[0].cells
    averaged = dict(repeats[0].cells)
    for code in averaged:
        cells = [cell for verdict in repeats if (cell := verdict.cells.get(code))]
        if scores := [cell.score for cell in cells if cell.score is not None]:
            averaged[code] = Cell(sum(scores) / len(scores), next((c.reason for c in cells if not c.failure), None))
    return averaged


def average_judges(verdicts: Verdicts, judges: list[str]) -> dict[str, float]:
    """For each rubric that any of these judges scored, the mean of those that did.

    A panel's overall score comes from its rubrics, unless its judges give nothing else.
    """
    scores: dict[str, list[float]] = defaultdict(list)
    for judge in judges:
        cells = average_repeats(verdicts[judge])
        for code, cell in cells.items():
            if cell.score is not None and (code != OVERALL or len(judges) == 1 or len(cells) == 1):
                scores[code].append(cell.score)
    return {code: sum(values) / len(values) for code, values in scores.items()}


def record_failures(stage: Stage, subject: Subject, judge: str, repeats: list[Verdict]) -> None:
    where = {"item_id": subject.item.item_id, "system": subject.system, "judge": judge}
    for verdict in repeats:
        for code, cell in verdict.cells.items():
            if cell.failure:
                stage.fail(cell.failure, cell.detail or "", verdict.raw_reply, rubric=code, **where)
