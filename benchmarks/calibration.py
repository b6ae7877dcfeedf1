"""Held-out MAE and order agreement of the calibrated panel on EduBench, through whole runs."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.held_out import measure_five_folds, measure_held_out, shuffled_items
from support.projects import Folder


def show(title: str, figures: dict[str, float]) -> None:
    print(title, *(f"{name} {value:.3f}" for name, value in figures.items()), sep="  ", flush=True)


for seed in range(int(sys.argv[1]) if len(sys.argv) > 1 else 5):
    with TemporaryDirectory() as path:
        show(f"seed {seed}, five folds", measure_five_folds(Folder(path), seed))
        for n_items in (20, 50):
            show(f"seed {seed}, {n_items} items", measure_held_out(Folder(path), shuffled_items(seed)[:n_items]))
