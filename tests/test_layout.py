"""The rules of docs/architecture.md that a tool can hold."""

import ast
import re

import pytest

from support.data import ROOT

FOLDERS = ["cli", "flows", "tasks", "delivery", "llm", "readers", "warehouse", "prompts", "stats", "schemas"]


def imported_folders(path):
    depth = len(path.relative_to(ROOT).parts)
    nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
    modules = (node.module or "" for node in nodes if isinstance(node, ast.ImportFrom) and node.level == depth)
    return {module.partition(".")[0] for module in modules}


@pytest.mark.parametrize("folder", FOLDERS)
def test_imports_point_down_the_list(folder):
    above = set(FOLDERS[: FOLDERS.index(folder)])
    upward = {path: imported_folders(path) & above for path in (ROOT / folder).rglob("*.py")}
    assert upward
    assert {name: found for name, found in upward.items() if found} == {}


def test_every_link_in_the_docs_leads_to_a_file():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md"), *(ROOT / "examples").glob("*/README.md")]
    links = [
        (page, target)
        for page in pages
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    ]
    assert links
    assert [(page.name, target) for page, target in links if not (page.parent / target).exists()] == []
