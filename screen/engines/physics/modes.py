"""From force constants and dipole derivatives to normal modes, with gradients for training."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from screen.engines.physics.species import TensorBlock

# N_A e² / (12 ε₀ c² amu), in km/mol.
_INTENSITY_PER_SQUARED_CHARGE = 974.9
# Lifts translations and rotations above every vibration, where they are easy to drop.
_RIGID_FORCE = 9.0
# Three lie in the plane, and three out of it.
_N_RIGID = 3
# Eigenvalues closer than about the root of this count as equal.
_LEAST_SQUARED_GAP = 1e-6


class BlockModes(NamedTuple):
    eigenvalues: Tensor  # modes, ascending, in mdyn/(Å amu)
    intensities: Tensor  # modes, in km/mol
    vectors: Tensor  # modes × mass-weighted displacements


def solve_modes(block: TensorBlock, forces: Tensor, dipole_derivatives: Tensor) -> BlockModes:
    """From coordinates × coordinates, and mass-weighted displacements × dipole components."""
    hessian = block.wilson.T @ forces @ block.wilson + _RIGID_FORCE * block.rigid_projector
    values, vectors = StableEigh.apply(hessian)
    intensities = _INTENSITY_PER_SQUARED_CHARGE * (vectors.T @ dipole_derivatives).square().sum(1)
    return BlockModes(values[:-_N_RIGID], intensities[:-_N_RIGID], vectors.T[:-_N_RIGID])


class StableEigh(torch.autograd.Function):
    """Symmetric molecules have equal eigenvalues, where the exact gradient divides by zero."""

    @staticmethod
    def forward(context: Any, matrix: Tensor) -> tuple[Tensor, Tensor]:
        values, vectors = torch.linalg.eigh(matrix)
        context.save_for_backward(values, vectors)
        return values, vectors

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Tensor:
        by_value, by_vector = gradients
        values, vectors = context.saved_tensors
        gaps = values - values[:, None]
        inner = (vectors.T @ by_vector) * gaps / (gaps * gaps + _LEAST_SQUARED_GAP)
        inner.diagonal().copy_(by_value)
        return vectors @ ((inner + inner.T) / 2) @ vectors.T
