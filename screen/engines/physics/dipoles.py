"""Dipole derivatives: static charges, and the charge that flows as bonds and angles change.

Units are Å and the elementary charge. A step is what one unit of the network's output adds.
"""

import torch
from torch import Tensor
from torch.nn.functional import pad

from screen.engines.physics.local_terms import LocalTerms
from screen.engines.physics.species import Species

# Where training starts: an aromatic hydrogen's σ charge, and what it gains for each Å of stretch.
_HYDROGEN_CHARGE = 0.09
_HYDROGEN_FLUX = -0.22
# How fast a C–C bond's resonance integral fades as it stretches, in |β| for each Å.
_BETA_PER_ANGSTROM = 1.6
_STATIC_CHARGE_STEP = 0.03
_FLUX_STEP = 0.1
_PI_ENERGY_STEP = 0.2
_ANGLE_STEP = 0.05


def dipole_derivatives(
    species: Species, terms: LocalTerms, pi_dipoles: Tensor
) -> tuple[Tensor, Tensor]:
    """Divided by √mass: atoms × 2 displacements × 2 components in the plane, and each ∂μz/∂z.

    `pi_dipoles` is (sites, then bonds) × 2: the dipole that a unit change of π energy makes.
    """
    body = species.body
    charges = _static_charges(species, terms) * body.inverse_root_mass
    flux = body.in_plane.wilson.T @ _in_plane_flux(species, terms, pi_dipoles)
    in_plane = flux.view(-1, 2, 2) + charges[:, None, None] * torch.eye(2)
    rise_flux = _FLUX_STEP * terms.rise_flux[body.rising_atoms]
    return in_plane, rise_flux @ body.out_of_plane.wilson[: len(rise_flux)] + charges


def _static_charges(species: Species, terms: LocalTerms) -> Tensor:
    """Charge only moves along bonds, so the sum stays the molecule's charge."""
    first, second = species.body.bonds.T
    to_first, to_second = terms.bond_ends.static_charge.T
    moved = (
        _STATIC_CHARGE_STEP * (to_second - to_first)
        + _HYDROGEN_CHARGE * species.body.is_to_hydrogen
    )
    return species.pi_charges.index_add(0, second, moved).index_add(0, first, -moved)


def _in_plane_flux(species: Species, terms: LocalTerms, pi_dipoles: Tensor) -> Tensor:
    """(Bonds, then angles) × 2: the dipole that a unit change of each makes, by moving charge."""
    body = species.body
    n_sites = body.frame.n_heavy
    n_bonds = len(body.bonds)
    # Hydrogens, and bonds to them, have no π response.
    by_site = pad(pi_dipoles[:n_sites], (0, 0, 0, len(body.positions) - n_sites))
    by_bond = pad(pi_dipoles[n_sites:], (0, 0, 0, n_bonds - body.frame.n_heavy_bonds))
    at_ends = by_site[body.bonds]

    ends = terms.bond_ends
    net_flux = ends.charge_flux[:, 0] - ends.charge_flux[:, 1]
    along = _FLUX_STEP * net_flux + _HYDROGEN_FLUX * body.is_to_hydrogen
    beta = _BETA_PER_ANGSTROM + _PI_ENERGY_STEP * ends.beta_change.sum(dim=1, keepdim=True)
    of_sites = _PI_ENERGY_STEP * (ends.site_shift[:, :, None] * at_ends).sum(dim=1)
    stretches = along[:, None] * body.bond_axes + of_sites + beta * by_bond

    # These are angles × 2 arms × 2 components.
    arm_bonds = body.angle_arms % n_bonds
    arm_axes = torch.cat([body.bond_axes, -body.bond_axes])[body.angle_arms]
    at_tips = torch.cat([at_ends[:, 1], at_ends[:, 0]])[body.angle_arms]
    at_centre = torch.cat([at_ends[:, 0], at_ends[:, 1]])[body.angle_arms]
    arms = terms.angle_arms
    bends = _ANGLE_STEP * (
        arms.bend_flux[..., None] * arm_axes
        + arms.bend_tip_shift[..., None] * at_tips
        + arms.bend_centre_shift[..., None] * at_centre
        + arms.bend_beta_change[..., None] * by_bond[arm_bonds]
    )
    beside = _ANGLE_STEP * (
        arms.stretch_flux[..., None] * arm_axes + arms.stretch_tip_shift[..., None] * at_tips
    )
    stretches = stretches.index_add(0, arm_bonds.flip(1).flatten(), beside.flatten(0, 1))
    return torch.cat([stretches, bends.sum(dim=1)])
