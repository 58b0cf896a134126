"""The MLP's training loop."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity

from schemas.grid import BANDS
from schemas.model_card import TrainingSettings
from screen.engines.expected_error import degeneracy_in
from screen.engines.mlp.engine import MlpEngine
from screen.engines.mlp.inputs import Inputs
from screen.engines.mlp.network import Batch, Output
from screen.spectra.distance import emd
from screen.spectra.spectra import Spectra
from screen.support.arrays import Array
from screen.support.progress import Report, silent
from screen.training.checkpoint import Checkpoint, signature
from screen.training.optimiser import Adam, one_cycle

# What a factor of e in a band's total costs, in cm⁻¹ of EMD.
TOTAL_WEIGHT = 8.0
_DEGENERACY_WEIGHT = 10.0
_VALIDATION_BATCH = 1024
_FINGERPRINT_BATCH = 4096


class TrainingSet:
    """`Spectra` that have one molecule a row, joined into the network's inputs and targets."""

    def __init__(self, engine: MlpEngine, parts: list[Spectra]) -> None:
        batches = (
            part.molecules.between(first, first + _FINGERPRINT_BATCH)
            for part in parts
            for first in range(0, len(part), _FINGERPRINT_BATCH)
        )
        self.inputs = Inputs.join(list(map(engine.inputs, batches)))
        self.charges = np.concatenate([part.charge for part in parts])
        self.shares = np.concatenate([part.shares for part in parts])
        # Targets that are not known are NaN.
        self.totals = np.concatenate([part.known_totals for part in parts])
        self.degeneracy = np.concatenate(
            [
                np.full(len(part), np.nan) if part.signs is None else degeneracy_in(part.signs)
                for part in parts
            ]
        )
        levels = np.concatenate([part.level.astype(str) for part in parts])
        names, name_of_row = np.unique(levels, return_inverse=True)
        self.level_index = np.array([engine.card.levels.index(name) for name in names])[name_of_row]

    def __len__(self) -> int:
        return len(self.charges)

    def batch(self, rows: Array) -> Batch:
        return self.inputs.take(rows).batch(
            np.arange(len(rows)), self.charges[rows], self.level_index[rows]
        )


class MlpTrainer:
    def __init__(
        self,
        engine: MlpEngine,
        examples: TrainingSet,
        repeats: Array,
        settings: TrainingSettings,
        device: torch.device,
    ) -> None:
        """An epoch shows each row as often as `repeats` says."""
        self._repeats = repeats
        self._network = engine.network.to(device)
        self._card = engine.card
        self._examples = examples
        self._device = device
        self._settings = settings
        self._adam = Adam(self._network.named_parameters())

    def fit(
        self, validation: TrainingSet | None, checkpoint_path: Path, report: Report = silent
    ) -> int:
        """Train, keep the weights that validate best, and return the number of epochs run."""
        settings = self._settings
        weights = self._network.state_dict()
        best = {name: value.clone() for name, value in weights.items()} if validation else {}
        tensors = weights | self._adam.tensors | {f"best.{name}": v for name, v in best.items()}
        run = signature(self._card, settings, self._examples.shares, self._examples.inputs.overall)
        checkpoint = Checkpoint(checkpoint_path, run)
        state = checkpoint.restore(tensors) or {"epoch": 0, "best_epoch": 0, "best_loss": np.inf}
        patience = (settings.patience if validation else None) or settings.epochs
        while state["epoch"] < min(settings.epochs, state["best_epoch"] + patience):
            report("MLP epochs", state["epoch"], settings.epochs)
            self.run_epoch(state["epoch"])
            state["epoch"] += 1
            if validation and (loss := self._validate(validation)) < state["best_loss"]:
                state |= {"best_epoch": state["epoch"], "best_loss": loss}
                for name, value in weights.items():
                    best[name].copy_(value)
            if checkpoint.due or state["epoch"] == settings.epochs:
                checkpoint.save(tensors, state)
        report("MLP epochs", state["epoch"], state["epoch"])
        if validation:
            self._network.load_state_dict(best)
        return state["epoch"]

    def run_epoch(self, epoch: int) -> None:
        settings = self._settings
        # Seeding by epoch makes a resumed run equal to an undisturbed one.
        random = np.random.default_rng([settings.seed, epoch])
        order = random.permutation(np.repeat(np.arange(len(self._examples)), self._repeats))
        for first in range(0, len(order), settings.batch_size):
            progress = (epoch + first / len(order)) / settings.epochs
            rate = settings.learning_rate * (one_cycle(progress) if settings.one_cycle else 1)
            self._step(order[first : first + settings.batch_size], rate, random)

    def _step(self, rows: Array, learning_rate: float, random: np.random.Generator) -> None:
        batch = self._examples.batch(rows)
        if dropout := self._settings.fragment_dropout:
            kept = random.random(len(batch.counts), np.float32) >= dropout
            batch.counts.mul_(torch.from_numpy(kept)).div_(1 - dropout)
        # Only the first layer's rows for this batch's fragments take part, and only they move.
        present = np.zeros(len(self._network.fragments), bool)
        present[batch.columns.numpy()] = True
        batch = batch._replace(columns=torch.from_numpy(present.cumsum() - 1)[batch.columns])
        used = torch.from_numpy(np.flatnonzero(present)).to(self._device)
        fragments = self._network.fragments.detach().index_select(0, used).requires_grad_()
        predicted = self._network(batch.to(self._device), fragments)
        self._losses(predicted, self._examples, rows).mean().backward()
        self._adam.step_with_rows(learning_rate, self._network.fragments, used, fragments)

    @torch.no_grad()
    def _validate(self, examples: TrainingSet) -> float:
        total = 0.0
        for rows in np.array_split(
            np.arange(len(examples)), -(-len(examples) // _VALIDATION_BATCH)
        ):
            predicted = self._network(examples.batch(rows).to(self._device))
            total += float(self._losses(predicted, examples, rows).sum())
        return total / len(examples)

    def _losses(self, predicted: Output, examples: TrainingSet, rows: Array) -> Tensor:
        targets = (examples.shares, examples.totals, examples.degeneracy)
        true = Output(*(torch.from_numpy(values[rows]).to(predicted.shares) for values in targets))
        missed = (
            predicted.degeneracy - true.degeneracy.nan_to_num()
        ).abs() * true.degeneracy.isfinite()
        overlaps = cosine_similarity(predicted.shares[:, BANDS[0]], true.shares[:, BANDS[0]])
        return (
            _spectrum_losses(*predicted[:2], *true[:2], self._card.network.intensities)
            + _DEGENERACY_WEIGHT * missed
            + self._settings.cosine_weight * (1 - overlaps)
        )


def _spectrum_losses(
    shares: Tensor, totals: Tensor, true_shares: Tensor, true_totals: Tensor, intensities: str
) -> Tensor:
    """Each row's EMD in both bands, in cm⁻¹, with the error of its totals where they are known."""
    known = true_totals > 0
    ratios = torch.where(known, totals / torch.where(known, true_totals, 1), 1)
    losses = shares.new_zeros(len(shares))
    for index, band in enumerate(BANDS):
        true = true_shares[:, band]
        scale = ratios[:, index, None] if intensities == "absolute" else 1
        losses = losses + emd(shares[:, band] * scale, true) * (true.sum(dim=1) > 0)
    if intensities == "totals":
        losses = losses + TOTAL_WEIGHT * ratios.log().abs().sum(dim=1)
    return losses
