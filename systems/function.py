"""A Python function as a system. It runs in a child process, so that a crash or a hang cannot take the run down."""

from ..llm.client import Client
from .child.code_files import function_command, hash_function
from .child.pool import ProcessPool
from .program import ProgramSystem


class FunctionSystem(ProgramSystem):
    """`max_concurrency` is how many calls the one child process works on at a time."""

    def connect(self, client: Client, concurrency: int) -> ProcessPool:
        command = function_command(self.entry.python or "", concurrency)
        return ProcessPool(self.name, command, self.folder, 1, self.timeout_s, client)

    def check(self) -> str:
        return hash_function(self.entry.python or "", self.folder, self.timeout_s)
