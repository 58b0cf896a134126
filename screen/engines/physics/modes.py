"""Diagonalising batches of matrices: with gradients for training, and at speed without them."""

from typing import Any

import torch
from torch import Tensor

from screen.engines.physics import eigensolver

# Eigenvalues closer than about the root of this count as equal.
_LEAST_SQUARED_GAP = 1e-6
# Our solver takes as long for one matrix as for sixteen, so LAPACK is faster below this.
_FEWEST_FOR_LANES = 5


def in_eigenbasis(matrices: Tensor, vectors: Tensor) -> tuple[Tensor, Tensor]:
    """Ascending eigenvalues, and the components of the column `vectors` along each eigenvector.

    Both are molecules × charges × rows × columns. Only the lower triangles are read.
    """
    batch = matrices.shape[:2]
    if matrices.requires_grad or not matrices.is_cpu or batch.numel() < _FEWEST_FOR_LANES:
        values, eigenvectors = StableEigh.apply(matrices)
        return values, eigenvectors.mT @ vectors
    arrays = (each.flatten(0, 1).contiguous().numpy() for each in (matrices, vectors))
    values, components = (
        torch.from_numpy(each).unflatten(0, batch) for each in eigensolver.in_eigenbasis(*arrays)
    )
    return values, components


class StableEigh(torch.autograd.Function):
    """Symmetric molecules have equal eigenvalues, where the exact gradient divides by zero."""

    @staticmethod
    def forward(context: Any, matrices: Tensor) -> tuple[Tensor, Tensor]:
        values, vectors = torch.linalg.eigh(matrices)
        context.save_for_backward(values, vectors)
        return values, vectors

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Tensor:
        by_value, by_vector = gradients
        values, vectors = context.saved_tensors
        gaps = values[..., None, :] - values[..., None]
        inner = (vectors.mT @ by_vector) * gaps / (gaps * gaps + _LEAST_SQUARED_GAP)
        inner.diagonal(dim1=-2, dim2=-1).copy_(by_value)
        return vectors @ ((inner + inner.mT) / 2) @ vectors.mT
