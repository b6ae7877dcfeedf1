"""The votes of `judging.pairwise.file`, which rank the systems."""

from functools import partial
from typing import NamedTuple

from ...parsing.values import as_id
from ...schemas.records import input_id_of
from ...schemas.source import FileSource
from ...schemas.suite import OVERALL
from ..columns.question import read_input
from ..problems import BadRow
from ..rows import Row
from .preferences import find_sides, read_winner, system_of_side
from .score_rows import ScoreReader


class Vote(NamedTuple):
    item_id: str
    systems: list[str]
    words_ids: list[str | None]  # of the two texts that were read, or None for one that was replaced since
    winner: str
    rater: str | None
    rubric: str


def read_votes(reader: ScoreReader) -> list[Vote]:
    votes = []
    for source in reader.reading.project.settings.judging.votes:
        reader.reading.read_each(reader.rows(source, "label"), partial(_add_vote, reader, source, votes))
    return votes


def _add_vote(reader: ScoreReader, source: FileSource, votes: list[Vote], row: Row) -> None:
    """In a project without systems, the votes are all that is known of them."""
    values = row.values
    winner = read_winner(values)
    if winner is None:
        return
    rubric = as_id(values.get("rubric")) or OVERALL
    if votes and rubric.casefold() != votes[0].rubric.casefold():
        raise BadRow(
            f'is a vote on "{rubric}", but the first is on "{votes[0].rubric}", and one ranking cannot mix rubrics. '
            "Give only the votes on one rubric."
        )
    sides = find_sides(values, reader.finder) if reader.finder.systems else {}
    names = [sides[side].case.system if sides else system_of_side(values, side) for side in "ab"]
    systems = [name for name in dict.fromkeys(names) if name]
    if len(systems) < 2:
        raise BadRow(
            'a vote needs two different systems. Give "system_a" and "system_b", or map them with '
            "`columns: {system_a: YOUR_COLUMN, system_b: YOUR_COLUMN}`."
        )
    question = read_input(values)
    item_id = sides["a"].case.item.item_id if sides else as_id(values.get("item_id"))
    if not (item_id or question):
        reader.note(row, 'has no "item_id", so it counts as an item of its own. If votes share items, map that column.')
    item_id = item_id or input_id_of(question or row.where)
    rater = as_id(values.get("rater"))
    words_ids = []
    for side, text in sides.items():
        is_replaced = reader.bind(row, source, [f"vote {side}", rater, item_id, *systems], text, {OVERALL: winner})
        words_ids.append(None if is_replaced else text.case.words_id)
    votes.append(Vote(item_id, systems, words_ids, winner, rater, rubric))
