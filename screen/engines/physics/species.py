"""A molecule in one charge, as the tensors that the vibrational network reads."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from screen.engines.physics.coordinates import (
    Block,
    in_plane_block,
    out_of_plane_block,
    rising_atoms,
)
from screen.engines.physics.electrons import PiSystem
from screen.engines.physics.framework import build_framework
from screen.structures.skeletons import Skeletons
from screen.support.arrays import Array

# Closed-shell neutrals, closed-shell ions and open shells each learn their own response.
N_SHELL_KINDS = 3
_CLOSED_NEUTRAL, _CLOSED_ION, _OPEN_SHELL = range(N_SHELL_KINDS)


def _floats(values: Array) -> Tensor:
    return torch.from_numpy(np.ascontiguousarray(values, np.float32))


def _vectors(values: Array) -> Tensor:
    return _floats(np.column_stack([values.real, values.imag]))


class Body:
    """The part that a molecule's charges share."""

    def __init__(self, skeleton: Skeletons) -> None:
        self.frame = frame = build_framework(skeleton)
        self.pi_system = PiSystem(frame)
        self.positions = _vectors(frame.positions)
        self.bond_axes = _vectors(frame.bond_axes)
        self.inverse_root_mass = _floats(frame.masses**-0.5)
        self.repulsion = _floats(self.pi_system.repulsion)
        self.bonds, self.angle_arms = map(torch.from_numpy, (frame.bonds, frame.angle_arms))
        self.is_to_hydrogen = _floats(np.arange(len(frame.bonds)) >= frame.n_heavy_bonds)
        self.angle_traits = _floats(frame.angle_traits)
        self.rising_atoms = torch.from_numpy(rising_atoms(frame))
        blocks = (in_plane_block(frame), out_of_plane_block(frame))
        self.in_plane, self.out_of_plane = (TensorBlock(block) for block in blocks)


class TensorBlock:
    def __init__(self, block: Block) -> None:
        self.kinds = torch.from_numpy(block.kinds)
        self.pairs = torch.from_numpy(block.pairs)
        self.wilson = _floats(block.wilson)
        self._rigid = _floats(block.rigid)

    @cached_property
    def rigid_projector(self) -> Tensor:
        return self._rigid.T @ self._rigid


@dataclass(frozen=True)
class Species:
    body: Body
    charge: int
    shell_kind: int
    gap: float
    atom_inputs: Tensor  # atoms × (traits, then states)
    bond_inputs: Tensor  # bonds × (traits, then states)
    pi_charges: Tensor  # atoms
    bond_orders: Tensor  # bonds
    response: Tensor  # as in `Electrons`

    @classmethod
    def of(cls, body: Body, charge: int, n_unpaired: int) -> "Species":
        frame = body.frame
        electrons = body.pi_system.solve(charge, n_unpaired)

        def padded(values: Array, like: Array) -> Array:
            """Hydrogens, and bonds to them, have no π electrons."""
            whole = np.zeros((len(like), *values.shape[1:]), np.float32)
            whole[: len(values)] = values
            return whole

        closed_kind = _CLOSED_ION if charge else _CLOSED_NEUTRAL
        atom_states = padded(electrons.atom_states, frame.masses)
        bond_states = padded(electrons.bond_states, frame.bonds)
        return cls(
            body=body,
            charge=charge,
            shell_kind=_OPEN_SHELL if n_unpaired else closed_kind,
            gap=electrons.gap,
            atom_inputs=_floats(np.hstack([frame.atom_traits, atom_states])),
            bond_inputs=_floats(np.hstack([frame.bond_traits, bond_states])),
            pi_charges=_floats(padded(electrons.charges, frame.masses)),
            bond_orders=_floats(padded(electrons.bond_orders, frame.bonds)),
            response=_floats(electrons.response),
        )
