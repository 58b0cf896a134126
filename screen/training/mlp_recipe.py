"""From labelled rows to a trained, calibrated MLP with its card."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch

from schemas.errors import InputError
from schemas.limits import CHARGES
from schemas.model_card import DataSource, EngineCard, MlpCard, NetworkSettings, TrainingSettings
from screen.engines.mlp.engine import MlpEngine
from screen.formats.references.table import References
from screen.spectra.spectra import Spectra
from screen.structures.ecfp import ecfp_counts
from screen.structures.vocabulary import Vocabulary
from screen.support.arrays import Array
from screen.support.progress import Report, renamed, silent
from screen.training.calibration import Trial, calibrate_card, parts_of
from screen.training.cards import (
    common_fragments,
    dft_sources,
    extended_levels,
    learn_domain,
    main_level,
)
from screen.training.evidence import tested_domain
from screen.training.mlp_trainer import MlpTrainer, TrainingSet

# With this many rows in a charge, the network is trusted alone. With fewer, it shares the
# answer with that charge's median spectrum.
_ROWS_FOR_FULL_TRUST = 100
# Fewer absolute rows than this in a charge cannot teach the network its totals.
_MIN_ABSOLUTE_ROWS = 10
# An epoch repeats the DFT rows until they are about this share of it.
_DFT_SHARE = 0.05
_MAX_REPEATS = 12
# A group that the teacher does not cover has only its few DFT rows to be learned from.
_UNLABELLED_GROUP_REPEATS = 5
# The MLP knows no chemistry, so one good answer for a group says little about the next.
_MIN_TRIAL_ROWS = 5
# Below this size molecules are few and unlike each other, so their labels are shown more often.
_SMALL_ATOMS = 30
# The first layer must stay small enough to ship, and to stay in the processor's cache.
_MAX_MODELLED_FRAGMENTS = 12_000
# The commonest fragments are counted in about this many molecules.
_COUNTED_MOLECULES = 32_768
# The second phase, which adds the rows that the trial held back.
_SECOND_PHASE_RATE = 0.7


@dataclass(frozen=True)
class MlpRecipe:
    """The first phase holds back part 0 of the skeletons for a trial, and the second has all.

    `first_modelled` and `modelled` are their labels. The first must be from a teacher that has
    not seen that part, and of other molecules. With `validation`, or settings that stop early as
    the paper's do, there is one phase, and the network answers for every group that it has seen.
    """

    network: NetworkSettings
    training: TrainingSettings
    dft: References
    validation: References | None = None
    first_modelled: list[Spectra] = field(default_factory=list)
    modelled: list[Spectra] = field(default_factory=list)
    teacher: EngineCard | None = None
    start: MlpEngine | None = None
    already_learned: Array = field(default_factory=lambda: np.empty(0, "S32"))
    level: str | None = None

    def train(self, work: Path, device: torch.device, report: Report = silent) -> MlpEngine:
        engine, examples = self.prepare()
        card = engine.card
        repeats = _repeats(self.dft.spectra, *self.modelled)
        settings = self.training
        validation = None
        if self.validation is None and settings.patience is None:
            self._first_phase(engine, work, device, report)
            changes = {
                "learning_rate": _SECOND_PHASE_RATE * settings.learning_rate,
                "seed": settings.seed + 1,
            }
            settings = settings.model_copy(update=changes)
        held = self.validation and self.validation.where(
            np.isin(self.validation.levels, card.levels)
        )
        if held:
            validation = TrainingSet(engine, [held.spectra])
        trainer = MlpTrainer(engine, examples, repeats, settings, device)
        card.epochs_trained += trainer.fit(validation, work / "mlp.safetensors", report)
        if held:
            calibrate_card(card, Trial.of(engine, held))
        engine.network.cpu()
        return engine

    def _first_phase(
        self, engine: MlpEngine, work: Path, device: torch.device, report: Report
    ) -> None:
        card = engine.card
        is_held = parts_of(self.dft, self.already_learned) == 0
        trial = None
        if is_held.any() and not is_held.all():
            parts = [self.dft.where(~is_held).spectra, *self.first_modelled]
            trainer = MlpTrainer(
                engine, TrainingSet(engine, parts), _repeats(*parts), self.training, device
            )
            path = work / "mlp-trial.safetensors"
            card.epochs_trained = trainer.fit(None, path, renamed(report, "MLP epochs, trial"))
            trial = Trial.of(engine, self.dft.where(is_held))
            calibrate_card(card, trial)
        before = self.start.card.domain if self.start else {}
        card.domain = tested_domain(card, trial, _MIN_TRIAL_ROWS, before)

    def prepare(self) -> tuple[MlpEngine, TrainingSet]:
        """The untrained engine, and its training rows, those from DFT first."""
        before = self.start.card if self.start else None
        vocabulary, n_dft_fragments = self._vocabulary()
        data = dft_sources(self.dft)
        if self.modelled:
            data.append(
                DataSource(
                    name="generated molecules",
                    labels="model-labelled",
                    n_rows=sum(map(len, self.modelled)),
                )
            )
        card = MlpCard(
            levels=extended_levels(self.dft, before, self.teacher),
            default_level=self.level or main_level(self.dft, before, self.teacher),
            domain=learn_domain(self.dft, before),
            data=(before.data if before else []) + data,
            error_weights=before.error_weights if before else None,
            network=self.network,
            training=self.training,
            n_fragments=len(vocabulary),
            n_dft_fragments=n_dft_fragments,
        )
        torch.manual_seed(self.training.seed)
        engine = MlpEngine(card, vocabulary)
        if self.start:
            engine.start_from(self.start)
        examples = TrainingSet(engine, [self.dft.spectra, *self.modelled])
        if self.network.output == "abs" and self.network.network_per_band:
            mean_shares = torch.from_numpy(examples.shares.mean(axis=0, dtype=np.float32))
            engine.network.start_at_spectrum(mean_shares, is_trained=self.start is not None)
        if self.modelled:
            card.domain = learn_domain(self.dft, before, self.teacher)
        for charge, facts in card.domain.items():
            n_absolute = np.isfinite(examples.totals[examples.charges == charge, 0]).sum()
            facts.absolute = bool(
                n_absolute >= _MIN_ABSOLUTE_ROWS and self.network.intensities != "relative"
            )
        self._lean_on_medians(engine, examples)
        return engine, examples

    def _vocabulary(self) -> tuple[Vocabulary, int]:
        """The fragments, and how many of the first ones are from DFT rows."""
        dft = common_fragments(self.dft.molecules, self.network.radius, self.network.min_molecules)
        found = [dft, self._commonest_modelled_fragments()]
        n_from_dft = len(dft)
        if self.start:
            found = [self.start.vocabulary.identifiers, dft]
            n_from_dft = self.start.card.n_dft_fragments
        identifiers = np.concatenate(found)
        if not len(identifiers):
            raise InputError(
                f"{len(self.dft)} rows are too few to train on: no fragment occurs in "
                f"{self.network.min_molecules} skeletons. Try --start-from default"
            )
        return Vocabulary(
            identifiers[np.sort(np.unique(identifiers, return_index=True)[1])]
        ), n_from_dft

    def _commonest_modelled_fragments(self) -> Array:
        stride = sum(map(len, self.modelled)) // _COUNTED_MOLECULES + 1
        subsets = (
            part.molecules.skeletons.take(np.arange(0, len(part), stride)) for part in self.modelled
        )
        features = [ecfp_counts(subset, self.network.radius).features for subset in subsets]
        identifiers, n_molecules = np.unique(
            np.concatenate([np.empty(0, np.uint32), *features]), return_counts=True
        )
        order = np.argsort(-n_molecules, kind="stable")[:_MAX_MODELLED_FRAGMENTS]
        return identifiers[order[n_molecules[order] >= self.network.min_molecules]]

    def _lean_on_medians(self, engine: MlpEngine, examples: TrainingSet) -> None:
        medians = self.dft.median_shares()
        n_rows = np.array([(examples.charges == charge).sum() for charge in CHARGES])
        rare = medians.any(axis=1) & self.network.median_for_rare_charges
        trust = np.where(rare, (n_rows / _ROWS_FOR_FULL_TRUST).clip(max=1), 1)
        engine.network.median_shares.copy_(torch.from_numpy(medians))
        engine.network.trust.copy_(torch.from_numpy(trust))


def _repeats(dft: Spectra, *modelled: Spectra) -> Array:
    """How often an epoch shows each row."""
    if not modelled:
        return np.ones(len(dft), np.int64)
    sizes = np.concatenate([part.molecules.skeletons.sizes for part in modelled])
    labelled = np.bitwise_or.reduce(np.concatenate([part.molecules["groups"] for part in modelled]))
    of_dft = np.clip(round(_DFT_SHARE * (len(sizes) / len(dft) + 1)), 1, _MAX_REPEATS)
    return np.append(
        of_dft * np.where(dft.molecules["groups"] & ~labelled, _UNLABELLED_GROUP_REPEATS, 1),
        ((_SMALL_ATOMS / sizes) ** 3).round().clip(1, _MAX_REPEATS).astype(np.int64),
    )
