"""From DFT rows to a trained, calibrated vibrational model with its card."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import torch

from schemas.errors import InputError
from schemas.grid import BAND_NAMES, BANDS, EDGES
from schemas.model_card import NetworkSettings, PhysicsCard, PhysicsSettings
from schemas.references import REFERENCE_COLUMNS
from screen.engines.devices import one_thread
from screen.engines.physics.chemistry import COVERED_GROUPS
from screen.engines.physics.engine import PhysicsEngine
from screen.formats.references.table import References
from screen.spectra.spectra import Spectra
from screen.structures.ecfp import RADIUS
from screen.structures.vocabulary import Vocabulary
from screen.support.arrays import Array
from screen.support.progress import Report, renamed, silent
from screen.training.calibration import N_PARTS, Trial, calibrate_card, parts_of
from screen.training.cards import (
    common_fragments,
    dft_sources,
    extended_levels,
    learn_domain,
    main_level,
)
from screen.training.evidence import tested_domain
from screen.training.physics_trainer import PhysicsTrainer

# Each trial's share of the steps.
_TRIAL_STEPS = 0.3
# The factor on the learning rate, when the first trial's engine goes on to all rows.
_FINAL_RATE = 0.8


class TrainedPhysics(NamedTuple):
    """`first` has not seen the skeletons of part 0, so its pupil can be tried on them."""

    final: PhysicsEngine
    first: PhysicsEngine


@dataclass(frozen=True)
class PhysicsRecipe:
    """`rehearsal` holds a starting model's own answers, which keep it from forgetting.

    Each part of the skeletons is held back in turn, so that every row is a test once.
    """

    settings: PhysicsSettings
    references: References
    start: PhysicsEngine | None = None
    rehearsal: list[Spectra] = field(default_factory=list)
    already_learned: Array = field(default_factory=lambda: np.empty(0, "S32"))
    level: str | None = None

    def train(self, work: Path, report: Report = silent) -> TrainedPhysics:
        rows = self.references.where(self.references.molecules["groups"] & ~COVERED_GROUPS == 0)
        if not len(rows):
            raise InputError(
                "the physics engine covers no row: it needs one flat system of aromatic rings"
            )
        parts = parts_of(rows, self.already_learned)
        short = self.settings.model_copy(
            update={"steps": max(1, round(_TRIAL_STEPS * self.settings.steps))}
        )
        engines = []
        trials = []
        for part in range(N_PARTS):
            held = rows.where(parts == part).dft_spectra()
            kept = rows.where(parts != part)
            engines.append(self._untrained(rows, kept))
            if kept and (held or part == 0):
                own_report = renamed(report, f"physics steps, trial {part + 1}")
                self._fit(
                    engines[-1], kept, short, work / f"physics-{part}.safetensors", own_report
                )
                trials += [Trial.of(engines[-1], held)] if held else []
        final = self._untrained(rows, rows)
        final.start_from(engines[0])
        changes = {
            "learning_rate": self.settings.learning_rate * _FINAL_RATE,
            "seed": self.settings.seed + 1,
        }
        self._fit(
            final,
            rows,
            self.settings.model_copy(update=changes),
            work / "physics.safetensors",
            report,
        )

        trial = Trial.join(trials) if trials else None
        if trial:
            calibrate_card(final.card, trial)
        before = self.start.card.domain if self.start else {}
        final.card.domain = engines[0].card.domain = tested_domain(final.card, trial, 1, before)
        return TrainedPhysics(final, engines[0])

    def _untrained(self, rows: References, learned: References) -> PhysicsEngine:
        """Its card is for all `rows`. Only the `learned` ones give it familiar fragments."""
        before = self.start.card if self.start else None
        card = PhysicsCard(
            levels=extended_levels(rows, before),
            default_level=self.level or main_level(rows, before),
            domain=learn_domain(rows, before),
            data=(before.data if before else []) + dft_sources(rows),
            error_weights=before.error_weights if before else None,
            training=self.settings,
        )
        familiar = common_fragments(learned.molecules, RADIUS, NetworkSettings().min_molecules)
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
        with one_thread():
            PhysicsTrainer(engine.network, engine.card, joined, settings).fit(checkpoint, report)


def _as_references(labels: Spectra) -> References:
    columns = {"charge": labels.charge, "level": labels.level, "absolute": labels.absolute}
    for name, band in zip(BAND_NAMES, BANDS, strict=True):
        edges = np.tile(EDGES[band.start : band.stop + 1], (len(labels), 1))
        columns |= {name: labels.intensity[:, band], f"{name}_edges": edges}
    frame = pl.DataFrame(columns).cast({name: REFERENCE_COLUMNS[name] for name in columns})
    return References(frame, labels.molecules)
