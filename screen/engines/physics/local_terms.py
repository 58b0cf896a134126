"""Message passing over atoms and bonds, which corrects the vibrational model's local terms."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, silu

from screen.engines.physics.body import Body
from screen.engines.physics.electrons import N_ATOM_STATES, N_BOND_STATES, Electrons
from screen.engines.physics.traits import (
    N_ANGLE_TRAITS,
    N_ATOM_TRAITS,
    N_BOND_TRAITS,
    N_GROUP_TRAITS,
)

# A coordinate's description: a correction to its force constant, then a vector for its couplings.
COUPLING_WIDTH = 8
_DESCRIPTION = 1 + COUPLING_WIDTH


class BondEndTerms(NamedTuple):
    """Each is bonds × 2 ends × charges.

    All but the first are what a stretch of that bond brings about.
    """

    static_charge: Tensor  # moved to this end
    charge_flux: Tensor  # along the bond
    site_shift: Tensor  # of this end's π energy
    beta_change: Tensor  # of the bond's resonance integral
    softening: Tensor  # how strongly the π electrons' answer weakens the bond


class AngleArmTerms(NamedTuple):
    """Each is angles × 2 arms × charges: what a bend, or the other arm's stretch, does."""

    bend_flux: Tensor  # charge that flows along it
    bend_tip_shift: Tensor  # of the π energy at its far end
    stretch_flux: Tensor
    stretch_tip_shift: Tensor
    bend_centre_shift: Tensor  # of the π energy at the angle's centre
    bend_beta_change: Tensor


class LocalTerms(NamedTuple):
    """A batch's corrections. All are of order one, and start at zero."""

    in_plane: Tensor  # (bonds, then angles) × charges × description
    out_of_plane: Tensor  # (nodes, then bonds) × charges × description
    rise_flux: Tensor  # nodes × charges
    bond_ends: BondEndTerms
    angle_arms: AngleArmTerms


def _at_zero(n_inputs: int, n_outputs: int) -> nn.Linear:
    layer = nn.Linear(n_inputs, n_outputs)
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


class LocalNetwork(nn.Module):
    """Model files store the layers by these names. A wing is an arm as one angle sees it."""

    def __init__(self, n_levels: int, width: int, rounds: int) -> None:
        super().__init__()
        self.levels = nn.Parameter(torch.zeros(n_levels, width))
        self.atom = nn.Linear(N_ATOM_TRAITS + N_ATOM_STATES, width)
        self.group = nn.Linear(N_GROUP_TRAITS, width, False)
        self.bond = nn.Linear(N_BOND_TRAITS + N_BOND_STATES, width * (rounds + 1))
        self.ends = nn.ModuleList(nn.Linear(width, 2 * width, False) for _ in range(rounds + 1))
        self.updates = nn.ModuleList(nn.Linear(2 * width, width) for _ in range(rounds))
        self.angle_arms = nn.Linear(width, 2 * width, False)
        self.angle = nn.Linear(N_ANGLE_TRAITS, width)
        self.arm_head = _at_zero(width, 2 * _DESCRIPTION + len(BondEndTerms._fields))
        self.wing_head = _at_zero(width, _DESCRIPTION + len(AngleArmTerms._fields))
        self.atom_head = _at_zero(width, _DESCRIPTION + 1)

    def forward(self, body: Body, electrons: Electrons, levels: Tensor) -> LocalTerms:
        """`levels` has each molecule's level of theory."""
        context = self.group(body.group_traits) + self.levels.index_select(
            0, levels[body.node_molecule]
        )
        atoms = self.atom(_joined(body.atom_traits, electrons.atom_states)).add_(context[:, None])
        bond_inputs = _joined(body.bond_traits, electrons.bond_states)
        width = atoms.shape[-1]
        bond_layers = zip(self.bond.weight.split(width), self.bond.bias.split(width), strict=True)
        for index, bond_layer in enumerate(bond_layers):
            arms = _from_both_ends(self.ends[index], atoms, body.bonds)
            arms = silu(arms.add_(linear(bond_inputs, *bond_layer)[:, None]), inplace=True)
            if index < len(self.updates):
                gathered = torch.zeros_like(atoms).index_add_(
                    0, body.bonds.flatten(), arms.flatten(0, 1)
                )
                atoms = atoms + silu(self.updates[index](torch.cat([atoms, gathered], dim=2)))
        wings = _from_both_ends(self.angle_arms, arms.flatten(0, 1), body.angle_arms)
        wings = self.wing_head(
            silu(wings.add_(self.angle(body.angle_traits)[:, None, None]), inplace=True)
        )
        arms = self.arm_head(arms)
        atoms = self.atom_head(silu(atoms))

        stretches, twists = _sum_of_ends(arms[..., : 2 * _DESCRIPTION]).chunk(2, dim=2)
        return LocalTerms(
            in_plane=torch.cat([stretches, _sum_of_ends(wings[..., :_DESCRIPTION])]),
            out_of_plane=torch.cat([atoms[..., :_DESCRIPTION], twists]),
            rise_flux=atoms[..., _DESCRIPTION],
            bond_ends=BondEndTerms(*arms[..., 2 * _DESCRIPTION :].unbind(3)),
            angle_arms=AngleArmTerms(*wings[..., _DESCRIPTION:].unbind(3)),
        )


def _joined(traits: Tensor, states: Tensor) -> Tensor:
    return torch.cat([traits[:, None].expand(-1, states.shape[1], -1), states], dim=2)


def _from_both_ends(layer: Any, items: Tensor, ends: Tensor) -> Tensor:
    """For each of two `ends`: half of the layer on its own item, plus half on the other end's."""
    as_own, as_other = (linear(items, weight) for weight in layer.weight.chunk(2))
    own = as_own.index_select(0, ends.flatten())
    return own.add_(as_other.index_select(0, ends.flip(1).flatten())).unflatten(0, (-1, 2))


def _sum_of_ends(values: Tensor) -> Tensor:
    first, second = values.unbind(1)
    return first + second
