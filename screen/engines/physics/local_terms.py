"""Message passing over atoms and bonds, which corrects the vibrational model's local terms."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from screen.engines.physics.electrons import N_ATOM_STATES, N_BOND_STATES
from screen.engines.physics.framework import N_ANGLE_TRAITS, N_ATOM_TRAITS, N_BOND_TRAITS
from screen.engines.physics.species import Species

_WIDTH = 32
_ROUNDS = 2
# A coordinate's description: a correction to its force constant, then a vector for its couplings.
COUPLING_WIDTH = 8
_DESCRIPTION = 1 + COUPLING_WIDTH


class BondEndTerms(NamedTuple):
    """Each is bonds × 2 ends. All but the first are what a stretch of that bond brings about."""

    static_charge: Tensor  # moved to this end
    charge_flux: Tensor  # along the bond
    site_shift: Tensor  # of this end's π energy
    beta_change: Tensor  # of the bond's resonance integral


class AngleArmTerms(NamedTuple):
    """Each is angles × 2 arms: what a bend, or a stretch of the other arm, does to this arm."""

    bend_flux: Tensor  # charge that flows along it
    bend_tip_shift: Tensor  # of the π energy at its far end
    stretch_flux: Tensor
    stretch_tip_shift: Tensor
    bend_centre_shift: Tensor  # of the π energy at the angle's centre
    bend_beta_change: Tensor


class LocalTerms(NamedTuple):
    """One molecule's corrections. All are of order one, and start at zero."""

    stretches: Tensor  # bonds × description
    twists: Tensor  # bonds × description
    bends: Tensor  # angles × description
    rises: Tensor  # atoms × description
    rise_flux: Tensor  # atoms
    bond_ends: BondEndTerms
    angle_arms: AngleArmTerms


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
        # These names are stored in model files. A wing is an arm as one angle sees it.
        self.arm_head = _head(2 * _DESCRIPTION + len(BondEndTerms._fields))
        self.wing_head = _head(_DESCRIPTION + len(AngleArmTerms._fields))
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
        near = bonds.flatten()
        far = bonds.flip(1).flatten()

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
        own_arms = as_own.index_select(0, angle_arms.flatten())
        wings = own_arms + as_other.index_select(0, angle_arms.flip(1).flatten())
        kinds = self.angle(torch.cat([species.body.angle_traits for species in batch]))
        wings = self.wing_head(silu(wings.unflatten(0, (-1, 2)) + kinds[:, None]))
        arms = self.arm_head(arms).unflatten(0, (-1, 2))
        atoms = self.atom_head(silu(atoms))

        stretches, twists = arms[:, :, : 2 * _DESCRIPTION].sum(dim=1).chunk(2, dim=1)
        parts = (
            stretches.split(n_bonds),
            twists.split(n_bonds),
            wings[:, :, :_DESCRIPTION].sum(dim=1).split(n_angles),
            atoms[:, :_DESCRIPTION].split(n_atoms),
            atoms[:, _DESCRIPTION].split(n_atoms),
            [BondEndTerms(*own.unbind(2)) for own in arms[:, :, 2 * _DESCRIPTION :].split(n_bonds)],
            [AngleArmTerms(*own.unbind(2)) for own in wings[:, :, _DESCRIPTION:].split(n_angles)],
        )
        return [LocalTerms(*own) for own in zip(*parts, strict=True)]


def _joined(indices: list[Tensor], sizes: list[int]) -> Tensor:
    offsets = torch.tensor([0, *sizes[:-1]]).cumsum(0).tolist()
    return torch.cat([own + offset for own, offset in zip(indices, offsets, strict=True)])
