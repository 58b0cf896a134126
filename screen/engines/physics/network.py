"""The vibrational model: force constants and dipole derivatives, and from them every mode.

Units are mdyn, Å, amu and the elementary charge. docs/models.md describes the physics.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from screen.engines.physics.coordinates import N_KINDS, N_PAIR_TYPES
from screen.engines.physics.electrons import GAP_SHIFTS
from screen.engines.physics.local_terms import COUPLING_WIDTH, LocalNetwork, LocalTerms
from screen.engines.physics.species import N_SHELL_KINDS, Species, TensorBlock

_WAVENUMBER_PER_ROOT_FORCE = 1302.8
_INTENSITY_PER_SQUARED_CHARGE = 974.9
# Where training starts, for each kind of coordinate, and how far one unit of correction goes.
# C–H stretches must be right to one part in a thousand.
_FORCE_CONSTANTS = (6.9, 5.08, 0.75, 0.75, 0.5, 1.55, 1.55, 0.22)
_FORCE_STEPS = (0.04, 0.004, 0.1, 0.1, 0.04, 0.05, 0.1, 0.1)
_COUPLING_STEP = (1.0, 0.1, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0)
_STIFFNESS_PER_BOND_ORDER, _PI_SOFTENING, _BETA_PER_ANGSTROM = 5.4, 3.0, 1.6
_HYDROGEN_CHARGE, _HYDROGEN_FLUX = 0.09, -0.22
# Lifts translations and rotations above every vibration, where they are easy to drop.
_RIGID_FORCE = 9.0
_LOWEST_WAVENUMBER = 3.0


class Vibrations(NamedTuple):
    """The 3N − 6 modes, in-plane ones first, and each atom's dipole derivatives.

    `in_plane` is atoms × displacement × dipole component, and `normal` is ∂μz/∂z.
    `instability` is the sum of negative eigenvalues, which training drives to zero.
    """

    wavenumbers: Tensor
    intensities: Tensor
    in_plane: Tensor
    normal: Tensor
    instability: Tensor
    # Modes × mass-weighted displacements.
    in_plane_modes: Tensor
    normal_modes: Tensor


class _StableEigh(torch.autograd.Function):
    """Symmetric molecules have equal eigenvalues, where the exact gradient divides by zero."""

    @staticmethod
    def forward(context: Any, matrix: Tensor) -> tuple[Tensor, Tensor]:
        values, vectors = torch.linalg.eigh(matrix)
        context.save_for_backward(values, vectors)
        return values, vectors

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Tensor:
        values, vectors = context.saved_tensors
        gaps = values - values[:, None]
        inner = (vectors.T @ gradients[1]) * gaps / (gaps * gaps + 1e-6)
        inner.diagonal().copy_(gradients[0])
        return vectors @ ((inner + inner.T) / 2) @ vectors.T


class VibrationalNetwork(nn.Module):
    def __init__(self, n_levels: int) -> None:
        super().__init__()
        self.local = LocalNetwork(n_levels)
        self.force_corrections = nn.Parameter(torch.zeros(N_KINDS))
        # For each type of pair: a constant, then weights for what each coordinate's vector adds.
        self.couplings = nn.Parameter(torch.randn(N_PAIR_TYPES, 1 + 2 * COUPLING_WIDTH) * 0.1)
        self.couplings.data[:, 0] = 0
        # For the dipole and for the force field: the logarithm of each response's weight.
        mix = torch.tensor([0.25, 0.5, 0.3]).log().expand(N_SHELL_KINDS, 2, len(GAP_SHIFTS))
        self.response_mix = nn.Parameter(mix.clone())
        self.screening = nn.Parameter(torch.tensor([0.5, 0.2]).log().repeat(N_SHELL_KINDS, 1))
        # For each level: frequency scales of low modes in and out of the plane, and of high ones.
        self.level_scales = nn.Parameter(torch.zeros(n_levels, 3))

    def forward(self, batch: list[Species], levels: list[int]) -> list[Vibrations]:
        terms = self.local(batch, levels)
        return [self._vibrations(*each) for each in zip(batch, terms, levels, strict=True)]

    def _vibrations(self, species: Species, terms: LocalTerms, level: int) -> Vibrations:
        body, n_bonds = species.body, species.body.frame.n_heavy_bonds
        pi_dipoles, pi_forces = self._pi_response(species)
        stiffening = _STIFFNESS_PER_BOND_ORDER * (species.bond_orders[:n_bonds] - 0.55)
        in_forces = self._force_matrix(body.in_plane, torch.cat([terms.stretches, terms.bends]))
        in_forces[:n_bonds, :n_bonds] += _PI_SOFTENING * pi_forces + stiffening.diag()
        out_terms = torch.cat([terms.rises[body.rising_atoms], terms.twists[:n_bonds]])
        out_forces = self._force_matrix(body.out_of_plane, out_terms)

        weighted_charges = _static_charges(species, terms) * body.inverse_root_mass
        in_plane = body.in_plane.wilson.T @ _in_plane_flux(species, terms, pi_dipoles)
        in_plane = in_plane.view(-1, 2, 2) + weighted_charges[:, None, None] * torch.eye(2)
        rise_flux = 0.1 * terms.rise_flux[body.rising_atoms]
        normal = rise_flux @ body.out_of_plane.wilson[: len(rise_flux)] + weighted_charges

        in_values, in_intensities, in_modes = _modes(body.in_plane, in_forces, in_plane.view(-1, 2))
        out_values, out_intensities, out_modes = _modes(
            body.out_of_plane, out_forces, normal[:, None]
        )
        values, n_hydrogen = torch.cat([in_values, out_values]), len(body.bonds) - n_bonds
        counts = torch.tensor([len(in_values) - n_hydrogen, n_hydrogen, len(out_values)])
        scales = (0.01 * self.level_scales[level]).exp().repeat_interleave(counts)
        wavenumbers = _WAVENUMBER_PER_ROOT_FORCE * scales * (values.abs() + 1e-9).sqrt()
        return Vibrations(
            wavenumbers.clamp(min=_LOWEST_WAVENUMBER),
            torch.cat([in_intensities, out_intensities]),
            in_plane / body.inverse_root_mass[:, None, None],
            normal / body.inverse_root_mass,
            (-values).relu().sum(),
            in_modes,
            out_modes,
        )

    def _pi_response(self, species: Species) -> tuple[Tensor, Tensor]:
        """The π dipole that each site's and bond's perturbation makes, and the bonds' response."""
        body, n_sites = species.body, species.body.frame.n_heavy
        weights = self.response_mix[species.shell_kind].exp()
        for_dipoles = torch.tensordot(weights[0], species.response[:, :n_sites], 1)
        for_forces = torch.tensordot(weights[1], species.response[:, n_sites:, n_sites:], 1)
        far, on_site = self.screening[species.shell_kind].exp()
        identity = torch.eye(n_sites)
        dielectric = (
            identity - (far * body.repulsion + on_site * identity) @ for_dipoles[:, :n_sites]
        )
        return -for_dipoles.T @ torch.linalg.solve(dielectric, body.positions[:n_sites]), for_forces

    def _force_matrix(self, block: TensorBlock, descriptions: Tensor) -> Tensor:
        starts, steps, reach = torch.tensor([_FORCE_CONSTANTS, _FORCE_STEPS, _COUPLING_STEP])[
            :, block.kinds
        ]
        corrections = descriptions[:, 0] + 3 * self.force_corrections[block.kinds]
        diagonal = starts * (steps * corrections).exp()
        first, second, pair_types = block.pairs
        weights, vectors = self.couplings.index_select(0, pair_types), descriptions[:, 1:]
        # Two coordinates of one kind have no order, so both get the same weights.
        alike = (block.kinds[first] == block.kinds[second])[:, None]
        own, other = weights[:, 1:].chunk(2, dim=1)
        adjusted = own * vectors.index_select(0, first) + own.where(
            alike, other
        ) * vectors.index_select(0, second)
        couplings = 0.1 * weights[:, 0] + 0.03 * adjusted.sum(dim=1)
        upper = diagonal.new_zeros(len(diagonal), len(diagonal)).index_put_(
            (first, second), couplings
        )
        scale = starts.sqrt() * reach
        return (upper + upper.T) * (scale[:, None] * scale) + diagonal.diag()


