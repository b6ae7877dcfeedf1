"""A model as a judge."""

from typing import Any

from ..llm.caller import Caller, gather_all
from ..llm.checks import describe_model, explain_no_images
from ..llm.cost.prices import find_rates
from ..llm.types import CallFailed, Reply, Request, changed
from ..parsing.verdicts import Score, read_verdict
from ..prompts.evidence import with_note
from ..prompts.examples import LabelledExample
from ..prompts.judging import FilledPrompt, JudgePrompt
from ..prompts.questions import Questions
from ..schemas.base import text_or_json
from ..schemas.images import without_images
from ..schemas.labels import own_key
from ..schemas.records import Case
from .base import Scorer, ScorerSetup, Verdict
from .checklist import criteria_of, score_checklists
from .examples import ExampleSet

ATTEMPTS = 3
_MOST_CUT_OFF = 10
_LOCAL_MAX_TOKENS = 1024
GUESSED_TOKENS_PER_RUBRIC = 70


class LlmJudge(Scorer):
    """Asks for all of a case's rubrics, and its checklists' criteria, in one call."""

    def __init__(self, setup: ScorerSetup) -> None:
        assert setup.model
        self.name = setup.name
        self.model_name = setup.entry.model
        self._setup = setup
        self._model = setup.model
        self._max_output_tokens = setup.model.max_output_tokens
        self._rates = find_rates(setup.model)
        self._cut_off: set[str] = set()  # the responses whose verdicts the token limit cut off
        self._has_finished_a_reply = False
        self._prompts: dict[tuple[str, str], JudgePrompt] = {}
        self._materials: dict[LabelledExample, str] = {}
        self._examples = setup.examples

    def identity(self) -> list[Any]:
        examples = [{"examples": self._examples.digest}] if self._examples else []
        return [describe_model(self._model, self._setup.base_dir), self._setup.prompt, *examples]

    async def score(self, case: Case, caller: Caller) -> list[Verdict]:
        prompt = self._prompt_for(case)
        if not prompt.rubrics:  # the scenario has only checks
            return [Verdict({})]
        criteria = criteria_of(self._setup.suite, self._setup.stage, case.item) if prompt.has_checklists else {}
        questions = prompt.questions(criteria)
        examples = self._examples.by_scenario[case.item.scenario].for_item(case.item) if self._examples else ()
        filled = prompt.fill(case, questions, prompt.show(examples))
        if questions.names:
            verdicts = await self._ask_repeats(case, examples, questions, filled, caller)
        else:
            verdicts = [Verdict({}, cost_usd=0.0)]
        if filled.evidence and case.may_have_evidence:
            verdicts[0].evidence = filled.evidence
        if prompt.has_checklists:
            verdicts = [score_checklists(verdict, questions, list(prompt.rubrics)) for verdict in verdicts]
        caller.tally.failed += any(verdict.has_failure for verdict in verdicts)
        return verdicts

    def evidence_shown(self, case: Case) -> set[str]:
        prompt = self._prompt_for(case)
        return prompt.fill(case).evidence if case.may_have_evidence and prompt.rubrics else set()

    def _prompt_for(self, case: Case) -> JudgePrompt:
        key = (case.item.scenario, case.item.language)
        if key not in self._prompts:
            self._prompts[key] = JudgePrompt(self._setup.suite, self._setup.stage, *key, self._setup.prompt)
        return self._prompts[key]

    async def _ask_repeats(
        self, case: Case, examples: ExampleSet, questions: Questions, filled: FilledPrompt, caller: Caller
    ) -> list[Verdict]:
        problem = not isinstance(filled.content, str) and explain_no_images(self.model_name or "", self._model)
        if problem:
            failed = Score(None, None, "bad_request", f"The case has an image. {problem}")
            return [Verdict(dict.fromkeys(questions.names, failed))]
        # A small model writes on until the token limit cuts its JSON, unless each reason has a greatest length.
        tokens_each = (self._max_output_tokens or _LOCAL_MAX_TOKENS) // len(questions.names)
        first = Request(
            self._model,
            [{"role": "user", "content": filled.content}],
            f"{self.name}/{own_key(case)}/{case.response_id}",
            questions.schema(max(40, tokens_each - 30) if self._model.is_local else None),
            model_name=self.model_name or "",
            guessed_output_tokens=GUESSED_TOKENS_PER_RUBRIC * len(questions.names),
            shared_prefix_length=filled.shared_length,
        )
        repeats = [first] + [changed(first, sample=sample) for sample in range(1, self._setup.repeats)]
        return await gather_all([self._ask(case, examples, questions, request, caller) for request in repeats])

    async def _ask(
        self, case: Case, examples: ExampleSet, questions: Questions, first: Request, caller: Caller
    ) -> Verdict:
        """Ask again, twice at most, while a rubric is unscored. The first score that is read for a rubric is kept."""
        request = first
        verdict = Verdict({}, cost_usd=0.0)
        for attempt in range(1, ATTEMPTS + 1):
            self._stop_if_always_cut_off(request, caller)
            try:
                reply = await caller.ask(request)
            except CallFailed as failure:
                failed = Score(None, None, failure.kind, failure.detail)
                verdict.scores = dict.fromkeys(questions.names, failed) | verdict.scores
                break
            judged = "\n".join([_material_of(case), *map(self._material_of_example, examples)])
            scores = read_verdict(
                reply.content, reply.finish_reason, questions.names, questions.scales, judged, questions.criteria
            )
            if any(score.failure == "truncated" for score in scores.values()):
                self._cut_off.add(request.requested_by)
            else:
                self._has_finished_a_reply = True
            verdict.scores = scores | {code: score for code, score in verdict.scores.items() if not score.failure}
            cost = self._cost_of(reply)
            verdict.cost_usd = None if cost is None or verdict.cost_usd is None else verdict.cost_usd + cost
            unscored = [code for code, score in verdict.scores.items() if score.failure]
            verdict.raw_reply = reply.content if unscored else None
            if not unscored or reply.finish_reason == "content_filter":
                break
            content = with_note(first.messages[0]["content"], self._prompt_for(case).retry_note(unscored, attempt + 1))
            request = changed(first, messages=[{"role": "user", "content": content}], attempt=attempt)
        return verdict

    def _stop_if_always_cut_off(self, request: Request, caller: Caller) -> None:
        """Stop the run before it pays for another reply from a judge that has never had room to finish one."""
        is_hopeless = not self._has_finished_a_reply and len(self._cut_off) >= _MOST_CUT_OFF
        if not is_hopeless or caller.is_rehearsal or caller.client.peek(request):
            return
        limit = self._max_output_tokens
        raise caller.client.stop_signal.stop(
            f'Every reply of the judge "{self.name}" was cut off, for {len(self._cut_off)} responses. '
            f'Raise params.max_tokens of the model "{self.model_name}" ({f"now {limit}" if limit else "now unset"}). '
            "A model that reasons needs room for its reasoning too."
        )

    def _material_of_example(self, example: LabelledExample) -> str:
        if example not in self._materials:
            comments = (comment for score in example.scores.values() for comment in score.comments)
            self._materials[example] = "\n".join([_material_of(example.case), *comments])
        return self._materials[example]

    def _cost_of(self, reply: Reply) -> float | None:
        if self._rates is None or reply.input_tokens is None or reply.output_tokens is None:
            return None
        return self._rates.cost(reply.input_tokens, reply.output_tokens)


def _material_of(case: Case) -> str:
    """The texts in which a verdict may be planted, for the judge to quote."""
    steps = (step.text for step in case.trace)
    extras = [text_or_json(extra) for extra in (*steps, case.metadata, case.state) if extra]
    return "\n".join(without_images([case.item.input, case.shown, *case.passages, *extras]))
