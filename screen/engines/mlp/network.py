"""The charge-aware MLP. It needs only NumPy and torch, so that it runs on a bare GPU machine."""

from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor, nn

from schemas.grid import BANDS, N_BINS, TYPICAL_INTENSITY
from schemas.limits import CHARGES

if TYPE_CHECKING:
    from schemas.model_card import NetworkSettings

CHARGE_EMBEDDING_WIDTH = 16
_MAX_LOGIT = 40.0
_HAS_ONEDNN = torch.backends.mkldnn.is_available()


class Batch(NamedTuple):
    """Molecules, and the rows that are asked of them: a molecule in a charge, at a level."""

    starts: Tensor
    columns: Tensor
    counts: Tensor
    overall: Tensor
    n_atoms_and_hydrogens: Tensor
    molecule_of_row: Tensor
    charge_index: Tensor
    level_index: Tensor

    def to(self, device: torch.device) -> "Batch":
        if device.type == "cpu":
            return self
        return Batch(*(part.pin_memory().to(device, non_blocking=True) for part in self))


class Output(NamedTuple):
    shares: Tensor
    totals: Tensor
    degeneracy: Tensor


class Network(nn.Module):
    """A sparse first layer, computed once a molecule, then dense layers for each row.

    With a network for each band, the two first layers sit side by side in `fragments`.
    """

    median_shares: Tensor
    trust: Tensor

    def __init__(
        self, settings: "NetworkSettings", n_fragments: int, n_overall: int, n_levels: int
    ) -> None:
        super().__init__()
        self.settings = settings
        # The dense layers' precision in `predict`, where it is not float32.
        self.precision: torch.dtype | None = None
        n_totals = int(settings.intensities == "totals")
        self._band_widths = [band.stop - band.start + n_totals for band in BANDS]
        # A single network also estimates how close the frontier orbitals are, for `expected_error`.
        outputs = self._band_widths if settings.network_per_band else [sum(self._band_widths) + 1]
        width = settings.layers[0]
        bound = max(n_fragments, 1) ** -0.5
        self.fragments = nn.Parameter(torch.empty(n_fragments, width * len(outputs)))
        nn.init.uniform_(self.fragments, -bound, bound)
        self.towers = nn.ModuleList(_Tower(settings, n_overall, n_levels, n) for n in outputs)
        # A charge with few training rows leans on its median spectrum, by 1 − trust.
        self.register_buffer("median_shares", torch.zeros(len(CHARGES), N_BINS))
        self.register_buffer("trust", torch.ones(len(CHARGES)))

    def forward(self, batch: Batch, fragments: Tensor | None = None) -> Output:
        """`fragments` can stand in for the first layer, with the batch's columns to match."""
        summed = nn.functional.embedding_bag(
            batch.columns,
            self.fragments if fragments is None else fragments,
            batch.starts,
            mode="sum",
            per_sample_weights=batch.counts,
            include_last_offset=True,
        )
        parts = summed.split(self.settings.layers[0], dim=1)
        outputs = [tower(part, batch) for tower, part in zip(self.towers, parts, strict=True)]
        bands = outputs
        degeneracy = summed.new_zeros(len(outputs[0]), 1)
        if not self.settings.network_per_band:
            *bands, degeneracy = outputs[0].split([*self._band_widths, 1], dim=1)
        shares, factors = zip(*map(self._read_band, bands), strict=True)
        typical = batch.n_atoms_and_hydrogens * summed.new_tensor(TYPICAL_INTENSITY)
        totals = torch.cat(factors, dim=1) * typical[batch.molecule_of_row]
        return Output(torch.cat(shares, dim=1), totals, degeneracy[:, 0])

    def predict(self, batch: Batch) -> Output:
        reduced = torch.autocast(self.trust.device.type, self.precision, self.precision is not None)
        with torch.inference_mode(), reduced:
            shares, totals, degeneracy = self(batch)
            if self.trust.min() < 1:
                trust = self.trust[batch.charge_index, None]
                shares = self.median_shares[batch.charge_index].lerp_(shares, trust)
            return Output(shares, totals, degeneracy.clamp(0, 1))

    @torch.no_grad()
    def start_at_spectrum(self, shares: Tensor, is_trained: bool) -> None:
        """Start each band's network at these shares; a trained one, only in its empty bins.

        Behind an absolute value, Adam's jitter leaves a floor in every bin, which the empty
        stretches of the high band turn into EMD. A bin that starts at zero stays there.
        """
        for tower, band in zip(self.towers, BANDS, strict=True):
            heights = shares[band] / shares[band].max().clamp(min=1e-30)
            weight, bias = (part[: len(heights)] for part in list(tower.parameters())[-2:])
            if not is_trained:
                weight *= heights[:, None].sqrt()
                bias.zero_()
            bias += heights * (bias == 0)

    def _read_band(self, output: Tensor) -> tuple[Tensor, Tensor]:
        """A band's shares, and its total as a multiple of the typical one."""
        if self.settings.output == "abs":
            positive = output.abs()
        else:
            positive = output.clamp(-_MAX_LOGIT, _MAX_LOGIT).exp_()
        values = positive[:, :-1] if self.settings.intensities == "totals" else positive
        sums = values.sum(dim=1, keepdim=True) + 1e-30
        factor = (
            positive[:, -1:] if self.settings.intensities == "totals" else sums / values.shape[1]
        )
        return values * sums.reciprocal(), factor


class _Tower(nn.Module):
    def __init__(
        self, settings: "NetworkSettings", n_overall: int, n_levels: int, n_outputs: int
    ) -> None:
        super().__init__()
        width = settings.layers[0]
        if settings.charge_encoding == "embedding":
            codes = torch.randn(len(CHARGES), CHARGE_EMBEDDING_WIDTH)
        else:
            codes = torch.eye(len(CHARGES)) * (settings.charge_encoding == "one-hot")
        self.charge_codes = nn.Parameter(codes, settings.charge_encoding == "embedding")
        self.charge = nn.Linear(codes.shape[1], width)
        nn.init.normal_(self.charge.weight, std=0.02)
        self.levels = nn.Parameter(torch.zeros(n_levels, width), settings.level_input)
        self.overall = nn.Linear(n_overall, width, bias=False) if settings.global_inputs else None
        layers: list[nn.Module] = []
        for n_in, n_out in pairwise([*settings.layers, n_outputs]):
            layers += [nn.ReLU(inplace=True), nn.Linear(n_in, n_out)]
        self.dense = nn.Sequential(*layers)

    def forward(self, summed: Tensor, batch: Batch) -> Tensor:
        if self.overall is not None:
            summed = summed + self.overall(batch.overall)
        contexts = (self.charge(self.charge_codes)[:, None] + self.levels).flatten(0, 1)
        context_index = batch.charge_index * len(self.levels) + batch.level_index
        hidden = summed.index_select(0, batch.molecule_of_row)
        hidden.add_(contexts.index_select(0, context_index))
        if _HAS_ONEDNN and hidden.is_cpu and _is_plain_inference():
            # On AMD processors, oneDNN multiplies twice as fast as torch's default library.
            return self.dense(hidden.to_mkldnn()).to_dense()
        return self.dense(hidden).float()


def _is_plain_inference() -> bool:
    return torch.is_inference_mode_enabled() and not torch.is_autocast_enabled("cpu")
