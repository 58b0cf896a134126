"""Handing each row to the engine that should answer it."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from schemas.engines import MLP, PHYSICS, EngineName
from schemas.limits import CHARGES
from screen.engines.domain import Coverage
from screen.engines.engine import Engine
from screen.spectra.binning import NO_LINES
from screen.spectra.spectra import ROW_ARRAYS, Spectra
from screen.structures.molecules import Molecules
from screen.support.arrays import Array


class Router:
    """Predicts as an `Engine` does. It calls `load` for an engine when a row first needs that."""

    def __init__(
        self, coverage: Coverage, load: Callable[[EngineName], Engine], in_bulk: bool
    ) -> None:
        self._coverage = coverage
        self._engine = cache(load)
        self._in_bulk = in_bulk

    def predict(
        self, molecules: Molecules, molecule_of_row: Array, charges: Array, level: str | Array
    ) -> Spectra:
        by_molecule = self._coverage.goes_to_physics(
            molecules["groups"], molecules.skeletons.sizes, self._in_bulk
        )
        to_physics = by_molecule[molecule_of_row, charges - CHARGES[0]]
        if to_physics.all() and PHYSICS in self._coverage.domains:
            return self._engine(PHYSICS).predict(molecules, molecule_of_row, charges, level)
        if not to_physics.any():
            return self._engine(MLP).predict(molecules, molecule_of_row, charges, level)

        def part(name: EngineName, rows: Array) -> Spectra:
            own_level = level if isinstance(level, str) else level[rows]
            return self._engine(name).predict(
                molecules, molecule_of_row[rows], charges[rows], own_level
            )

        of_mlp = part(MLP, ~to_physics)
        of_physics = part(PHYSICS, to_physics)
        # Each row's place, when the physics engine's rows follow the MLP's.
        places = np.argsort(np.argsort(to_physics, kind="stable"))
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(of_mlp, name), getattr(of_physics, name)])[places]
            for name in (*ROW_ARRAYS, "signs")
        }
        lines = [NO_LINES] * len(of_mlp) + (of_physics.lines or [])
        return replace(of_mlp, **arrays, lines=[lines[place] for place in places])
