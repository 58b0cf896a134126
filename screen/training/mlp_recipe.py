"""From labelled rows to a trained MLP with its card."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch

from schemas.errors import InputError
from schemas.limits import CHARGES
from schemas.model_card import MlpCard, NetworkSettings, TrainingSettings
from screen.features.ecfp import Counts, ecfp_counts
from screen.features.vocabulary import Vocabulary
from screen.models.inputs import Inputs
from screen.models.mlp import MlpEngine
from screen.progress import Report, silent
from screen.references.table import References
from screen.training.labels import Labels, learn_domain
from screen.training.mlp_trainer import Examples, MlpTrainer

# With this many rows in a charge, the network is trusted alone. With fewer, it shares the
# answer with that charge's median spectrum.
_ROWS_FOR_FULL_TRUST = 100
# An epoch repeats the DFT rows until they are about this share of it.
_DFT_SHARE = 0.1
# The first layer must stay small enough to ship, and to stay in the processor's cache.
_MAX_MODELLED_FRAGMENTS = 12_000
_BATCH = 4096


@dataclass(frozen=True)
class MlpRecipe:
    network: NetworkSettings
    training: TrainingSettings
    dft: References
    validation: References | None = None
    modelled: list[Labels] = field(default_factory=list)
    start: MlpEngine | None = None

    def train(self, checkpoint: Path, device: torch.device, report: Report = silent) -> MlpEngine:
        engine, examples = self.prepare()
        validation = None
        if self.validation:
            known = np.isin(self.validation.levels, engine.card.levels)
            validation = _examples(engine, [Labels.of(self.validation.where(known))])
        trainer = MlpTrainer(engine, examples, device)
        engine.card.epochs_trained = trainer.fit(validation, checkpoint, report)
        return engine.to(torch.device("cpu"))

    def prepare(self) -> tuple[MlpEngine, Examples]:
        """The untrained engine, and its training rows."""
        dft = Labels.of(self.dft)
        parts = [dft, *self.modelled]
        vocabulary = self._vocabulary(dft)
        domain = learn_domain(dft, self.modelled)
        for facts in domain.values():
            facts.absolute &= self.network.intensities != "relative"
        levels = self.start.card.levels if self.start else []
        card = MlpCard(
            levels=levels
            + sorted({str(v) for part in parts for v in set(part.levels)} - set(levels)),
            domain=domain,
            data=[source for part in parts for source in part.sources],
            network=self.network,
            training=self.training,
            n_fragments=len(vocabulary),
        )
        torch.manual_seed(self.training.seed)
        engine = MlpEngine.untrained(card, vocabulary)
        if self.start:
            _copy_weights(self.start, engine)
        examples = _examples(engine, parts)
        self._lean_on_medians(engine, examples)
        return engine, examples

    def _vocabulary(self, dft: Labels) -> Vocabulary:
        """A starting model's fragments first, then those of DFT rows and of model-labelled ones."""
        _, distinct = np.unique(dft.molecules.structure_key, return_index=True)
        fingerprints = ecfp_counts(dft.molecules.skeletons.take(distinct), self.network.radius)
        found = [Vocabulary.learn(fingerprints, self.network.min_molecules).identifiers]
        if self.start:
            found.insert(0, self.start.vocabulary.identifiers)
        elif self.modelled:
            found.append(self._commonest_modelled_fragments())
        identifiers = np.concatenate(found)
        if not len(identifiers):
            raise InputError(
                f"{len(distinct)} skeletons are too few to train on: "
                f"no fragment occurs in {self.network.min_molecules} of them"
            )
        return Vocabulary(identifiers[np.sort(np.unique(identifiers, return_index=True)[1])])

    def _commonest_modelled_fragments(self) -> np.ndarray:
        stride = -(-sum(map(len, self.modelled)) // (8 * _BATCH))
        subsets = (
            part.molecules.skeletons.take(np.arange(0, len(part), stride)) for part in self.modelled
        )
        counts: list[Counts] = [ecfp_counts(subset, self.network.radius) for subset in subsets]
        identifiers, n_molecules = np.unique(
            np.concatenate([c.features for c in counts]), return_counts=True
        )
        order = np.argsort(-n_molecules, kind="stable")[:_MAX_MODELLED_FRAGMENTS]
        return identifiers[order[n_molecules[order] >= self.network.min_molecules]]

    def _lean_on_medians(self, engine: MlpEngine, examples: Examples) -> None:
        medians = self.dft.median_shares()
        n_rows = np.array([(examples.charges == charge).sum() for charge in CHARGES])
        rare = medians.any(axis=1) & self.network.median_for_rare_charges
        trust = np.where(rare, (n_rows / _ROWS_FOR_FULL_TRUST).clip(max=1), 1)
        engine.network.median_shares.copy_(torch.from_numpy(medians))
        engine.network.trust.copy_(torch.from_numpy(trust))


def _examples(engine: MlpEngine, parts: list[Labels]) -> Examples:
    """The first part is from DFT."""
    inputs = [
        engine.inputs(part.molecules.between(first, first + _BATCH))
        for part in parts
        for first in range(0, len(part), _BATCH)
    ]
    names, level_of_row = np.unique(
        np.concatenate([part.levels for part in parts]), return_inverse=True
    )
    repeats = np.ones(len(level_of_row), np.int64)
    repeats[: len(parts[0])] = max(1, round(_DFT_SHARE * len(repeats) / max(len(parts[0]), 1)))
    return Examples(
        Inputs.join(inputs),
        np.concatenate([part.charges for part in parts]),
        np.array([engine.card.levels.index(name) for name in names])[level_of_row],
        np.concatenate([part.shares for part in parts]),
        np.concatenate([part.totals for part in parts]),
        repeats,
    )


def _copy_weights(source: MlpEngine, target: MlpEngine) -> None:
    """New fragments and levels come last, and start with no effect."""
    weights = target.network.state_dict()
    for name, value in source.network.state_dict().items():
        weights[name].zero_()[: len(value)] = value
