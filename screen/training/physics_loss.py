"""A stack of DFT rows as the vibrational model's inputs and targets, and its loss on them.

Every term of the loss is in cm⁻¹ of EMD, or is weighted to count as such.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity

from schemas.convention import PAHDB_SCALE_BREAKS
from schemas.grid import BAND_NAMES
from schemas.model_card import PhysicsCard
from screen.engines.physics.body import CPU, Body, as_tensor
from screen.engines.physics.coordinates import Shape
from screen.engines.physics.electrons import PiSystem
from screen.engines.physics.framework import Framework
from screen.engines.physics.network import WAVENUMBER_PER_ROOT_FORCE, BlockModes, VibrationalNetwork
from screen.formats.references.table import References
from screen.spectra.distance import emd_of_cumulative
from screen.support.arrays import Array
from screen.training.mlp_trainer import TOTAL_WEIGHT
from screen.training.mode_targets import ModeTargets, mode_targets

# Each line is a logistic step of this width, in cm⁻¹, in the cumulative spectrum.
_STEP_WIDTH = 4.0
# What a relative error of 1 in the modes' dipoles costs, a unit of negative eigenvalues, a cm⁻¹
# of the Hessian's error, and a low band with no overlap at all.
_DIPOLE_WEIGHT = 500.0
_INSTABILITY_WEIGHT = 2000.0
_HESSIAN_WEIGHT = 2.5
_COSINE_WEIGHT = 8.0
# A spectrum can be matched by errors that cancel, or by a dipole of the wrong sign, and neither
# carries over to other molecules. So it counts for little where the modes themselves are known.
_SPECTRUM_BESIDE_HESSIAN = 0.3
# Errors past this count less and less: Jahn–Teller ions and mislabelled rows cannot be fitted.
_OUTLIER_EMD = 50.0
# A wrong coupling mixes two modes only if they are within about this many cm⁻¹. Those further
# apart keep a small share, which fixes constants that larger molecules will need.
_MIXING_RANGE = 300.0
_DISTANT_SHARE = 0.02
# Keeps the softest modes, which no telescope sees, from ruling the Hessian's error. In cm⁻¹.
_SOFT_MODES = 100.0
# Of the dipoles' error: hydrogen stretches, the rest in the plane, and the rest out of it.
_DIPOLE_SHARES = (0.2, 0.6, 0.2)
# About 10 km/mol, as a squared dipole. A band fainter than this is judged against it.
_FAINT_BAND = 0.01
# No covered molecule has a line in these ranges of cm⁻¹, so their edges are left out.
_EMPTY_RANGES = np.array([1800, 2000, 2350, 2650, 3700])


class _Band(NamedTuple):
    """Rows × edges. Shorter rows repeat their last edge, with no width."""

    edges: Tensor
    widths: Tensor
    cumulative: Tensor
    is_known: Tensor  # rows
    total: Tensor  # rows; 0 where it is not known


class _Modes(NamedTuple):
    """As `BlockTargets`, for all rows, with zeros in the padding."""

    modes: Tensor
    wavenumbers: Tensor
    dipoles: Tensor


class Stack:
    def __init__(self, rows: References, card: PhysicsCard) -> None:
        skeletons = rows.molecules.skeletons
        calculations = rows.frame.select(
            "atomic_numbers", "coordinates", "dipole_derivatives", "hessian", "wavenumbers"
        )
        targets = [
            row["dipole_derivatives"]
            and mode_targets(Framework(skeletons.between(index, index + 1)), row)
            for index, row in enumerate(calculations.iter_rows(named=True))
        ]
        frame = Framework(skeletons)
        self._body = Body(
            frame, Shape.drawn(frame, np.array([bool(own and own.mirrored) for own in targets]))
        )
        unpaired = rows.molecules.n_unpaired(np.arange(len(rows)), rows.charges)
        self._electrons = PiSystem(self._body, card.training.smearing).solve(
            rows.charges[:, None], unpaired[:, None]
        )
        self._levels = torch.tensor([card.levels.index(level) for level in rows.levels])
        absolute = rows.frame["absolute"].to_numpy()
        self._bands = [_band(rows.band(name), absolute) for name in BAND_NAMES]
        self._modes = _padded_modes(targets, self._body) if any(targets) else None
        self._has_hessian = torch.tensor([bool(own and own.has_hessian) for own in targets])

    def losses(self, network: VibrationalNetwork) -> Tensor:
        """One for each row."""
        blocks = network(self._body, self._electrons, self._levels)
        wavenumbers, intensities, eigenvalues = (
            torch.cat([getattr(block, name)[:, 0] for block in blocks], dim=1)
            for name in ("wavenumbers", "intensities", "eigenvalues")
        )
        losses = _INSTABILITY_WEIGHT * (-eigenvalues).relu().sum(dim=1)
        spectrum_weights = torch.where(self._has_hessian, _SPECTRUM_BESIDE_HESSIAN, 1)
        for band, cosine_weight in zip(self._bands, (_COSINE_WEIGHT, 0), strict=True):
            losses = losses + spectrum_weights * _band_losses(
                band, wavenumbers, intensities, cosine_weight
            )
        if self._modes is None:
            return losses
        hessian_errors = self._hessian_errors(network, blocks, self._modes) * self._has_hessian
        return (
            losses
            + _HESSIAN_WEIGHT * hessian_errors
            + _DIPOLE_WEIGHT * _dipole_errors(blocks, self._modes)
        )

    def _hessian_errors(
        self, network: VibrationalNetwork, blocks: list[BlockModes], targets: list[_Modes]
    ) -> Tensor:
        """In DFT's modes, the difference of the Hessians' roots: cm⁻¹ r.m.s. for each mode."""
        squares = torch.zeros(len(self._levels))
        for index, (block, (modes, wavenumbers, _)) in enumerate(zip(blocks, targets, strict=True)):
            scales = network.frequency_scales(
                wavenumbers[:, None], self._levels, is_in_plane=index == 0
            )
            unscaled = wavenumbers / scales[:, 0]
            found = WAVENUMBER_PER_ROOT_FORCE**2 * modes.mT @ block.hessians[:, 0] @ modes
            sums = wavenumbers[:, None] + wavenumbers[..., None] + _SOFT_MODES
            errors = (found - unscaled.square().diag_embed()) / sums
            apart = (wavenumbers[:, None] - wavenumbers[..., None]) / _MIXING_RANGE
            squares = squares + (errors.square() * (_DISTANT_SHARE + 1 / (1 + apart**2))).sum(
                dim=(1, 2)
            )
        n_modes = sum(block.is_mode[:, 0].sum(dim=1) for block in blocks)
        return (squares / n_modes + 1e-6).sqrt()


def _dipole_errors(blocks: list[BlockModes], targets: list[_Modes]) -> Tensor:
    """Hydrogen stretches, and the other modes of each block, count apart. A cation's weak
    stretches and a neutral's weak modes in the plane would otherwise be lost.
    """
    missed = torch.cat(
        [
            (true.modes.mT @ block.dipole_derivatives[:, 0] - true.dipoles).square().sum(dim=2)
            for block, true in zip(blocks, targets, strict=True)
        ],
        dim=1,
    )
    whole = torch.cat([true.dipoles.square().sum(dim=2) for true in targets], dim=1)
    is_stretch = torch.cat([true.wavenumbers for true in targets], dim=1) > PAHDB_SCALE_BREAKS[1]
    is_in_plane = torch.arange(whole.shape[1]) < targets[0].wavenumbers.shape[1]
    bands = torch.stack([is_stretch, ~is_stretch & is_in_plane, ~is_stretch & ~is_in_plane])
    squares = ((missed * bands).sum(dim=2) + 1e-12) / ((whole * bands).sum(dim=2) + _FAINT_BAND)
    return torch.tensor(_DIPOLE_SHARES) @ squares.sqrt()


def _band_losses(
    band: _Band, wavenumbers: Tensor, intensities: Tensor, cosine_weight: float
) -> Tensor:
    # Clamping keeps the logistic's tails out of slow subnormal numbers.
    steps = (
        (band.edges[..., None] / _STEP_WIDTH - wavenumbers[:, None] / _STEP_WIDTH)
        .clamp(-15, 15)
        .sigmoid()
    )
    cumulative = (steps @ intensities[..., None])[..., 0]
    cumulative = cumulative - cumulative[:, :1]
    total = cumulative[:, -1] + 1e-6
    shares = cumulative / total[:, None]
    emd = emd_of_cumulative(shares, band.cumulative, band.widths)
    losses = _OUTLIER_EMD * (emd / _OUTLIER_EMD).log1p()
    losses = losses + cosine_weight * (1 - cosine_similarity(shares.diff(), band.cumulative.diff()))
    ratios = total / band.total.where(band.total > 0, total.detach())
    return band.is_known * (losses + TOTAL_WEIGHT * ratios.log().abs() * (band.total > 0))


def _band(rows: list[tuple[Array, Array]], absolute: Array) -> _Band:
    parts = []
    for edges, values in rows:
        kept = np.digitize(edges, _EMPTY_RANGES) % 2 == 0
        kept[[0, -1]] = True
        parts.append(
            np.stack([edges, np.diff(edges, prepend=edges[0]), np.append(0, values.cumsum())])[
                :, kept
            ]
        )
    length = max(2, *(part.shape[1] for part in parts))
    edges, widths, cumulative = np.stack(
        [np.pad(part, ((0, 0), (0, length - part.shape[1])), "edge") for part in parts], axis=1
    )
    totals = cumulative[:, -1]
    shares = cumulative / np.maximum(totals, 1e-30)[:, None]
    return _Band(
        *(as_tensor(each, CPU) for each in (edges, widths, shares, totals > 0, totals * absolute))
    )


def _padded_modes(targets: list[ModeTargets | None], body: Body) -> list[_Modes]:
    padded = []
    for index, (block, n_components) in enumerate(((body.in_plane, 2), (body.out_of_plane, 1))):
        n_rows, width = block.displacements.shape
        shapes = ((width, width), (width,), (width, n_components))
        tables = _Modes(*(torch.zeros(n_rows, *shape) for shape in shapes))
        for row, own in enumerate(targets):
            for table, values in zip(tables, own.blocks[index], strict=True) if own else ():
                table[row][tuple(map(slice, values.shape))] = torch.from_numpy(values)
        padded.append(tables)
    return padded
