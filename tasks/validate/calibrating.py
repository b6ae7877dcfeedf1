"""Calibration on a stage's tables of scores."""

import zlib
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import version
from inspect import getsource
from pathlib import PurePosixPath
from typing import Any
from zipfile import BadZipFile

import numpy as np

from ...schemas.base import hash_value
from ...schemas.records import Case
from ...stats import calibration
from ...stats.calibration import Calibration, Cells, out_of_fold
from ...stats.overall import fill_overall, mean_of_present
from ...warehouse.damage import DamagedFile
from ...warehouse.store import Warehouse
from ...wording import count
from ..judge.score_grid import Grid
from ..run.stage import Stage
from .sample import Sample

MIN_ITEMS = 15


def _is_calibrated(grid: Grid) -> np.ndarray:
    """For each rubric. A check is exact, and a pass or a fail stays one: a blend of the two is on neither's scale."""
    return ~grid.is_check & [not scale.is_pass_fail for scale in grid.scales[:-1]]


def _pooled(grid: Grid, table: np.ndarray) -> np.ndarray:
    """A table's rubric scores on the overall scale, where one model can learn from all. NaN where not calibrated."""
    return np.where(_is_calibrated(grid), grid.rule.shifts + grid.rule.slopes * table[..., :-1], np.nan)


class _JudgedCells:
    """The rubric cells that any of the judges' tables has, on the overall scale, and where in a table they are."""

    def __init__(self, grid: Grid, cases: list[Case], tables: list[np.ndarray]) -> None:
        self._grid = grid
        self._tables = np.array(tables)
        each = _pooled(grid, self._tables)
        raw = mean_of_present(each)
        self.rows, self.columns = rows, columns = np.nonzero(~np.isnan(raw))
        judges = np.where(np.isnan(each), raw, each)[:, rows, columns].T
        scenarios, languages = np.array([(case.item.scenario, case.item.language) for case in cases]).T[:, rows]
        levels = mean_of_present(raw.T)[rows]
        self.cells = Cells(raw[rows, columns], levels, judges, scenarios, np.array(grid.rubrics)[columns], languages)

    def table_with(self, scores: np.ndarray, applies: np.ndarray) -> np.ndarray:
        """The calibrated `scores`, each back on its rubric's scale, beside the judges' mean of the other rubrics."""
        grid = self._grid
        table = np.where([*~_is_calibrated(grid), False], mean_of_present(self._tables), np.nan)
        lowest, highest = np.array([scale.ends for scale in grid.scales])[self.columns].T
        unpooled = (scores - grid.rule.shifts[self.columns]) / grid.rule.slopes[self.columns]
        table[self.rows, self.columns] = unpooled.clip(lowest, highest)
        return fill_overall(table, applies, grid.rule)


class CalibrationTrial:
    """A calibration of some judges, tried on the labelled sample."""

    def __init__(self, stage: Stage, sample: Sample, judges: list[str]) -> None:
        self._stage = stage
        self.table = np.full_like(sample.human, np.nan)  # the scores out of fold
        self.obstacle = self._fit(sample, judges)  # why there can be no calibration
        self.refusal = self.obstacle  # why it should not be used
        if not self.obstacle:
            before, after = (np.abs(scores - self._human).mean() for scores in (self._cells.raw, self._calibrated))
            if after > before:
                self.refusal = f"on held-out labels, calibration raises the MAE from {before:.3f} to {after:.3f}"

    def _fit(self, sample: Sample, judges: list[str]) -> str | None:
        """Returns the obstacle, if there is one."""
        grid = sample.grid
        if not _is_calibrated(grid).any():
            return "only graded scores are calibrated, and a pass or a fail stays as the judge gave it"
        if self._stage.run.is_rehearsal and not self._stage.project.settings.judging.calibrate:
            return "a rehearsal shows no figures"
        if not sample.is_same_scale:
            return "the labels are on another scale"
        too_few = f"too few labels: it needs rubric scores on {MIN_ITEMS} random items, and has "
        if not sample.cases:
            return too_few + "0 items"
        judged = _JudgedCells(grid, sample.cases, [sample.judges[name] for name in judges])
        human = _pooled(grid, sample.human)[judged.rows, judged.columns]
        # A fit to a balanced sample would pull every score towards the middle of that sample.
        is_usable = ~np.isnan(human) & ~(sample.is_quoted(judges) | sample.is_balanced)[judged.rows]
        items = sample.items[judged.rows[is_usable]]
        if len(set(items)) < MIN_ITEMS:
            return too_few + count(len(set(items)), "item")
        self._cells = judged.cells[is_usable]
        self._human = human[is_usable]
        scores = np.full_like(human, np.nan)
        try:
            scores[is_usable] = self._calibrated = self._hold_out(grid, items)
        except (ValueError, ArithmeticError) as error:  # the run has paid for its scores, which stand without this
            return f"it could not be fitted to these labels ({error})"
        self.table = judged.table_with(scores, sample.applies)
        return None

    def _hold_out(self, grid: Grid, items: np.ndarray) -> np.ndarray:
        """Each cell's score out of fold. The fits take seconds, so a later run on the same scores reads the result."""
        run = self._stage.run
        given = [column.tolist() for column in (items, self._human, *vars(self._cells).values())]
        code = getsource(calibration), version("scikit-learn")  # an install from git keeps its version number
        ending = f".{hash_value([given, *grid.scales[-1].ends, code])}.npz"
        for name in run.warehouse.names_in("calibrations"):
            if name.endswith(ending):
                with suppress(DamagedFile):
                    return _load_arrays(run.warehouse, f"calibrations/{name}")["scores"]

        def predict(known: np.ndarray, unseen: np.ndarray) -> np.ndarray:
            return _fit_model(grid, self._cells[known], self._human[known]).predict(self._cells[unseen])

        scores = out_of_fold(items, predict)
        self._save_arrays(ending, scores=scores)
        return scores

    def store(self) -> str:
        """Keep what it is fitted on, so that it stands when the sample is judged afresh. Returns the file's name."""
        return self._save_arrays(".npz", human=self._human, **asdict(self._cells))

    def _save_arrays(self, ending: str, **arrays: Any) -> str:
        """The file is named after the run, and so is erased with it."""
        run = self._stage.run
        name = f"calibrations/{run.manifest.run_id}{ending}"
        with run.warehouse.writing(name) as draft, draft.open("wb") as file:
            np.savez_compressed(file, **arrays)
        return name


def _load_arrays(warehouse: Warehouse, name: str) -> dict[str, np.ndarray]:
    """Raises DamagedFile."""
    reading = warehouse.reading(PurePosixPath(name).stem, name, BadZipFile, EOFError, zlib.error)
    with reading as file, np.load(file) as stored:
        return dict(stored)


def _fit_model(grid: Grid, cells: Cells, human: np.ndarray) -> Calibration:
    return Calibration(cells, human, grid.scales[-1].min, grid.scales[-1].max)


class Calibrator:
    """A stored calibration."""

    def __init__(self, stage: Stage, name: str) -> None:
        arrays = _load_arrays(stage.run.warehouse, name)
        human = arrays.pop("human")
        self._grid = Grid(stage.suite, "judge")
        self._model = _fit_model(self._grid, Cells(**arrays), human)

    def apply(self, cases: list[Case], applies: np.ndarray, tables: list[np.ndarray]) -> np.ndarray:
        """The final scores, from each judge's table."""
        judged = _JudgedCells(self._grid, cases, tables)
        return judged.table_with(self._model.predict(judged.cells), applies)
