"""The review workbook: a sheet to fill in, and a sheet that says how."""

import os
import struct
from base64 import b64decode
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from io import BytesIO
from itertools import product
from pathlib import Path
from typing import Any

import xlsxwriter
from rich.cells import cell_len
from xlsxwriter.exceptions import XlsxWriterException
from xlsxwriter.image import Image

from ...errors import InputError
from ...schemas.base import Scale
from ...schemas.review import Review, fit_to_cell
from ...schemas.suite import Rubric, in_language
from ...wording import count
from ..files import writing_output
from .layout import STYLES, TALLEST, column_width, row_height

_RUBRIC_COLUMNS = {"Column": 18, "Name": 26, "What it measures": 50, "What the scores mean": 80, "Scenarios": 16}
_IMAGE_COLUMN = 45  # its width in characters, which holds an image of _IMAGE_PIXELS
_IMAGE_PIXELS = 300
_CHECKLIST = "Add up the weights of the row's criteria that are met, and divide by the sum of its positive weights."


def check_destination(path: Path) -> None:
    if path.suffix.lower() != ".xlsx":
        raise InputError(f"{path}: a workbook's name ends in .xlsx. To have CSV, export it once it is filled in.")
    if os.path.lexists(path):
        raise InputError(
            f"{path}: exists already, and may hold someone's labels. Name another file, or delete it first."
        )


def write_workbook(review: Review, path: Path) -> None:
    content = BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        styles = {name: book.add_format(style) for name, style in STYLES.items()}
        for name, write in (("Review", _write_rows), ("Rubrics", _write_rubrics)):
            sheet = book.add_worksheet(name)
            write(sheet, styles, review)
            sheet.set_landscape()
            sheet.fit_to_pages(1, 0)
    with writing_output(path) as draft:
        draft.write_bytes(content.getvalue())
        check_destination(path)


def describe_review(review: Review, path: Path) -> str:
    """What was written, and what to do with it."""
    noun, section = ("item", "quality") if review.stage == "quality" else ("response", "judging")
    left_out = f" Left out as labelled already: {review.n_left_out:,}." if review.n_left_out else ""
    if not review.rows:
        return f"No {noun if review.is_blind else review.selection} is left to label, so nothing was written.{left_out}"
    what = count(len(review.rows), noun)
    if review.stage == "judge":
        what += f" to {count(len({row.item.item_id for row in review.rows}), 'item')}"
    how = "drawn at random, with systems and scores hidden"
    use = ""
    if not review.is_blind:
        how = f"the largest {review.selection} first"
        use = "\nThey go into the `labels` view, but no estimate uses them: the sample is not random."
    return (
        f"Wrote {path}: {what}, {how}.{left_out}\n"
        f"Have its yellow cells filled in, name it under {section}.labels, and run again to read the scores.{use}"
    )


def _write_rows(sheet: Any, styles: dict[str, Any], review: Review) -> None:
    rows = review.rows
    widths = {title: column_width(title, [row.cells[title] for row in rows]) for title in rows[0].cells}
    if "images" in widths:
        widths["images"] = _IMAGE_COLUMN
    key_columns = max((row.key for row in rows), key=len)
    asked = {code: min(cell_len(code) + 5, 24) for code in review.scales} | dict(
        zip(review.entries, (12, 30), strict=True)
    )
    # The keys stand between the texts and the scores, where a sort or a copy of both takes them along.
    columns = widths | dict.fromkeys(key_columns) | asked
    for at, (title, width) in enumerate(columns.items()):
        sheet.set_column(at, at, width, None, {"hidden": width is None})
        sheet.write_string(0, at, title, styles["asking" if title in asked else "header"])
        if title in review.scales:
            sheet.data_validation(1, at, len(rows), at, _validation(review, title))
    for line, row in enumerate(rows, 1):
        _write_texts(sheet, styles, line, row.cells.values(), widths.values())
        sheet.write_row(line, len(widths), row.key.values())
        if row.images:
            sheet.set_row(line, TALLEST)
            _insert_images(
                sheet, line, list(widths).index("images" if "images" in widths else "images (text)"), row.images
            )
        applying = review.suite.rubrics_for(review.stage, row.item.scenario)
        for at, title in enumerate(asked, len(columns) - len(asked)):
            style = "entry" if title in review.entries else "score" if title in applying else "unused"
            sheet.write_blank(line, at, None, styles[style])
    sheet.set_row(0, 24)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(rows), len(columns) - 1)
    sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
    sheet.repeat_rows(0)


