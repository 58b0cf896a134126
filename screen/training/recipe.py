"""Training a whole model: the vibrational model, its labels, then the MLP."""

import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, cast

import numpy as np
import polars as pl
from filelock import FileLock, Timeout
from pydantic import Field

from schemas.convention import describe_convention
from schemas.engines import MLP, PHYSICS, EngineName
from schemas.errors import InputError, refuse_options
from schemas.job import Device
from schemas.limits import CHARGE_NAMES
from schemas.model_card import ChargeEncoding, Intensities, ModelCard, PhysicsSettings, Positive
from schemas.references import N_FOLDS
from schemas.validation import Record
from screen.dft import OWN_TABLES
from screen.engines.devices import choose_device
from screen.engines.engine import Engine
from screen.engines.loading import load_engine
from screen.engines.mlp.engine import MlpEngine
from screen.engines.model import CARD_FILE, TRAINING_FILE, Model, write_model
from screen.engines.physics.engine import PhysicsEngine
from screen.formats.outputs import require_unused_folder
from screen.formats.references.table import References
from screen.spectra.levels import spelt_level
from screen.spectra.spectra import Spectra
from screen.support.arrays import Array
from screen.support.progress import Report, silent
from screen.training.calibration import parts_of
from screen.training.cards import main_level
from screen.training.checkpoint import signature
from screen.training.mlp_recipe import MlpRecipe
from screen.training.model_labels import Labeller
from screen.training.physics_recipe import PhysicsRecipe, TrainedPhysics
from screen.training.presets import DEFAULT_LABELS, PRESETS, WITH_MODEL_LABELS

_WORK = ".work"
# Without a starting model, fewer DFT spectra than this give a model that only seems to work.
_MIN_ROWS = 20
_STEPS_PER_ROW = 10
# Going on from a trained model: its learning rate, and the labels that keep it from forgetting.
_TUNING_RATE = 0.2
_PHYSICS_REHEARSAL = 600
_MLP_REHEARSAL = 60_000
# The labels of the MLP's trial, as a share of the others.
_TRIAL_LABELS = 0.25

Fold = Annotated[int, Field(ge=0, lt=N_FOLDS)]


class Training(Record):
    """docs/training.md explains each field. None leaves the choice to the preset."""

    preset: Literal["default", "paper"] = "default"
    engine: Literal["both", EngineName] | None = None
    folds: Annotated[list[Fold], Field(min_length=1)] | None = None
    validation_fold: Fold | None = None
    charge_encoding: ChargeEncoding | None = None
    intensities: Intensities | None = None
    epochs: Positive | None = None
    steps: Positive | None = None
    labels: Annotated[int, Field(ge=0, le=10_000_000)] | None = None
    level: str | None = None
    start_from: Path | None = None
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    device: Device = "auto"

    def rotated(self, test_fold: int) -> Training:
        """A 6:2:2 split by skeleton: the next fold validates, and the other three train."""
        validation, *folds = ((test_fold + step) % N_FOLDS for step in range(1, N_FOLDS))
        return self.model_copy(update={"folds": sorted(folds), "validation_fold": validation})


def train(tables: Sequence[Path], out: Path, options: Training, report: Report = silent) -> Model:
    """Write a model into `out`. After an interruption, the same call goes on where it stopped."""
    everything = References.read([*tables, *OWN_TABLES])
    return train_on(everything, out, options, report)


def train_on(
    everything: References, out: Path, options: Training, report: Report = silent
) -> Model:
    work = out / _WORK
    require_unused_folder(out, _WORK)
    if (out / CARD_FILE).exists():
        raise InputError(f"{out} holds a model, and is never overwritten: choose a new folder")
    run = _Run(everything, options, work, report)
    work.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(work / "lock", blocking=False):
            model = write_model(out, *run.train())
    except Timeout:
        raise InputError(f"another job is training into {out} now") from None
    shutil.rmtree(work)
    return model


