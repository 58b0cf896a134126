"""What a batch of molecules has in every charge, as the tensors that the model reads."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from screen.engines.physics.coordinates import (
    Block,
    Shape,
    bisectors,
    in_plane_block,
    out_of_plane_block,
)
from screen.engines.physics.couplings import PAIR_TYPES_SHAPE
from screen.engines.physics.force_field import FORCE_FIELD
from screen.engines.physics.framework import Framework
from screen.engines.physics.slots import Slots
from screen.engines.physics.traits import traits_of
from screen.support.arrays import Array

CPU = torch.device("cpu")
# Lifts translations, rotations and padding above every vibration, where they are easy to drop.
_RIGID_FORCE = 9.0
_CONSTANTS_OF_KIND = np.array([constants[1:] for constants in FORCE_FIELD.values()])


def as_tensor(values: Array, device: torch.device) -> Tensor:
    """Indices stay whole numbers, and all else becomes float32. A complex number is x and y."""
    if values.dtype.kind == "c":
        values = np.stack([values.real, values.imag], axis=-1)
    dtype = None if values.dtype.kind == "i" else np.float32
    return torch.from_numpy(np.ascontiguousarray(values, dtype)).to(device)


class TensorSlots:
    """`Slots` for tensors. A list is items × charges, and a table molecules × charges × width."""

    def __init__(self, slots: Slots, device: torch.device) -> None:
        self.molecule = as_tensor(slots.molecule, device)
        self.slot = as_tensor(slots.slot, device)
        self.place = as_tensor(slots.place, device)
        self.counts = as_tensor(slots.counts, device)
        self.shape = (len(slots.counts), slots.width)

    def listed(self, table: Tensor) -> Tensor:
        return table.transpose(1, 2).flatten(0, 1).index_select(0, self.place)

    def by_place(self, items: Tensor) -> Tensor:
        """Places × charges, with zeros where there is no item."""
        empty = items.new_zeros(self.shape[0] * self.shape[1], *items.shape[1:])
        return empty.index_copy_(0, self.place, items)

    def as_table(self, by_place: Tensor) -> Tensor:
        return by_place.unflatten(0, self.shape).transpose(1, 2)


class TensorBlock:
    def __init__(self, block: Block, device: torch.device) -> None:
        def tensor(values: Any) -> Tensor:
            return as_tensor(values, device)

        self.coordinates = TensorSlots(block.coordinates, device)
        self.displacements = TensorSlots(block.displacements, device)
        self.kinds = tensor(block.kinds)
        self.sources = tensor(block.sources)
        self.inverse_root_masses = tensor(1 / block.root_masses)
        starts, steps, coupling_factors = _CONSTANTS_OF_KIND[block.kinds].T
        self.starts = tensor(starts)
        self.steps = tensor(steps)

        first, second, types, handedness = block.pairs
        is_used = np.bincount(types, minlength=np.prod(PAIR_TYPES_SHAPE)) > 0
        # A batch has few of all types, so its pairs index a list of those.
        self.used_types = tensor(np.flatnonzero(is_used))
        first_families, second_families, *_ = np.unravel_index(
            np.flatnonzero(is_used), PAIR_TYPES_SHAPE
        )
        self.is_alike = tensor(first_families == second_families).bool()
        self.pair_types = tensor((is_used.cumsum() - 1)[types])
        self.first = tensor(first)
        self.second = tensor(second)
        scales = np.sqrt(starts) * coupling_factors
        self.pair_scales = tensor(scales[first] * scales[second] * handedness)

        self._wilson = tuple(
            map(tensor, (block.wilson.indices, block.wilson.indptr, block.wilson.data))
        )
        self._rigid = tensor(block.rigid)
        self._is_padding = tensor(~block.displacements.is_filled)

    def by_displacement(self, by_coordinate: Tensor) -> Tensor:
        """The transposed B matrix, times a tensor whose first axis is the coordinates' places."""
        columns, starts, values = self._wilson
        flat = embedding_bag(
            columns,
            by_coordinate.flatten(1),
            starts,
            mode="sum",
            per_sample_weights=values,
            include_last_offset=True,
        )
        return flat.unflatten(1, by_coordinate.shape[1:])

    def lift(self) -> Tensor:
        """Molecules × displacements × displacements, to add to the Hessians."""
        lift = (_RIGID_FORCE * self._rigid) @ self._rigid.mT
        lift.diagonal(dim1=1, dim2=2).add_(_RIGID_FORCE * self._is_padding)
        return lift


class Body:
    """Lists are in the order of `frame`. A wing is an arm as one angle sees it."""

    def __init__(self, frame: Framework, shape: Shape, device: torch.device = CPU) -> None:
        def tensor(values: Array) -> Tensor:
            return as_tensor(values, device)

        self.frame = frame
        self.shape = shape
        self.device = device
        self.atom_traits, self.group_traits, self.bond_traits, self.angle_traits = map(
            tensor, traits_of(frame)
        )
        self.node_molecule = tensor(frame.nodes.molecule)
        self.sites = TensorSlots(frame.sites, device)
        self.pi_bonds = TensorSlots(frame.pi_bonds, device)
        self.bonds = tensor(frame.bonds)
        self.angles = tensor(frame.angles)
        self.angle_arms = tensor(frame.angle_arms)
        self.is_to_hydrogen = tensor(frame.bonds[:, 1] >= frame.n_heavy)
        self.site_positions = tensor(frame.sites.padded(shape.positions[: frame.n_heavy]))

        axes = np.sign(shape.along(frame.bonds))
        self.bond_axes = tensor(axes)
        wing_axes = np.column_stack([axes, -axes]).ravel()[frame.angle_arms]
        self.wing_axes = tensor(wing_axes)
        # Bending a straight centre moves charge across its line, and none along it.
        is_straight = frame.is_straight[frame.angles[:, :1]]
        self.bend_axes = tensor(np.where(is_straight, bisectors(frame, shape)[:, None], wing_axes))
        self.in_plane = TensorBlock(in_plane_block(frame, shape), device)
        self.out_of_plane = TensorBlock(out_of_plane_block(frame, shape), device)
