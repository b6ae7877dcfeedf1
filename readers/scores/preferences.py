"""Labels that say which of two responses is better."""

from collections.abc import Collection
from typing import Any

from ...parsing.conversations import read_conversation
from ...parsing.values import as_id, is_empty
from ...schemas.column_names import plain_name
from ...schemas.messages import to_chat
from ..problems import BadRow
from .review_key import LABEL_KEY, is_label_key
from .scored_text import ScoredText, TextFinder

_OF_A_SIDE = ("system", "model", "response", "tool_calls", "conversation", LABEL_KEY)
SIDE_COLUMNS = tuple(f"{name}_{side}" for name in _OF_A_SIDE for side in "ab")
PREFERENCE_COLUMNS = (*SIDE_COLUMNS, "winner", "turn")
_WINNERS = {f"{word}{side}": side for word in ("", "model", "system", "response") for side in "ab"}
_WINNERS |= dict.fromkeys(("tie", "tiebothbad", "bothbad", "draw"), "tie")


def is_preference(values: dict[str, Any], score_columns: Collection[str]) -> bool:
    """One file may hold both kinds of row, and a file of scores may have a column called `winner`."""
    if values.keys().isdisjoint(SIDE_COLUMNS):
        return "winner" in values and values.keys().isdisjoint(score_columns)
    if all(is_empty(values.get(name)) for name in score_columns):
        return True
    return not is_empty(values.get("winner")) and all(is_empty(values.get(name)) for name in ("system", "response"))


def read_winner(values: dict[str, Any]) -> str | None:
    """a, b or tie, or None for a pair that is not rated yet."""
    if "winner" not in values:
        raise BadRow(
            f'compares two responses, but has no "winner" (its columns: {", ".join(values)}). '
            "Map it with `columns: {winner: YOUR_COLUMN}`."
        )
    given = as_id(values["winner"])
    if given is None:
        return None
    names = {side: name for side in "ab" if (name := system_of_side(values, side))}
    named = {side for side, name in names.items() if name == given}
    named = named or {side for side, name in names.items() if name.casefold() == given.casefold()}
    word = _WINNERS.get(plain_name(given))
    if word and (not named or word in named or is_label_key(values.get(f"{LABEL_KEY}_a"))):  # the viewer names a side
        return word
    if not word and len(named) == 1:
        return named.pop()
    if named:
        other = "a tie" if word == "tie" else f"the response on side {word}" if word else "that of system_b"
        raise BadRow(
            f'the winner "{given}" is the name of system_{min(named)}, but can also mean {other}. '
            "Write system_a or system_b for the side that won, or draw for a tie."
        )
    systems = "".join(f' or "{name}"' for name in dict.fromkeys(names.values()))
    raise BadRow(
        f'the winner "{given}" is neither of the two responses. Write a, b, tie{systems}, or translate your own words '
        "with `values: {winner: {YOUR_WORD: a}}`."
    )


def find_sides(values: dict[str, Any], finder: TextFinder) -> dict[str, ScoredText]:
    """The responses a and b, each found as it would be in a row that scored it alone."""
    shared = {name: value for name, value in values.items() if name not in (*_OF_A_SIDE, *PREFERENCE_COLUMNS)}
    sides = {}
    for side in "ab":
        system = system_of_side(values, side)
        text = {name: values[f"{name}_{side}"] for name in ("response", "tool_calls") if f"{name}_{side}" in values}
        if is_label_key(values.get(f"{LABEL_KEY}_{side}")):
            text = {LABEL_KEY: values[f"{LABEL_KEY}_{side}"]}
        elif not text and not is_empty(values.get(f"conversation_{side}")):
            text = _read_conversation(values, f"conversation_{side}")
        elif system in finder.systems and all(map(is_empty, text.values())):
            text = {}
        if system is None and not text:
            raise BadRow(
                f'has neither "system_{side}" nor "response_{side}", so what it compares is unknown. '
                f"Fill one in, or map it with `columns: {{system_{side}: YOUR_COLUMN}}`."
            )
        try:
            sides[side] = finder.find(shared | text | {"system": system})
        except BadRow as problem:
            raise type(problem)(str(problem).replace('"response" column', f'"response_{side}" column')) from None
    first, second = sides.values()
    if first.case.system and (first.case.system, first.key) == (second.case.system, second.key):
        raise BadRow(
            f'compares the response of "{first.case.system}" with itself. Correct one side, or remove the row.'
        )
    return sides


def _read_conversation(values: dict[str, Any], column: str) -> dict[str, Any]:
    """The last reply and what led to it. With `turn`, as in MT-Bench, the conversation ends at that reply."""
    try:
        messages = read_conversation(values[column]) or []
    except ValueError as error:
        raise BadRow(f'"{column}": {error}.') from None
    replies = [at for at, message in enumerate(messages) if at and message.role == "assistant"]
    if not replies:
        raise BadRow(
            f'"{column}" is no conversation with a reply. Give a list of messages, each with "role" and "content".'
        )
    turn = as_id(values.get("turn")) or str(len(replies))
    if not (turn.isdecimal() and 0 < int(turn) <= len(replies)):
        raise BadRow(f'"{column}" has no turn {turn}. Turns count from 1, and it has {len(replies)}.')
    *asked, reply = messages[: replies[int(turn) - 1] + 1]
    is_plain = len(asked) == 1 and asked[0].role == "user" and not asked[0].images
    return {"input": asked[0].text if is_plain else to_chat(asked), "response": reply.text}


def system_of_side(values: dict[str, Any], side: str) -> str | None:
    return as_id(values.get(f"system_{side}")) or as_id(values.get(f"model_{side}"))
