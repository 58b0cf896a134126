"""What every engine offers: spectra of any number of molecules, with their expected errors."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np
import torch

from schemas.engines import EngineName
from schemas.errors import InputError
from schemas.grid import BANDS, N_BINS
from schemas.limits import CHARGES
from schemas.model_card import EngineCard
from screen.engines.expected_error import SIGNS, estimate, warning_signs
from screen.spectra.binning import LineList
from screen.spectra.spectra import Spectra
from screen.structures.molecules import Molecules
from screen.structures.vocabulary import Vocabulary
from screen.support.arrays import Array


class Answer(NamedTuple):
    """An engine's output for one batch. The two warnings go into `expected_error`."""

    shares: Array  # rows × bins
    totals: Array  # rows × bands
    degeneracy: Array  # rows
    familiar_depth: Array  # molecules
    lines: list[LineList] | None = None


class Engine(ABC):
    """`vocabulary` holds the fragments that the training rows had."""

    name: ClassVar[EngineName]
    molecules_per_batch: ClassVar[int]
    card: EngineCard
    network: torch.nn.Module
    vocabulary: Vocabulary
    # None while it is being trained.
    model_hash: str | None = None

    @abstractmethod
    def answer(
        self, molecules: Molecules, molecule_of_row: Array, charges: Array, level_index: int
    ) -> Answer:
        """For at most `molecules_per_batch` molecules, at one of the card's levels."""

    def predict(
        self, molecules: Molecules, molecule_of_row: Array, charges: Array, level: str | Array
    ) -> Spectra:
        """One spectrum for each row, at one level or at each row's own.

        `molecule_of_row` must ascend, and the rows must be in the card's domain.
        """
        n_rows = len(charges)
        shares = np.empty((n_rows, N_BINS), np.float32)
        totals = np.empty((n_rows, len(BANDS)), np.float32)
        signs = np.empty((n_rows, len(SIGNS)), np.float32)
        lines: dict[int, LineList] = {}
        for first in range(0, len(molecules), self.molecules_per_batch):
            end = first + self.molecules_per_batch
            batch = molecules.between(first, end)
            by_level = _by_level(np.arange(*np.searchsorted(molecule_of_row, [first, end])), level)
            for name, rows in by_level.items():
                asked = (batch, molecule_of_row[rows] - first, charges[rows])
                answer = self.answer(*asked, self.card.levels.index(name))
                # A slice copies several times faster than a list of rows.
                place = slice(rows[0], rows[-1] + 1) if len(by_level) == 1 else rows
                shares[place] = answer.shares
                totals[place] = answer.totals
                signs[place] = warning_signs(
                    *asked, answer.shares, answer.totals, answer.degeneracy, answer.familiar_depth
                )
                if answer.lines:
                    lines.update(zip(rows, answer.lines, strict=True))
        domain = self.card.domain
        absolute_by_charge = np.array([q in domain and domain[q].absolute for q in CHARGES])
        absolute = absolute_by_charge[charges - CHARGES[0]]
        # Totals that no training data has fixed are withheld.
        totals[~absolute] = 1
        return Spectra(
            shares=shares,
            totals=totals,
            charge=charges,
            absolute=absolute,
            expected_error=estimate(signs, self.card.error_weights),
            level=np.broadcast_to(level, n_rows),
            source=np.broadcast_to(self.name, n_rows),
            model=self.model_hash,
            molecules=molecules,
            molecule_of_row=molecule_of_row,
            lines=[lines[row] for row in range(n_rows)] if lines else None,
            signs=signs,
        )

    def upgraded(self, arrays: dict[str, Array]) -> dict[str, Array]:
        """The weights of a model of format 1, as today's network has them."""
        return arrays

    def load_weights(self, arrays: dict[str, Array], format_version: int) -> None:
        try:
            current = self.upgraded(arrays) if format_version == 1 else arrays
            weights = {name: torch.from_numpy(current[name]) for name in self.network.state_dict()}
            self.network.load_state_dict(weights)
        except KeyError, RuntimeError, ValueError:
            raise InputError("the model's weights do not match its card") from None

    def move_to(self, device: torch.device) -> None:
        self.network.to(device)

    def start_from(self, earlier: Engine) -> None:
        """Copy an engine with fewer fragments or levels. New ones come last, and start at zero."""
        weights = self.network.state_dict()
        for name, value in earlier.network.state_dict().items():
            weights[name].copy_(torch.from_numpy(grown(value.numpy(), weights[name].shape)))

    def to_arrays(self) -> dict[str, Array]:
        """The contents of the engine's file."""
        weights = {name: value.cpu().numpy() for name, value in self.network.state_dict().items()}
        return weights | {"vocabulary": self.vocabulary.identifiers}


def grown(values: Array, shape: tuple[int, ...]) -> Array:
    """With zeros added at the end of each axis."""
    return np.pad(values, [(0, new - old) for new, old in zip(shape, values.shape, strict=True)])


def _by_level(rows: Array, level: str | Array) -> dict[str, Array]:
    if isinstance(level, str):
        return {level: rows} if len(rows) else {}
    return {str(name): rows[level[rows] == name] for name in set(level[rows])}
