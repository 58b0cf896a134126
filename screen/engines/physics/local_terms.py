"""Message passing over atoms and bonds, which corrects the vibrational model's local terms."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from screen.engines.physics.electrons import N_ATOM_STATES, N_BOND_STATES
from screen.engines.physics.framework import N_ANGLE_TRAITS, N_ATOM_TRAITS, N_BOND_TRAITS
from screen.engines.physics.species import Species

_WIDTH, _ROUNDS = 32, 2
# A coordinate's description: a correction to its force constant, then a vector for its couplings.
COUPLING_WIDTH = 8
_DESCRIPTION = 1 + COUPLING_WIDTH


class LocalTerms(NamedTuple):
    """All start at zero.

    `arms` has, for each end of a bond: static charge moved to it, charge flux, site energy
    shift and change of β, all for a stretch of that bond. `wings` has, for each arm of an angle:
    charge flux along it and site energy shift at its end, for a bend and for a stretch of the
    other arm; then the shift at the centre and the change of the arm's β, for a bend.
    """

    stretches: Tensor
    twists: Tensor
    bends: Tensor
    rises: Tensor
    rise_flux: Tensor
    arms: Tensor
    wings: Tensor


def _head(n_outputs: int) -> nn.Linear:
    head = nn.Linear(_WIDTH, n_outputs)
    nn.init.zeros_(head.weight)
    nn.init.zeros_(head.bias)
    return head


class LocalNetwork(nn.Module):
    def __init__(self, n_levels: int) -> None:
        super().__init__()
        self.levels = nn.Parameter(torch.zeros(n_levels, _WIDTH))
        self.atom = nn.Linear(N_ATOM_TRAITS + N_ATOM_STATES, _WIDTH)
        self.bond = nn.Linear(N_BOND_TRAITS + N_BOND_STATES, _WIDTH * (_ROUNDS + 1))
        self.ends = nn.ModuleList(nn.Linear(_WIDTH, 2 * _WIDTH, False) for _ in range(_ROUNDS + 1))
        self.updates = nn.ModuleList(nn.Linear(2 * _WIDTH, _WIDTH) for _ in range(_ROUNDS))
        self.angle_arms = nn.Linear(_WIDTH, 2 * _WIDTH, False)
        self.angle = nn.Linear(N_ANGLE_TRAITS, _WIDTH)
        self.arm_head, self.wing_head = _head(2 * _DESCRIPTION + 4), _head(_DESCRIPTION + 6)
        self.atom_head = _head(_DESCRIPTION + 1)

    def forward(self, batch: list[Species], levels: list[int]) -> list[LocalTerms]:
        """Small matrices are slow one by one, so the molecules go through as one graph."""
        n_atoms = [len(species.atom_inputs) for species in batch]
        n_bonds = [len(species.bond_inputs) for species in batch]
        n_angles = [len(species.body.angle_arms) for species in batch]
        bonds = _joined([species.body.bonds for species in batch], n_atoms)
        # In the joined graph, arm 2i + e is end e of bond i.
        paired = [
            s.body.angle_arms % n * 2 + s.body.angle_arms // n
            for s, n in zip(batch, n_bonds, strict=True)
        ]
        angle_arms = _joined(paired, [2 * n for n in n_bonds])
        near, far = bonds.flatten(), bonds.flip(1).flatten()

        level_of_atom = torch.tensor(levels).repeat_interleave(torch.tensor(n_atoms))
        atoms = self.atom(torch.cat([s.atom_inputs for s in batch])) + self.levels[level_of_atom]
        bond_parts = self.bond(torch.cat([s.bond_inputs for s in batch])).repeat_interleave(2, 0)
        for index, bond_part in enumerate(bond_parts.split(_WIDTH, dim=1)):
            as_near, as_far = self.ends[index](atoms).chunk(2, dim=1)
            arms = silu(as_near.index_select(0, near) + as_far.index_select(0, far) + bond_part)
            if index < _ROUNDS:
                gathered = torch.zeros_like(atoms).index_add_(0, near, arms)
                atoms = atoms + silu(self.updates[index](torch.cat([atoms, gathered], dim=1)))
        as_own, as_other = self.angle_arms(arms).chunk(2, dim=1)
        wings = as_own.index_select(0, angle_arms.flatten()) + as_other.index_select(
            0, angle_arms.flip(1).flatten()
        )
        kinds = self.angle(torch.cat([species.body.angle_traits for species in batch]))
        wings = self.wing_head(silu(wings.unflatten(0, (-1, 2)) + kinds[:, None]))
        arms, atoms = self.arm_head(arms).unflatten(0, (-1, 2)), self.atom_head(silu(atoms))

        stretches, twists = arms[:, :, : 2 * _DESCRIPTION].sum(dim=1).chunk(2, dim=1)
        parts = (
            stretches.split(n_bonds),
            twists.split(n_bonds),
            wings[:, :, :_DESCRIPTION].sum(dim=1).split(n_angles),
            atoms[:, :_DESCRIPTION].split(n_atoms),
            atoms[:, _DESCRIPTION].split(n_atoms),
            arms[:, :, 2 * _DESCRIPTION :].split(n_bonds),
            wings[:, :, _DESCRIPTION:].split(n_angles),
        )
        return [LocalTerms(*own) for own in zip(*parts, strict=True)]


def _joined(indices: list[Tensor], sizes: list[int]) -> Tensor:
    offsets = torch.tensor([0, *sizes[:-1]]).cumsum(0).tolist()
    return torch.cat([own + offset for own, offset in zip(indices, offsets, strict=True)])
