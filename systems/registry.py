"""The kinds of system, by the key that names each in the project file."""

from collections.abc import Callable
from dataclasses import replace

from ..readers.inputs import Inputs
from ..readers.project import Project
from ..schemas.base import KeyProblem
from ..schemas.yaml_file import YamlFile
from .base import System, SystemSetup
from .command import CommandSystem
from .function import FunctionSystem
from .model import ModelSystem
from .passages import check_passages
from .recorded import RecordedSystem
from .url import UrlSystem

KINDS: dict[str, Callable[[SystemSetup], System]] = {
    "model": ModelSystem,
    "file": RecordedSystem,
    "command": CommandSystem,
    "python": FunctionSystem,
    "url": UrlSystem,
}


def make_systems(project: Project, inputs: Inputs) -> dict[str, System]:
    """The project's systems by name, in its order."""
    return {
        name: KINDS["file" if inputs.is_stored else entry.kind](SystemSetup(name, entry, project, inputs))
        for name, entry in inputs.systems.items()
    }


def check_systems(project: Project, inputs: Inputs, project_file: str) -> Project:
    """The project with its `code_hashes`. Raises InputError, with the line, for a system that could not start."""
    hashes, systems = {}, make_systems(project, inputs)
    if project.suite.needs_passages:
        check_passages(systems, inputs)
    for name, system in systems.items():
        try:
            if code_hash := system.check():
                hashes[name] = code_hash
        except KeyProblem as problem:
            place = ("systems", project.settings.systems.index(inputs.systems[name]), *problem.path)
            raise YamlFile(project.path, project_file).error(place, str(problem)) from None
    return replace(project, code_hashes=project.code_hashes | hashes)
