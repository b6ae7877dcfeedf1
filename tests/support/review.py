"""Playing the person who fills in a review workbook."""

import subprocess

import xlsxwriter
from python_calamine import CalamineWorkbook


def read_sheet(path, index=0):
    with CalamineWorkbook.from_path(path) as book:
        header, *rows = book.get_sheet_by_index(index).to_python()
    return [dict(zip(header, row, strict=True)) for row in rows]


def review(folder, name, *options):
    """Write a workbook. Returns its rows."""
    result = folder.saiten("review", "--out", folder.path / name, *options)
    assert result.code == 0, result.err
    return read_sheet(folder.path / name)


def save(folder, name, rows):
    """As a workbook whose first sheet is someone's notes."""
    with xlsxwriter.Workbook(folder.path / name, {"strings_to_formulas": False, "strings_to_urls": False}) as book:
        book.add_worksheet("Notes").write_row(0, 0, ["accuracy", "is hard to judge"])
        sheet = book.add_worksheet("Review")
        for line, cells in enumerate([rows[0], *(row.values() for row in rows)]):
            sheet.write_row(line, 0, cells)
    return name


def convert(path, to, profile):
    """Open a file in LibreOffice and save it in a folder beside it."""
    command = ["soffice", f"-env:UserInstallation={profile.as_uri()}", "--headless", "--convert-to", to]
    subprocess.run([*command, "--outdir", "saved", path.name], cwd=path.parent, check=True, capture_output=True)
    return path.parent / "saved" / f"{path.stem}.{to.partition(':')[0]}"