def _insert_images(sheet: Any, line: int, column: int, urls: list[str]) -> None:
    """One under another, below the lines that name them. Each is stored whole, so a rater can enlarge it."""
    top = 20 * len(urls)
    height = max(20, min(_IMAGE_PIXELS, (TALLEST * 4 // 3 - top) // len(urls)))
    for place, url in enumerate(urls):
        if url.startswith("data:"):
            with suppress(XlsxWriterException, ValueError, struct.error):  # a workbook cannot hold WebP, for one
                image = Image(BytesIO(b64decode(url.partition(",")[2])))
                factor = min(_IMAGE_PIXELS / image.width, height / image.height, 1)
                sizes = {"x_scale": factor * image.x_dpi / 96, "y_scale": factor * image.y_dpi / 96}
                sheet.insert_image(
                    line, column, image, sizes | {"y_offset": top + place * height, "object_position": 1}
                )


def _write_texts(sheet: Any, styles: dict[str, Any], line: int, texts: Collection[str], widths: Iterable[int]) -> None:
    sheet.set_row(line, row_height(zip(texts, widths, strict=True)))
    for at, text in enumerate(texts):
        # XlsxWriter takes "<r>...</r>" for its own markup, and would put it into the file as XML.
        is_markup = text.startswith("<r>") and text.endswith("</r>")
        sheet.write_string(line, at, f" {text}" if is_markup else text, styles["text"])


def _validation(review: Review, code: str) -> dict[str, Any]:
    """Selecting a cell shows its rubric, in the commonest language."""
    scale = review.scales[code]
    language = Counter(row.item.language for row in review.rows).most_common(1)[0][0]
    rubrics = (review.suite.rubrics_for(review.stage, name).get(code) for name in review.suite.scenarios)
    meanings = {_describe(rubric, language) for rubric in rubrics if rubric}
    name, meaning = meanings.pop() if len(meanings) == 1 else ("", "See the Rubrics sheet.")
    rule: dict[str, Any] = {"validate": "list", "source": ["pass", "fail"]}
    if not scale.is_pass_fail:
        kind = "integer" if scale.is_whole else "decimal"
        rule = {"validate": kind, "criteria": "between", "minimum": scale.min, "maximum": scale.max}
    return rule | {
        "input_title": _shorten(name or code, 32),
        "input_message": _shorten(f"{str(scale).capitalize()}. {meaning}", 255),
        "error_message": f"Give {_scale_in_words(scale)}, or leave the cell empty.",
    }


def _write_rubrics(sheet: Any, styles: dict[str, Any], review: Review) -> None:
    noun = "item" if review.stage == "quality" else "response"
    first, *others = dict.fromkeys(review.scales.values())
    how = "on each column's scale, given below" if others else f"with {_scale_in_words(first)}"
    order = "" if first.is_pass_fail and not others else " Higher is better."
    lines = [
        f"On the Review sheet, score each {noun} in the yellow cells {how}.{order}",
        "Grey cells do not apply. Put your name under rater in each row that you score, and any remark under comment.",
        "If you cannot finish, work down from the top: skipping the hard rows would bias the result.",
        "Where a row is too tall to show whole, select the cell and read it in the formula bar.",
        "You may sort and filter whole rows. Leave the texts and the hidden review_key column as they are.",
    ]
    sheet.write_string(0, 0, "How to fill this in", styles["title"])
    sheet.write_column(1, 0, lines)
    sheet.write_row(len(lines) + 2, 0, _RUBRIC_COLUMNS, styles["header"])
    for at, width in enumerate(_RUBRIC_COLUMNS.values()):
        sheet.set_column(at, at, width)
    for line, (texts, scenarios) in enumerate(_list_rubrics(review, names_scales=bool(others)).items(), len(lines) + 3):
        cells = [*texts, ", ".join(dict.fromkeys(scenarios))]
        _write_texts(sheet, styles, line, list(map(fit_to_cell, cells)), _RUBRIC_COLUMNS.values())
    for line, instruction in enumerate(review.instructions, sheet.dim_rowmax + 2):
        cells = ["", "The judge's instruction", "", fit_to_cell(instruction), ""]
        _write_texts(sheet, styles, line, cells, _RUBRIC_COLUMNS.values())
    sheet.hide_gridlines(2)


def _list_rubrics(review: Review, *, names_scales: bool) -> dict[tuple[str, ...], list[str]]:
    """Each wording of a rubric in the sample's languages, with the scenarios that have it."""
    languages = sorted({row.item.language for row in review.rows})
    sampled = {row.item.scenario for row in review.rows}
    described = defaultdict(list)
    for (code, scale), language, scenario in product(review.scales.items(), languages, review.suite.scenarios):
        rubric = review.suite.rubrics_for(review.stage, scenario).get(code)
        if not rubric or scenario not in sampled:
            continue
        meanings = [f"Give {_scale_in_words(scale)}."] if names_scales else []
        meanings += [_CHECKLIST] if rubric.checklist else []
        if scale == review.suite.scale_of(rubric):  # for which the bands are written
            meanings += [f"{band}: {in_language(text, language).strip()}" for band, text in rubric.bands.items()]
        described[code, *_describe(rubric, language), "\n".join(meanings)].append(scenario)
    return described


def _scale_in_words(scale: Scale) -> str:
    return str(scale) if scale.is_pass_fail else f"a {'whole ' if scale.is_whole else ''}number from {scale}"


def _describe(rubric: Rubric, language: str) -> tuple[str, str]:
    """Its name, and what it measures."""
    return in_language(rubric.name, language) if rubric.name else "", in_language(rubric.description, language).strip()


def _shorten(text: str, limit: int) -> str:
    text = fit_to_cell(text)
    return text if len(text) <= limit else f"{text[: limit - 1]}…"
