"""Tokenizing rows with the student's chat template. Only the last answer counts in the loss."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from jinja2 import TemplateError

from ...errors import InputError
from ...log import say
from ...wording import count
from .data import TrainingSet, hold_out

_MASKED = -100


@dataclass(frozen=True)
class TokenizedRow:
    """A conversation's tokens, and where its answer starts."""

    tokens: np.ndarray
    start: int

    @property
    def n_answer_tokens(self) -> int:
        return len(self.tokens) - self.start

    @property
    def labels(self) -> np.ndarray:
        return np.where(np.arange(len(self.tokens)) < self.start, _MASKED, self.tokens)


@dataclass
class TokenizedSplits:
    train: list[TokenizedRow] = field(default_factory=list)
    held_out: list[TokenizedRow] = field(default_factory=list)
    n_left_out: Counter[str] = field(default_factory=Counter)


class _RowLeftOut(Exception):
    """Why a row is left out."""


def encode_rows(data: TrainingSet, tokenizer: Any, max_length: int) -> TokenizedSplits:
    """A row that is too long is left out whole: cut short, it would teach an answer with no ending."""
    examples = TokenizedSplits()
    held_out = hold_out(data.item_ids)
    longest = 0
    n_rows = 0
    for item_id, row in data.rows():
        n_rows += 1
        try:
            example = _encode(row, tokenizer)
        except _RowLeftOut as reason:
            examples.n_left_out[str(reason)] += 1
            continue
        longest = max(longest, len(example.tokens))
        if len(example.tokens) > max_length:
            examples.n_left_out[f"longer than {max_length:,} tokens"] += 1
        else:
            (examples.held_out if item_id in held_out else examples.train).append(example)
    lines = [f"Left out {count(n, 'row')} of {n_rows:,}: {why}." for why, n in examples.n_left_out.items()]
    if longest > max_length:
        lines.append(
            f"Long rows are left out, not truncated. To keep all, give --max-length {longest}, if the model "
            f"reads that many."
        )
    if not (examples.train and examples.held_out):
        side = "to hold out" if examples.train else "to train on"
        raise InputError("\n".join([f"No row is left {side}.", *lines]))
    for line in lines:
        say(line)
    return examples


def _encode(row: dict[str, Any], tokenizer: Any) -> TokenizedRow:
    *prompt, answer = (message | {"content": message.get("content") or ""} for message in row["messages"])

    def write(messages: list[dict[str, Any]], *, is_open: bool = False) -> str:
        try:
            return tokenizer.apply_chat_template(
                messages, tools=row.get("tools") or None, add_generation_prompt=is_open, tokenize=False
            )
        except (TemplateError, TypeError) as error:
            raise _RowLeftOut(f"the model's chat template refuses them ({error})") from None

    text = write([*prompt, answer])
    if answer.get("tool_calls") and text == write([*prompt, {"role": "assistant", "content": answer["content"]}]):
        raise _RowLeftOut("the model's chat template cannot write tool calls")
    trace, has_trace, _ = answer["content"].removeprefix("<think>").partition("</think>")
    if has_trace and trace.strip() not in text:
        raise _RowLeftOut("the model's chat template drops their reasoning. Export without `reasoning`")
    opening, whole = tokenizer([write(prompt, is_open=True), text], add_special_tokens=False, verbose=False)[
        "input_ids"
    ]
    # The answer's first token may merge with the prompt's last.
    start = next((at for at, (a, b) in enumerate(zip(opening, whole, strict=False)) if a != b), len(opening))
    if not 0 < start < len(whole):
        raise _RowLeftOut("the model's chat template does not write the answer after the prompt")
    return TokenizedRow(np.array(whole, dtype=np.int32), start)
