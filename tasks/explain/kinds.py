"""`failure-kinds.yaml`, which a model drafts once and the user owns from then on."""

import os
from contextlib import suppress

import yaml
from pydantic import Field

from ...log import say
from ...readers.project import Project
from ...schemas.base import Strict
from ...schemas.yaml_file import YamlFile

KINDS_FILE = "failure-kinds.yaml"
_HEADER = "# Proposed by a model. Edit the names and descriptions, or delete this file to have kinds proposed again.\n"

Kinds = dict[str, str]  # each description by its name


class _KindsFile(Strict):
    kinds: Kinds = Field(min_length=1)


def read_kinds(project: Project) -> Kinds:
    """Empty if there is no file. Raises InputError for a bad one."""
    path = project.base_dir / KINDS_FILE
    return YamlFile(path, KINDS_FILE).validate(_KindsFile).kinds if os.path.lexists(path) else {}


def keep_kinds(project: Project, proposed: Kinds) -> Kinds:
    """Write the file, unless one has appeared meanwhile. Returns what it holds."""
    with suppress(FileExistsError), (project.base_dir / KINDS_FILE).open("x", encoding="utf-8") as file:
        file.write(_HEADER + yaml.safe_dump({"kinds": proposed}, allow_unicode=True, sort_keys=False, width=120))
        say(f"Wrote {KINDS_FILE}. Edit it, and `saiten explain` sorts again.")
    return read_kinds(project)