def _static_charges(species: Species, terms: LocalTerms) -> Tensor:
    """Charge only moves along bonds, so the sum stays the molecule's charge."""
    bonds, to_hydrogen = species.body.bonds, species.bond_inputs[:, 0]
    moved = 0.03 * (terms.arms[:, 1, 0] - terms.arms[:, 0, 0]) + _HYDROGEN_CHARGE * to_hydrogen
    return species.pi_charges.index_add(0, bonds[:, 1], moved).index_add(0, bonds[:, 0], -moved)


def _in_plane_flux(species: Species, terms: LocalTerms, pi_dipoles: Tensor) -> Tensor:
    """The dipole that a unit change of each bond and angle makes, by moving charge."""
    body, n_sites, n_bonds = species.body, species.body.frame.n_heavy, len(species.body.bonds)
    by_site = nn.functional.pad(pi_dipoles[:n_sites], (0, 0, 0, len(body.positions) - n_sites))
    by_bond = nn.functional.pad(pi_dipoles[n_sites:], (0, 0, 0, n_bonds - body.frame.n_heavy_bonds))
    axes, at_ends = body.bond_axes, by_site[body.bonds]
    _, flux, shift, beta = terms.arms.unbind(dim=2)
    along = 0.1 * (flux[:, 0] - flux[:, 1]) + _HYDROGEN_FLUX * species.bond_inputs[:, 0]
    stretches = (
        along[:, None] * axes
        + 0.2 * (shift[:, :, None] * at_ends).sum(dim=1)
        + (_BETA_PER_ANGSTROM + 0.2 * beta.sum(dim=1, keepdim=True)) * by_bond
    )
    arm_bonds, arms = body.angle_arms % n_bonds, body.angle_arms
    arm_axes = torch.cat([axes, -axes])[arms]
    at_tips = torch.cat([at_ends[:, 1], at_ends[:, 0]])[arms]
    at_centre = torch.cat([at_ends[:, 0], at_ends[:, 1]])[arms]
    bend_flux, bend_shift, stretch_flux, stretch_shift, centre_shift, bend_beta = (
        0.05 * terms.wings[..., None]
    ).unbind(dim=2)
    bends = (
        bend_flux * arm_axes
        + bend_shift * at_tips
        + centre_shift * at_centre
        + bend_beta * by_bond[arm_bonds]
    )
    beside = stretch_flux * arm_axes + stretch_shift * at_tips
    stretches = stretches.index_add(0, arm_bonds.flip(1).flatten(), beside.flatten(0, 1))
    return torch.cat([stretches, bends.sum(dim=1)])


def _modes(
    block: TensorBlock, forces: Tensor, dipole_derivatives: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    hessian = block.wilson.T @ forces @ block.wilson + _RIGID_FORCE * block.rigid_projector
    values, vectors = _StableEigh.apply(hessian)
    intensities = _INTENSITY_PER_SQUARED_CHARGE * (vectors.T @ dipole_derivatives).square().sum(
        dim=1
    )
    return values[:-3], intensities[:-3], vectors.T[:-3]
