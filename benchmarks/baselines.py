"""What pahscreen is compared with: RDKit and the paper's two networks in plain PyTorch."""

import time
from collections import Counter
from itertools import pairwise

import numpy as np
import torch
from rdkit import Chem
from rdkit.Chem import rdFingerprintGenerator
from torch import Tensor, nn

from schemas.limits import CHARGES

N_FRAGMENTS = 42_535
_WIDTHS = (1500, 1000, 800, 600)
_BAND_BINS = (147, 153)
_EMBEDDING = 16
_MORGAN = rdFingerprintGenerator.GetMorganGenerator(radius=11)


class PaperNetwork(nn.Module):
    """One band's network. Its weights are random, which makes no difference to its speed."""

    def __init__(self, n_bins: int) -> None:
        super().__init__()
        self.fragments = nn.Parameter(torch.empty(N_FRAGMENTS, _WIDTHS[0]).uniform_(-0.005, 0.005))
        self.charge = nn.Sequential(
            nn.Embedding(len(CHARGES), _EMBEDDING), nn.Linear(_EMBEDDING, _WIDTHS[0])
        )
        layers = [(nn.ReLU(), nn.Linear(*shape)) for shape in pairwise([*_WIDTHS, n_bins])]
        self.dense = nn.Sequential(*(layer for pair in layers for layer in pair))

    def forward(self, first_layer: Tensor, charge_index: Tensor) -> Tensor:
        values = self.dense(first_layer + self.charge(charge_index)).abs()
        return values / values.sum(dim=-1, keepdim=True)


def paper_networks() -> list[PaperNetwork]:
    return [PaperNetwork(n_bins) for n_bins in _BAND_BINS]


class Baseline:
    """Its vocabulary is the commonest fragments of the molecules that it is given first."""

    def __init__(self, smiles: list[str]) -> None:
        counts = Counter(key for text in smiles for key in _fragments(Chem.MolFromSmiles(text)))
        self._column_of = {
            key: column for column, (key, _) in enumerate(counts.most_common(N_FRAGMENTS))
        }
        self._networks = paper_networks()

    @torch.inference_mode()
    def batched(self, smiles: list[str]) -> dict[str, float]:
        """Seconds for each stage, with a sparse first layer that the four charges share."""
        marks = [time.perf_counter()]
        molecules = [Chem.MolFromSmiles(text) for text in smiles]
        marks.append(time.perf_counter())
        rows = list(map(self._known_fragments, molecules))
        marks.append(time.perf_counter())
        for molecule in molecules:
            np.linalg.eigvalsh(Chem.GetDistanceMatrix(molecule))
        marks.append(time.perf_counter())
        columns = torch.tensor([column for row in rows for column in row])
        counts = torch.tensor(
            [count for row in rows for count in row.values()], dtype=torch.float32
        )
        starts = torch.tensor([0, *map(len, rows[:-1])]).cumsum(0)
        for network in self._networks:
            summed = nn.functional.embedding_bag(
                columns, network.fragments, starts, mode="sum", per_sample_weights=counts
            )
            network(summed[:, None], torch.arange(len(CHARGES)))
        marks.append(time.perf_counter())
        return dict(
            zip(
                ("parse", "fingerprint", "Perron root", "networks"),
                np.diff(marks).tolist(),
                strict=True,
            )
        )

    @torch.inference_mode()
    def dense(
        self, smiles: list[str], n_charges: int = len(CHARGES), perron_root: bool = True
    ) -> None:
        """The paper's way: all the rows of these molecules are one dense batch."""
        inputs = torch.zeros(len(smiles), N_FRAGMENTS)
        for row, text in zip(inputs, smiles, strict=True):
            molecule = Chem.MolFromSmiles(text)
            known = self._known_fragments(molecule)
            row[list(known)] = torch.tensor(list(known.values()), dtype=torch.float32)
            if perron_root:
                np.linalg.eigvalsh(Chem.GetDistanceMatrix(molecule))
        inputs = inputs.repeat_interleave(n_charges, dim=0)
        for network in self._networks:
            network(inputs @ network.fragments, torch.arange(len(inputs)) % n_charges)

    def _known_fragments(self, molecule: Chem.Mol) -> dict[int, int]:
        return {
            self._column_of[key]: n
            for key, n in _fragments(molecule).items()
            if key in self._column_of
        }


def _fragments(molecule: Chem.Mol) -> dict[int, int]:
    return _MORGAN.GetSparseCountFingerprint(molecule).GetNonzeroElements()
