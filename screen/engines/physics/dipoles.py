"""Dipole derivatives: static charges, and the charge that flows as bonds and angles change.

Units are Å and the elementary charge. A step is what one unit of the network's output adds.
"""

import torch
from torch import Tensor
from torch.nn.functional import pad

from screen.engines.physics.body import Body, TensorBlock
from screen.engines.physics.electrons import Electrons
from screen.engines.physics.local_terms import LocalTerms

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
    body: Body, electrons: Electrons, terms: LocalTerms, by_site: Tensor, by_bond: Tensor
) -> tuple[Tensor, Tensor]:
    """For each block: molecules × charges × mass-weighted displacements × dipole components.

    `by_site` and `by_bond` are nodes or bonds × charges × 2: the dipole that a unit change of π
    energy there makes.
    """
    charges = _static_charges(body, electrons, terms)[..., None]
    in_x_and_y = torch.cat([pad(charges, (0, 1)), pad(charges, (1, 0))])
    of_nodes = _FLUX_STEP * terms.rise_flux[..., None]
    out_flux = pad(of_nodes, (0, 0, 0, 0, 0, len(body.bonds)))
    return (
        _total(body.in_plane, in_x_and_y, _in_plane_flux(body, terms, by_site, by_bond)),
        _total(body.out_of_plane, charges, out_flux.index_select(0, body.out_of_plane.sources)),
    )


def _total(block: TensorBlock, static: Tensor, flux: Tensor) -> Tensor:
    """A pair's spread and shear come last among the displacements, and carry no charge along."""
    n_missing = len(block.inverse_root_masses) - len(static)
    weighted = pad(static, (0, 0, 0, 0, 0, n_missing)) * block.inverse_root_masses[:, None, None]
    flowing = block.by_displacement(block.coordinates.by_place(flux))
    return block.displacements.as_table(flowing + block.displacements.by_place(weighted))


def _static_charges(body: Body, electrons: Electrons, terms: LocalTerms) -> Tensor:
    """Charge only moves along bonds, so the sum stays the molecule's charge."""
    first, second = body.bonds.T
    to_first, to_second = terms.bond_ends.static_charge.unbind(1)
    moved = (
        _STATIC_CHARGE_STEP * (to_second - to_first)
        + _HYDROGEN_CHARGE * body.is_to_hydrogen[:, None]
    )
    return electrons.charges.index_add(0, second, moved).index_add(0, first, -moved)


def _in_plane_flux(body: Body, terms: LocalTerms, by_site: Tensor, by_bond: Tensor) -> Tensor:
    """(Bonds, then angles) × charges × 2: the dipole that a unit change of each makes."""
    ends = terms.bond_ends
    net_flux = ends.charge_flux[:, 0] - ends.charge_flux[:, 1]
    along = _FLUX_STEP * net_flux + _HYDROGEN_FLUX * body.is_to_hydrogen[:, None]
    beta = _BETA_PER_ANGSTROM + _PI_ENERGY_STEP * ends.beta_change.sum(dim=1)
    of_sites = _PI_ENERGY_STEP * (ends.site_shift[..., None] * _at(by_site, body.bonds)).sum(dim=1)
    stretches = along[..., None] * body.bond_axes[:, None] + of_sites + beta[..., None] * by_bond

    # These are angles × 2 arms × charges × 2 components.
    arm_bonds = body.angle_arms // 2
    at_tips = _at(by_site, body.angles[:, 1:])
    arms = terms.angle_arms
    bends = _ANGLE_STEP * (
        arms.bend_flux[..., None] * body.bend_axes[:, :, None]
        + arms.bend_tip_shift[..., None] * at_tips
        + arms.bend_centre_shift[..., None] * _at(by_site, body.angles[:, :1])
        + arms.bend_beta_change[..., None] * _at(by_bond, arm_bonds)
    )
    beside = _ANGLE_STEP * (
        arms.stretch_flux[..., None] * body.wing_axes[:, :, None]
        + arms.stretch_tip_shift[..., None] * at_tips
    )
    stretches = stretches.index_add(0, arm_bonds.flip(1).flatten(), beside.flatten(0, 1))
    return torch.cat([stretches, bends.sum(dim=1)])


def _at(items: Tensor, indices: Tensor) -> Tensor:
    """As `items[indices]`, which is slower, and slower still to differentiate."""
    return items.index_select(0, indices.flatten()).unflatten(0, indices.shape)
