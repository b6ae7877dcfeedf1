"""The audits that set a judge's scores against a reference: self_preference, reasoning_preference and length."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from math import log2
from statistics import fmean

import numpy as np

from ...schemas.model import Model
from ...stats.bias import FEWEST_ITEMS, slope_within
from ...wording import listed
from ..run.stage import ActiveRun
from .evidence import AuditedText, Compared, Evidence
from .findings import UNSEEN_SHARE, Finding, points

NO_REFERENCE = Finding(
    f"it needs a reference on {FEWEST_ITEMS} items or more: randomly drawn labels, or the scores of an unrelated "
    "judge. Add either under `judging`, and run again."
)


def _are_related(first: Model, second: Model) -> bool:
    """Whether two are the same model, whoever serves it, or of one family."""
    names = {model.model.rpartition("/")[2].casefold() for model in (first, second)}
    families = {(model.family or "").casefold() for model in (first, second)}
    return len(names) == 1 or (len(families) == 1 and bool(first.family))


class PreferenceAudits:
    """A judge or system that is no live model is looked up under `models` by its own name."""

    def __init__(self, run: ActiveRun, evidence: Evidence) -> None:
        settings = run.project.settings
        self._evidence = evidence
        self._reach = UNSEEN_SHARE * run.project.suite.scale.span
        self._judges = {judge.name: settings.model(judge.model_name or judge.name) for judge in run.judges("judge")}
        entries = run.manifest.config.get("systems", [])
        live = {entry.get("name", entry["model"]): entry["model"] for entry in entries if "model" in entry}
        self._systems = evidence.systems
        models = {name: settings.model(live.get(name, name)) for name in self._systems}
        self._reasoners = [name for name in models if models[name].reasoning]
        self._own = {
            judge: [name for name in models if _are_related(model, models[name])]
            for judge, model in self._judges.items()
        }

    def needs_other_judges(self) -> bool:
        """Whether a preference could be measured, but not against the humans."""
        return len(self._judges) > 1 and any(
            0 < len(favoured) < len(self._systems) and not self._lead(self._evidence.labelled[judge], favoured)
            for judge in self._judges
            for favoured in (self._own[judge], self._reasoners)
        )

    def self_preference(self, judge: str) -> Finding:
        if not self._own[judge]:
            return Finding("no system is this judge's model or of its family. Set `family` under `models` if one is.")
        peers = [name for name, model in self._judges.items() if not _are_related(model, self._judges[judge])]
        return self._preference(judge, self._own[judge], "its own model or family", peers, self._reasoners)

    def reasoning_preference(self, judge: str) -> Finding:
        if not self._reasoners:
            return Finding("no system's model is marked `reasoning: true` under `models`.")
        peers = [name for name in self._judges if name != judge]
        return self._preference(judge, self._reasoners, "reasoning models", peers, self._own[judge])

    def length(self, judge: str) -> Finding:
        lengths = self._evidence.lengths
        compared = {text: pair for text, pair in self._evidence.labelled[judge].items() if lengths[text.response_id]}
        found = self._slope(compared, lambda text: log2(lengths[text.response_id]))
        if found:
            return Finding(f"For a response twice as long it gives {found.meaning}", found.figure)
        return Finding(
            f"it needs randomly drawn labels on responses of different lengths, over {FEWEST_ITEMS} items or more, "
            "that this judge scored. Add them under judging.labels, and run again."
        )

    def _preference(self, judge: str, favoured: list[str], whom: str, peers: list[str], apart: list[str]) -> Finding:
        if favoured == self._systems:
            return Finding(f"every system counts as {whom}, so there is none to compare with.")
        others = f"the other judges ({listed([peer for peer in peers if self._evidence.scores[peer]])})"
        references = [  # the best first, each with its caveat
            (self._evidence.labelled[judge], "the humans", ""),
            (self._beside(judge, peers, self._own), others, " A bias that they share cannot be seen."),
            (
                self._beside(judge, peers, {}),
                others,
                " They also scored their own responses, so the bias may be theirs.",
            ),
        ]
        for compared, reference, caveat in references:
            found = self._lead(compared, favoured, reference, apart)
            if found:
                opening = f"Beside the other systems, it gives {whom} ({listed(favoured)})"
                return Finding(f"{opening} {found.meaning}{caveat}", found.figure)
        return NO_REFERENCE

    def _beside(self, judge: str, peers: list[str], barred: dict[str, list[str]]) -> Compared:
        """Each peer is first moved to the judge's level, so that a harsh one's absence is not read as a preference."""
        own = self._evidence.scores[judge]
        theirs = defaultdict(list)
        for peer in peers:
            scores = self._evidence.scores[peer]
            shared = [text for text in scores if text in own and text.system not in barred.get(peer, ())]
            shift = sum(own[text] - scores[text] for text in shared) / max(len(shared), 1)
            for text in shared:
                theirs[text].append(scores[text] + shift)
        return {text: (own[text], fmean(scores)) for text, scores in theirs.items()}

    def _lead(
        self, compared: Compared, favoured: list[str], reference: str = "", apart: Sequence[str] = ()
    ) -> Finding | None:
        named = {text: pair for text, pair in compared.items() if text.system}
        return self._slope(named, lambda text: text.system in favoured, reference, apart)

    def _slope(
        self,
        compared: Compared,
        trait_of: Callable[[AuditedText], float],
        reference: str = "the humans",
        apart: Sequence[str] = (),
    ) -> Finding | None:
        if not compared:
            return None
        judged, theirs = np.array(list(compared.values())).T
        trait = np.array(list(map(trait_of, compared)), float)
        items = np.array([text.item_id for text in compared])
        for groups, note in _list_groupings(list(compared), apart):
            figure = slope_within(judged - theirs, trait, groups, items, self._reach)
            if figure:
                meaning = f"{points(figure.value)} than {reference} do{note}."
                level = slope_within(judged, trait, groups, items, self._reach, control=theirs)
                if figure.side_of(0) and level and level.side_of(0) != figure.side_of(0):
                    meaning += (
                        f" Between responses that they score alike it gives {points(level.value)}, so this may only "
                        "show that it spreads its scores differently."
                    )
                return Finding(meaning, figure)
        return None


def _list_groupings(texts: list[AuditedText], apart: Sequence[str]) -> Iterator[tuple[np.ndarray, str]]:
    """Which responses to compare, the best way first: those to one item, or else of one scenario and language.

    `apart` are the systems that the other preference is about, which must not be taken for this one.
    """
    items = [text.item_id for text in texts]
    strata = [f"{text.scenario}/{text.language}" for text in texts]
    for groups, note in ((items, ""), (strata, ", comparing across items")):
        if apart:
            split = [f"{text.system in apart}/{group}" for text, group in zip(texts, groups, strict=True)]
            yield np.array(split), f"{note}, with {listed(apart)} kept apart from the rest"
            note += ". Self-preference and a preference for reasoning cannot be told apart here"
        yield np.array(groups), note
