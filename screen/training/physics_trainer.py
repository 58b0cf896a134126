"""The vibrational model's training loop."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import torch
from torch import Tensor

from schemas.grid import BAND_NAMES
from schemas.model_card import PhysicsCard, PhysicsSettings
from screen.engines.physics.network import VibrationalNetwork, Vibrations
from screen.engines.physics.species import Body, Species
from screen.formats.references.table import References
from screen.spectra.distance import emd_of_cumulative
from screen.structures.groups import GROUP_BIT
from screen.support.arrays import Array
from screen.support.progress import Report, silent
from screen.training.checkpoint import Checkpoint, signature
from screen.training.dipole_targets import aligned_dipole_derivatives
from screen.training.mlp_trainer import TOTAL_WEIGHT
from screen.training.optimiser import Adam, one_cycle

# Each line is a logistic step of this width, in cm⁻¹, in the cumulative spectrum.
_STEP_WIDTH = 4.0
# In cm⁻¹ of EMD: a relative error of 1 in the dipole derivatives, and a unit of instability.
_DIPOLE_WEIGHT = 60.0
_INSTABILITY_WEIGHT = 2000.0
# Errors past this count less and less: Jahn–Teller ions and mislabelled rows cannot be fitted.
_OUTLIER_EMD = 50.0
# In cm⁻¹. Outside these, the cumulative spectra of reference and model are both flat.
_LOW_BAND_WINDOW = (0.0, 1800.0)
_HIGH_BAND_WINDOW = (2800.0, 3400.0)
# Other levels of theory have few rows, and should differ little from the main one.
_LEVEL_WEIGHT_DECAY = 1.0
# A step's cost grows as the cube of the size, and a large flake teaches little more. Rows with
# more heavy atoms than these are drawn less often.
_LARGE_ION_ATOMS = 100
_LARGE_NEUTRAL_ATOMS = 64
# Rows are drawn by stratum, with these shares at most, since the rare ones teach the most.
_STRATA = {"dipoles": 0.1, "ions": 0.15, "unnormalised": 0.15, "unusual": 0.08}
_MAX_OVERSAMPLING = 12
_RESPONSE_CACHE_BYTES = 3 << 30


@dataclass(frozen=True)
class _Band:
    edges: Tensor
    widths: Tensor
    cumulative: Tensor
    total: float | None


@dataclass(frozen=True)
class _Example:
    species: Species
    level: int
    bands: list[_Band]
    dipole_derivatives: Tensor | None


class PhysicsTrainer:
    """It runs on the CPU: its matrices are too small for a GPU to gain anything."""

    def __init__(
        self,
        network: VibrationalNetwork,
        card: PhysicsCard,
        references: References,
        settings: PhysicsSettings,
    ) -> None:
        self._network = network
        self._levels = card.levels
        self._main_level = card.levels.index(card.main_level)
        self._references = references
        self._settings = settings
        self._bands = [references.band(name) for name in BAND_NAMES]
        self._cache: dict[int, _Example] = {}
        self._cached_bytes = 0
        self._adam = Adam(network.named_parameters())

    def fit(self, checkpoint_path: Path, report: Report = silent) -> None:
        settings = self._settings
        chances = self._chances()
        tensors = self._network.state_dict() | self._adam.tensors
        checkpoint = Checkpoint(
            checkpoint_path, signature(settings, self._levels, self._references.spectra.shares)
        )
        for step in range(checkpoint.restore(tensors).get("step", 0), settings.steps):
            report("physics steps", step, settings.steps)
            random = np.random.default_rng([settings.seed, step])
            rows = random.choice(len(chances), settings.batch_size, p=chances)
            self._step([self._example(int(row)) for row in rows], one_cycle(step / settings.steps))
            if checkpoint.due or step == settings.steps - 1:
                checkpoint.save(tensors, {"step": step + 1})
        report("physics steps", settings.steps, settings.steps)

    def _step(self, examples: list[_Example], rate_factor: float) -> None:
        results = self._network([e.species for e in examples], [e.level for e in examples])
        torch.stack(list(map(_loss, results, examples))).mean().backward()
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), self._settings.max_gradient)
        rate = self._settings.learning_rate * rate_factor
        self._adam.step_at(rate)
        with torch.no_grad():
            for name, parameter in self._network.local.named_parameters():
                decay = _LEVEL_WEIGHT_DECAY if name == "levels" else self._settings.weight_decay
                parameter.mul_(1 - rate * decay)
            self._network.local.levels[self._main_level] = 0

    def _chances(self) -> Array:
        frame = self._references.frame
        molecules = self._references.molecules
        members = {
            "dipoles": frame["dipole_derivatives"].is_not_null().to_numpy(),
            "ions": self._references.charges != 0,
            "unnormalised": ~frame["absolute"].to_numpy(),
            "unusual": molecules["groups"] != GROUP_BIT["aromatic carbon"],
        }
        chances = np.full(len(frame), 1 / len(frame))
        free = np.ones(len(frame), bool)
        for name, share in _STRATA.items():
            own = members[name] & free
            chances[own] *= np.clip(share * len(frame) / max(own.sum(), 1), 1, _MAX_OVERSAMPLING)
            free &= ~own
        large = np.where(members["ions"], _LARGE_ION_ATOMS, _LARGE_NEUTRAL_ATOMS)
        chances *= np.minimum(1, (large / molecules.skeletons.sizes) ** 2)
        return chances / chances.sum()

    def _example(self, index: int) -> _Example:
        if index in self._cache:
            return self._cache[index]
        row = self._references.frame.select(pl.exclude("^(low|high).*$")).row(index, named=True)
        molecules = self._references.molecules
        charge = row["charge"]
        body = Body(molecules.skeletons.between(index, index + 1))
        n_unpaired = int(molecules.n_unpaired(np.array([index]), np.array([charge]))[0])
        dipoles = row["dipole_derivatives"] and aligned_dipole_derivatives(body.frame, row)
        example = _Example(
            Species.of(body, charge, n_unpaired),
            self._levels.index(self._references.levels[index]),
            [
                _band(*band[index], row["absolute"])
                for band in self._bands
                if band[index][1].sum() > 0
            ],
            None if dipoles is None else torch.from_numpy(dipoles).float(),
        )
        if self._cached_bytes < _RESPONSE_CACHE_BYTES:
            self._cached_bytes += example.species.response.nbytes + 2 * body.in_plane.wilson.nbytes
            self._cache[index] = example
        return example


def _band(edges: Array, values: Array, absolute: bool) -> _Band:
    cumulative = np.append(0, values.cumsum())
    low, high = _HIGH_BAND_WINDOW if edges[0] > 1000 else _LOW_BAND_WINDOW
    kept = (edges >= low) & (edges <= high)
    kept[[0, -1]] = True
    arrays = (
        edges[kept],
        np.diff(edges, prepend=edges[0])[kept],
        cumulative[kept] / cumulative[-1],
    )
    at, widths, shares = (torch.from_numpy(array).float() for array in arrays)
    return _Band(at, widths, shares, cumulative[-1] if absolute else None)


def _loss(result: Vibrations, example: _Example) -> Tensor:
    loss = _INSTABILITY_WEIGHT * result.instability
    for band in example.bands:
        # Clamping keeps the logistic's tails out of slow subnormal numbers.
        steps = ((band.edges[:, None] - result.wavenumbers) / _STEP_WIDTH).clamp(-15, 15).sigmoid()
        cumulative = steps @ result.intensities
        cumulative = cumulative - cumulative[0]
        total = cumulative[-1] + 1e-6
        emd = emd_of_cumulative(cumulative / total, band.cumulative, band.widths)
        loss = loss + _OUTLIER_EMD * (emd / _OUTLIER_EMD).log1p()
        if band.total is not None:
            loss = loss + TOTAL_WEIGHT * (total / band.total).log().abs()
    if (true := example.dipole_derivatives) is not None:
        # Weighted as in an intensity. Hydrogens count apart, or a cation's weak stretches would
        # be lost.
        weights = example.species.body.inverse_root_mass[:, None]
        wanted = torch.cat([true[:, :2, :2].flatten(1), true[:, 2, 2:]], dim=1) * weights
        found = torch.cat([result.in_plane.flatten(1), result.normal[:, None]], dim=1) * weights
        n_heavy = example.species.body.frame.n_heavy
        for part in (slice(n_heavy), slice(n_heavy, None)):
            loss = loss + _DIPOLE_WEIGHT / 2 * (found - wanted)[part].norm() / wanted[part].norm()
    return loss
