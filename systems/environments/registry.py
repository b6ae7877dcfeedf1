"""The kinds of environment."""

from pathlib import Path

from ...errors import import_extra
from ...schemas.episodes import EnvironmentEntry
from .base import EnvironmentSource
from .python_class import ClassSource


def make_environment(entry: EnvironmentEntry, base_dir: Path) -> EnvironmentSource:
    """Raises KeyProblem, with its place under `environment`."""
    if not entry.mcp:
        return ClassSource(entry.python or "", base_dir, entry.timeout_s)
    module = import_extra(f"{__package__}.mcp_server", "mcp", "An MCP server as the environment")
    return module.McpSource(entry.mcp, base_dir, entry.timeout_s)
