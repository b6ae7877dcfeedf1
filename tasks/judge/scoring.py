"""Getting judges' verdicts on texts, from models or from recorded scores."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

from ...llm.cost.prices import compute_cost, find_price
from ...llm.types import CallFailed, Reply, Request
from ...parsing.verdicts import Score, read_verdict
from ...prompts.judging import JudgePrompt
from ...readers.inputs import Candidate
from ...readers.project import Project
from ...readers.scores.scored_text import own_key, text_key
from ...readers.scratch import RecordedScore
from ...schemas.records import Case
from ...schemas.suite import OVERALL
from ..run.shards import Caller, gather_all
from ..run.stage import Stage

ATTEMPTS = 3
_LOCAL_MAX_TOKENS = 1024


@dataclass(slots=True)
class Verdict:
    """One judge's cells for one text. `cost_usd` is the list price of its replies, cached or not."""

    cells: dict[str, Score]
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

    def prompt(self, case: Case) -> tuple[JudgePrompt, dict]:
        """The prompt for the subject's scenario and language, and its schema."""
        key = (case.item.scenario, case.item.language)
        if key not in self._prompts:
            prompt = JudgePrompt(self.project.suite, self.kind, *key, self.project.prompt_of(self.judge.entry))
            # A small model rambles until the token limit cuts its JSON, unless each reason has an end.
            tokens_each = self.model.params.get("max_tokens", _LOCAL_MAX_TOKENS) // len(prompt.names)
            self._prompts[key] = prompt, prompt.schema(max(40, tokens_each - 30) if self.model.is_local else None)
        return self._prompts[key]

    def request(self, case: Case, requested_by: str, repeat: int, is_fresh: bool = False) -> Request:
        prompt, schema = self.prompt(case)
        messages = [{"role": "user", "content": prompt.text(case)}]
        requested_by = f"{requested_by}/{self.judge.name}/{own_key(case)}/{case.response_id}"
        return Request(self.model, messages, requested_by, schema, sample=repeat, is_fresh=is_fresh)

    def read(self, case: Case, reply: Reply) -> dict[str, Score]:
        names, judged = self.prompt(case)[0].names, f"{case.item.input}\n{case.shown}"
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


async def ask_verdict(caller: Caller, asker: Asker, case: Case, request: Request) -> Verdict:
    """Ask again, twice at most, while a rubric is unscored. The first score that is read for a rubric stands."""
    prompt, text = asker.prompt(case)[0], request.messages[0]["content"]
    verdict = Verdict({}, cost_usd=0.0)
    for attempt in range(1, ATTEMPTS + 1):
        try:
            reply = await caller.ask(asker.model_name, request)
        except CallFailed as failure:
            verdict.cells = dict.fromkeys(prompt.names, Score(None, None, failure.kind, failure.detail)) | verdict.cells
            break
        cells = asker.read(case, reply)
        verdict.cells = cells | {code: cell for code, cell in verdict.cells.items() if not cell.failure}
        cost = asker.cost_of(reply)
        verdict.cost_usd = None if cost is None or verdict.cost_usd is None else verdict.cost_usd + cost
        unscored = [code for code, cell in verdict.cells.items() if cell.failure]
        verdict.raw_reply = reply.content if unscored else None
        if not unscored or reply.finish_reason == "content_filter":
            break
        messages = [{"role": "user", "content": text + prompt.retry_note(unscored, attempt + 1)}]
        request = Request(
            request.model,
            messages,
            request.requested_by,
            request.schema,
            None,
            request.sample,
            attempt,
            request.is_fresh,
        )
    return verdict


async def _score(
    kind: str, judges: list[Candidate], requested_by: str, is_fresh: bool, caller: Caller, case: Case
) -> Verdicts:
    repeats = caller.project.settings.scoring(kind).repeats
    askers = [find_asker(caller, kind, judge) for judge in judges]
    asks = [
        ask_verdict(caller, asker, case, asker.request(case, requested_by, repeat, is_fresh))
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
    cases: Iterable[Case],
    total: int,
    *,
    is_sample: bool = False,
) -> Iterator[tuple[Case, Verdicts]]:
    """Every judge's verdicts on every subject, in no set order."""
    step = "labelled" if is_sample else "scoring" if stage.name == "export" else ""
    is_fresh = is_sample and stage.run.manifest.kind == "scheduled"  # to tell a judge that moved from a system that did
    work = partial(_score, kind, [one for one in judges if not one.is_recorded], f"{kind}/{step}", is_fresh)
    recorded = [judge for judge in judges if judge.is_recorded]
    for case, verdicts in stage.map(step, work, cases, total):
        for judge in recorded:
            verdicts[judge.name] = _look_up(stage, kind, judge, case, is_sample)
        yield case, verdicts


def _look_up(stage: Stage, kind: str, judge: Candidate, case: Case, is_sample: bool) -> list[Verdict]:
    """A label with no system is about a text, so a score of that text serves, whichever system it names."""
    inputs = stage.run.inputs
    recorded_scores = inputs.scratch.recorded_scores(kind, judge.name, own_key(case))
    is_anyones = is_sample and case.system not in inputs.systems
    recorded_scores = recorded_scores or inputs.scratch.recorded_scores(
        kind, judge.name, text_key(case), of_any_owner=is_anyones
    )
    codes = [OVERALL] if judge.is_overall_only else stage.suite.rubrics_for(kind, case.item.scenario)
    by_rubric: dict[str, list[RecordedScore]] = defaultdict(list)
    for recorded in recorded_scores:
        by_rubric[recorded.rubric].append(recorded)
    verdicts = [Verdict(dict.fromkeys(codes, Score(None, None, "missing", "No score is recorded for it.")))]
    for rubric, repeats in by_rubric.items():
        verdicts += [Verdict({}) for _ in range(len(repeats) - len(verdicts))]
        for verdict, recorded in zip(verdicts, repeats, strict=False):
            verdict.cells[rubric] = Score(recorded.score, recorded.reason, recorded.failure, recorded.detail)
    return verdicts


def average_repeats(repeats: list[Verdict]) -> dict[str, Score]:
    """One cell for each rubric: the mean of the repeats that scored it, or else the first one's failure."""
    if len(repeats) == 1:
        return repeats[0].cells
    averaged = dict(repeats[0].cells)
    for code in averaged:
        cells = [cell for verdict in repeats if (cell := verdict.cells.get(code))]
        if scores := [cell.score for cell in cells if cell.score is not None]:
            averaged[code] = Score(sum(scores) / len(scores), next((c.reason for c in cells if not c.failure), None))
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


def record_failures(stage: Stage, case: Case, judge: str, repeats: list[Verdict]) -> None:
    where = {"item_id": case.item.item_id, "system": case.system, "judge": judge}
    for verdict in repeats:
        for code, cell in verdict.cells.items():
            if cell.failure:
                stage.fail(cell.failure, cell.detail or "", verdict.raw_reply, rubric=code, **where)
