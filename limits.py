"""Limits on users' tables and counts. Each is well above real use, so that a wrong file is refused quickly."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

MAX_FILE_BYTES = 64 * 2**30  # CSV, TSV, JSON Lines and Parquet, which are streamed
MAX_JSON_BYTES = 512 * 2**20  # a JSON document, which is held in memory
MAX_WORKBOOK_BYTES = 2**30  # a workbook once unpacked, which is held in memory
MAX_SHEET_CELLS = 50_000_000  # the rectangle from A1 to a sheet's last row and column with a value
MAX_SPARSE_CELLS = 3_000_000  # of that rectangle, beyond 50 for each value in it
MAX_LINE_CHARS = 64_000_000
MAX_CELL_CHARS = 16_000_000
MAX_REPLY_BYTES = 32 * 2**20  # of a model or a program
MAX_COLUMNS = 16_384  # as many as Excel has
MAX_NESTING = 100  # lists and objects inside one cell
MAX_GENERATED_ITEMS = 1_000_000  # which are held in memory, to be compared with each other
MAX_TRIALS = 1000  # of one item, from a live system
MAX_CONCURRENCY = 10_000  # calls in flight to one model, each with a connection of its own
MAX_TITLE_ROWS = 50  # rows with content above the header

GC_THRESHOLD = 20_000  # with thousands of calls waiting, the default spends a quarter of the CPU collecting
N_CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1  # that this process may use


@contextmanager
def collecting_rarely() -> Iterator[None]:
    """For work in a user's own process, whose setting is put back."""
    thresholds = gc.get_threshold()
    gc.set_threshold(GC_THRESHOLD)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
