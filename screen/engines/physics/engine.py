"""The physics engine: every mode of each molecule, from the vibrational model."""

from collections.abc import Iterator

import numpy as np
import torch

from schemas.engines import PHYSICS
from schemas.grid import N_BINS
from schemas.model_card import PhysicsCard
from screen.engines.devices import one_thread
from screen.engines.engine import Answer, Engine, grown
from screen.engines.expected_error import degeneracy, familiar_depth
from screen.engines.physics.body import Body
from screen.engines.physics.coordinates import Shape
from screen.engines.physics.couplings import PAIR_TYPES_SHAPE
from screen.engines.physics.electrons import PiSystem
from screen.engines.physics.framework import Framework
from screen.engines.physics.network import BlockModes, VibrationalNetwork
from screen.spectra.binning import LineList, bin_lines, split_bands
from screen.structures.ecfp import ecfp_counts
from screen.structures.molecules import Molecules
from screen.structures.vocabulary import Vocabulary
from screen.support.arrays import Array
from screen.support.lanes import N_LANES

# A stack's rows times the square of its heavy atoms. Its matrices then take some tens of MB on a
# processor, which is as much as its cache holds.
_STACK_AREA = {"cpu": 300_000, "cuda": 5_000_000}
_MOST_OVER_AREA = 4
_FORMAT_1_FAMILIES = 8


class PhysicsEngine(Engine):
    name = PHYSICS
    # Enough that most sizes fill a stack.
    molecules_per_batch = 2048
    card: PhysicsCard
    network: VibrationalNetwork

    def __init__(self, card: PhysicsCard, vocabulary: Vocabulary) -> None:
        """With the weights that training starts from. Only `expected_error` uses `vocabulary`."""
        self.card = card
        self.vocabulary = vocabulary
        self.network = VibrationalNetwork(
            len(card.levels), card.training.width, card.training.rounds
        )

    def upgraded(self, arrays: dict[str, Array]) -> dict[str, Array]:
        """Every term that format 1 lacks starts at zero, so its answers stay as they were."""
        shape = (_FORMAT_1_FAMILIES, _FORMAT_1_FAMILIES, *PAIR_TYPES_SHAPE[2:], -1)
        stored = arrays | {
            "couplings": arrays["couplings"].reshape(shape),
            "local.group.weight": np.zeros((0, 0), np.float32),
            "response_trends": np.zeros((0, 0, 0), np.float32),
        }
        return {
            name: grown(stored[name], now.shape) for name, now in self.network.state_dict().items()
        }

    def answer(
        self, molecules: Molecules, molecule_of_row: Array, charges: Array, level_index: int
    ) -> Answer:
        skeletons = molecules.skeletons
        unpaired = molecules.n_unpaired(molecule_of_row, charges)
        device = self.network.couplings.device
        gaps = np.empty(len(charges), np.float32)
        intensity = np.empty((len(charges), N_BINS))
        lines: dict[int, LineList] = {}
        with one_thread(), torch.inference_mode():
            for rows in _stacks(skeletons.sizes, molecule_of_row, _STACK_AREA[device.type]):
                frame = Framework(skeletons.take(molecule_of_row[rows[:, 0]]))
                body = Body(frame, Shape.drawn(frame), device)
                electrons = PiSystem(body, self.card.training.smearing).solve(
                    charges[rows], unpaired[rows]
                )
                levels = torch.full((len(rows),), level_index, device=device)
                wavenumbers, intensities, n_modes = _ascending(
                    self.network(body, electrons, levels)
                )
                gaps[rows] = electrons.gap.cpu().numpy()
                intensity[rows.ravel()] = bin_lines(wavenumbers, intensities)
                for index, row in enumerate(rows.flat):
                    own = (index, slice(n_modes[index]))
                    lines[row] = wavenumbers[own], intensities[own]
        fragments = self.vocabulary.encode(ecfp_counts(skeletons))
        depths = familiar_depth(fragments, len(self.vocabulary), skeletons.sizes)
        in_order = [lines[row] for row in range(len(charges))]
        return Answer(*split_bands(intensity), degeneracy(gaps), depths, in_order)


def _stacks(sizes: Array, molecule_of_row: Array, area: int) -> Iterator[Array]:
    """The rows, as tables of molecules × charges whose molecules have about one size."""
    asked, first_rows, n_charges = np.unique(molecule_of_row, True, return_counts=True)
    for count in np.unique(n_charges):
        own = np.flatnonzero(n_charges == count)
        waiting = own[np.argsort(-sizes[asked[own]], kind="stable")]
        while len(waiting):
            largest = sizes[asked[waiting[0]]]
            n_rows = area // largest**2
            # The solver's lanes are filled even at the cost of the cache, but not of the memory.
            n_rows = min(max(n_rows // N_LANES, 1) * N_LANES, _MOST_OVER_AREA * n_rows)
            stack, waiting = np.split(waiting, [max(n_rows // count, 1)])
            yield first_rows[stack, None] + np.arange(count)


def _ascending(blocks: list[BlockModes]) -> tuple[Array, Array, Array]:
    """Rows × lines of wavenumbers and of intensities, and how many of each row's are modes."""
    is_mode, wavenumbers, intensities = (
        torch.cat([getattr(block, name) for block in blocks], dim=2).flatten(0, 1).cpu().numpy()
        for name in ("is_mode", "wavenumbers", "intensities")
    )
    order = np.where(is_mode, wavenumbers, np.inf).argsort(axis=1, kind="stable")
    return (
        np.take_along_axis(wavenumbers, order, 1),
        np.take_along_axis(intensities, order, 1),
        is_mode.sum(axis=1),
    )