class _Run:
    def __init__(
        self, everything: References, options: Training, work: Path, report: Report
    ) -> None:
        self._options = options
        self._work = work
        self._report = report
        self._device = choose_device(options.device)
        self._engine = options.engine or (MLP if options.preset == "paper" else "both")
        _refuse_idle_options(options, self._engine)
        self._start = Model(options.start_from) if options.start_from else None
        calculated = everything.where(pl.col("kind") == "dft")
        folds = set(options.folds or range(N_FOLDS)) - {options.validation_fold}
        self._rows = calculated.in_folds(sorted(folds))
        self._unseen = np.setdiff1d(
            calculated.molecules.structure_key, self._rows.molecules.structure_key
        )
        self._already_learned = (
            self._start.arrays(TRAINING_FILE)["keys"].view("S32")
            if self._start
            else np.empty(0, "S32")
        )
        # Our own calculations are there for the physics engine, and for an MLP that it teaches.
        users = ~pl.col("source").is_in([path.stem for path in OWN_TABLES]).fill_null(False)
        self._spectra = self._rows.dft_spectra().where(users) or self._rows.dft_spectra().where(
            ~users & bool(self._start)
        )
        self._validation = (
            calculated.in_folds([options.validation_fold or 0]).dft_spectra().where(users)
        )
        if len(self._spectra) < (1 if self._start else _MIN_ROWS):
            raise InputError(
                f"{len(self._spectra)} DFT spectra are too few to train on: it takes {_MIN_ROWS}, "
                "or one with --start-from default"
            )
        if self._start and (
            options.preset == "paper" or options.charge_encoding or options.intensities
        ):
            raise InputError("start_from keeps that model's network: give no preset or encoding")
        self._level = options.level and spelt_level(options.level)
        levels = set((self._spectra if self._engine == MLP else self._rows).levels)
        if self._level and self._level not in levels:
            raise InputError(
                f"no row is at the level {self._level}, only at {', '.join(sorted(levels))}"
            )
        if not self._level and not self._start:
            self._level = main_level(self._spectra)

    def train(self) -> tuple[ModelCard, dict[str, dict[str, Array]]]:
        teachers = self._train_physics() if self._engine != MLP else None
        mlp = self._train_mlp(teachers) if self._engine != PHYSICS else None
        physics = teachers.final if teachers else None
        learned = self._rows if physics else self._spectra
        keys = learned.molecules.structure_key
        if mlp and mlp.card.training.patience and self._options.validation_fold is not None:
            keys = np.append(keys, self._validation.molecules.structure_key)
        keys = np.append(keys, self._already_learned)
        seen = {
            "keys": np.unique(keys).view(np.uint8),
            "median_shares": self._spectra.median_shares(),
        }
        files = {str(engine.name): engine.to_arrays() for engine in (mlp, physics) if engine}
        card = ModelCard(mlp=mlp.card if mlp else None, physics=physics.card if physics else None)
        card.notes = _notes(card, self._options)
        return card, files | {TRAINING_FILE: seen}

    def _train_physics(self) -> TrainedPhysics:
        settings = PhysicsSettings(seed=self._options.seed)
        start = None
        rehearsal = []
        if self._start:
            start = cast(PhysicsEngine, load_engine(self._start, PHYSICS))
            rehearsal = self._labels(start, _PHYSICS_REHEARSAL)
            shape = start.card.training.model_dump(include={"width", "rounds", "smearing"})
            settings = settings.model_copy(update=shape)
            settings.learning_rate *= _TUNING_RATE
            settings.steps = min(settings.steps, _STEPS_PER_ROW * (len(self._rows) + 100))
        settings.steps = self._options.steps or settings.steps
        recipe = PhysicsRecipe(
            settings, self._rows, start, rehearsal, self._already_learned, self._level
        )
        return recipe.train(self._work, self._report)

    def _train_mlp(self, teachers: TrainedPhysics | None) -> MlpEngine:
        options = self._options
        network, training = PRESETS[options.preset]
        start = cast(MlpEngine, load_engine(self._start, MLP)) if self._start else None
        teacher, first_teacher = teachers or (start, start)
        spectra = self._rows.dft_spectra() if teachers else self._spectra
        n_labels = options.labels
        if n_labels is None:
            n_labels = _MLP_REHEARSAL if start else DEFAULT_LABELS
        modelled: list[Spectra] = []
        first_modelled: list[Spectra] = []
        if teacher and first_teacher and n_labels:
            held = spectra.where(
                parts_of(spectra, self._already_learned) == 0
            ).molecules.structure_key
            first_modelled = self._labels(first_teacher, round(_TRIAL_LABELS * n_labels), held)
            modelled = self._labels(teacher, n_labels)
        if options.preset == "default" and sum(map(len, modelled)) > len(self._spectra):
            training = WITH_MODEL_LABELS
        training = training.model_copy(
            update={"seed": options.seed, "epochs": options.epochs or training.epochs}
        )
        chosen = options.model_dump(include={"charge_encoding", "intensities"}, exclude_none=True)
        network = start.card.network if start else network.model_copy(update=chosen)
        training.learning_rate *= _TUNING_RATE if start else 1
        stops_early = training.patience and options.validation_fold is not None
        if training.patience and not stops_early and not options.epochs:
            raise InputError("early stopping needs a validation fold: give --split, or --epochs")
        validation = self._validation if stops_early else None
        recipe = MlpRecipe(
            network,
            training,
            spectra,
            validation,
            first_modelled,
            modelled,
            teacher.card if teacher else None,
            start,
            self._already_learned,
            self._level,
        )
        return recipe.train(self._work, self._device, self._report)

    def _labels(self, teacher: Engine, n_labels: int, held: Array | None = None) -> list[Spectra]:
        """With `held` skeletons, these are a trial's labels, and are of other molecules."""
        seed = 2 * self._options.seed + (held is not None)
        unseen = self._unseen if held is None else np.union1d(self._unseen, held)
        known = self._spectra.molecules
        run = signature(n_labels, seed, unseen, known.structure_key, *teacher.to_arrays().values())
        labeller = Labeller(teacher, unseen, seed, Counter(self._spectra.levels))
        return labeller.label(n_labels, known, self._work / f"labels-{run[:16]}", self._report)


def _refuse_idle_options(options: Training, engine: str) -> None:
    if engine == PHYSICS:
        refuse_options(
            "is for the MLP, and does not go with --engine physics",
            preset=options.preset == "paper",
            charge_encoding=options.charge_encoding,
            intensities=options.intensities,
            epochs=options.epochs,
            labels=options.labels,
            device=options.device == "cuda",
        )
    if engine == MLP:
        refuse_options("is for the physics engine, which this does not train", steps=options.steps)
    if engine == MLP and not options.start_from:
        refuse_options(
            "needs a teacher: --engine both, or --start-from", labels=options.labels or None
        )


def _notes(card: ModelCard, options: Training) -> list[str]:
    engine = card.physics or card.mlp
    assert engine is not None
    notes = [
        f"Trained on folds {', '.join(map(str, options.folds or range(N_FOLDS)))}, by skeleton."
    ]
    notes.append(f"At {engine.main_level}: {describe_convention(engine.main_level)}.")
    for charge, facts in engine.domain.items():
        scale = (
            f"are extrapolated above {facts.max_carbons_with_absolute_dft} carbons"
            if facts.absolute
            else "are unknown"
        )
        notes.append(f"Absolute intensities of {CHARGE_NAMES[charge]}s {scale}.")
    return notes
