"""From DFT rows to a trained, calibrated vibrational model with its card."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl
import torch

from schemas.errors import InputError
from schemas.grid import BAND_NAMES, BANDS, EDGES
from schemas.model_card import NetworkSettings, PhysicsCard, PhysicsSettings
from schemas.references import REFERENCE_COLUMNS
from screen.engines.devices import one_thread
from screen.engines.physics.engine import PhysicsEngine
from screen.formats.references.table import References
from screen.spectra.spectra import Spectra
from screen.structures.ecfp import RADIUS
from screen.structures.flat_layout import COVERED_GROUPS
from screen.structures.vocabulary import Vocabulary
from screen.support.progress import Report, renamed, silent
from screen.training.calibration import calibrate_card, held_back
from screen.training.cards import (
    common_fragments,
    dft_sources,
    extended_levels,
    learn_domain,
    main_level,
)
from screen.training.physics_trainer import PhysicsTrainer

# The second phase adds the rows that calibration held back.
_SECOND_PHASE_STEPS = 0.5
_SECOND_PHASE_RATE = 0.6


@dataclass(frozen=True)
class PhysicsRecipe:
    """`rehearsal` holds a starting model's own answers, which keep it from forgetting."""

    settings: PhysicsSettings
    references: References
    start: PhysicsEngine | None = None
    rehearsal: list[Spectra] = field(default_factory=list)

    def train(self, work: Path, report: Report = silent) -> PhysicsEngine:
        rows = self.references.where(self.references.molecules["groups"] & ~COVERED_GROUPS == 0)
        if not len(rows):
            raise InputError(
                "the physics engine covers no row: it needs one flat system of aromatic rings"
            )
        engine = self._untrained(rows)
        is_held = held_back(rows) & rows.frame["dipole_derivatives"].is_null().to_numpy()
        settings = self.settings
        with one_thread():
            if is_held.any():
                first_steps = max(1, round(settings.steps * (1 - _SECOND_PHASE_STEPS)))
                first = settings.model_copy(update={"steps": first_steps})
                self._fit(engine, rows.where(~is_held), first, work / "physics.safetensors", report)
                calibrate_card(engine, rows.where(is_held).dft_spectra())
                changes = {
                    "steps": max(1, settings.steps - first_steps),
                    "learning_rate": settings.learning_rate * _SECOND_PHASE_RATE,
                    "seed": settings.seed + 1,
                }
                settings = settings.model_copy(update=changes)
                report = renamed(report, "physics steps, all rows")
            self._fit(engine, rows, settings, work / "physics-all-rows.safetensors", report)
        return engine

    def _untrained(self, rows: References) -> PhysicsEngine:
        before = self.start.card if self.start else None
        card = PhysicsCard(
            levels=extended_levels(rows, before),
            default_level=main_level(rows, before),
            domain=learn_domain(rows, before),
            data=(before.data if before else []) + dft_sources(rows),
            error_weights=before.error_weights if before else None,
            training=self.settings,
        )
        familiar = common_fragments(rows.molecules, RADIUS, NetworkSettings().min_molecules)
        if self.start:
            familiar = np.union1d(familiar, self.start.vocabulary.identifiers)
        torch.manual_seed(self.settings.seed)
        engine = PhysicsEngine(card, Vocabulary(familiar))
        if self.start:
            engine.start_from(self.start)
        return engine

    def _fit(
        self,
        engine: PhysicsEngine,
        rows: References,
        settings: PhysicsSettings,
        checkpoint: Path,
        report: Report,
    ) -> None:
        joined = References.join([rows, *map(_as_references, self.rehearsal)])
        PhysicsTrainer(engine.network, engine.card, joined, settings).fit(checkpoint, report)


def _as_references(labels: Spectra) -> References:
    columns = {"charge": labels.charge, "level": labels.level, "absolute": labels.absolute}
    for name, band in zip(BAND_NAMES, BANDS, strict=True):
        edges = np.tile(EDGES[band.start : band.stop + 1], (len(labels), 1))
        columns |= {name: labels.intensity[:, band], f"{name}_edges": edges}
    frame = pl.DataFrame(columns).cast({name: REFERENCE_COLUMNS[name] for name in columns})
    return References(frame, labels.molecules)
