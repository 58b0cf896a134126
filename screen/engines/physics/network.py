"""The vibrational model: force constants and dipole derivatives, and from them every mode.

Units are mdyn, Å, amu and the elementary charge. docs/models.md describes the physics.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from schemas.convention import PAHDB_SCALE_BREAKS
from screen.engines.physics.body import Body, TensorBlock
from screen.engines.physics.couplings import PAIR_TYPES_SHAPE
from screen.engines.physics.dipoles import dipole_derivatives
from screen.engines.physics.electrons import (
    N_OVERALL_STATES,
    N_SHELL_KINDS,
    Electrons,
    with_hydrogens,
)
from screen.engines.physics.force_field import FORCE_FIELD
from screen.engines.physics.local_terms import COUPLING_WIDTH, LocalNetwork, LocalTerms
from screen.engines.physics.modes import in_eigenbasis
from screen.engines.physics.response import GAP_SHIFTS

# √(mdyn / (Å amu)) / (2πc), in cm⁻¹.
WAVENUMBER_PER_ROOT_FORCE = 1302.8
# N_A e² / (12 ε₀ c² amu), in km/mol.
INTENSITY_PER_SQUARED_CHARGE = 974.9
_LOWEST_WAVENUMBER = 3.0
# Three lie in the plane, and three out of it.
N_RIGID = 3
# PAHdb's scale factor changes near here, in scaled cm⁻¹. The width only smooths the gradient.
_SCALE_BREAK = 0.97 * PAHDB_SCALE_BREAKS[0]
_SCALE_BREAK_WIDTH = 20.0

# A bond of this π order has the starting constant, and one of higher order is stiffer.
_REFERENCE_BOND_ORDER = 0.55
_STIFFNESS_PER_BOND_ORDER = 5.4
# Turns the bonds' π response, in 1/|β|, into mdyn/Å.
_PI_SOFTENING = 3.0

# What one unit of each learned parameter adds.
_KIND_CORRECTION_STEP = 3
_COUPLING_STEP = 0.1
_COUPLING_ADJUSTMENT_STEP = 0.03
_LEVEL_SCALE_STEP = 0.01
_TREND_STEP = 0.3
_SOFTENING_STEP = 0.05
# Where training starts: the weight of each of GAP_SHIFTS, and distant and on-site screening.
_STARTING_RESPONSE_MIX = (0.25, 0.5, 0.3)
_STARTING_SCREENING = (0.5, 0.2)
_STARTING_COUPLING_SPREAD = 0.1


class BlockModes(NamedTuple):
    """Tables of molecules × charges. Where `is_mode` is false, the intensity is zero."""

    hessians: Tensor  # mass-weighted displacements, squared
    dipole_derivatives: Tensor  # mass-weighted displacements × components
    eigenvalues: Tensor  # ascending, in mdyn/(Å amu)
    wavenumbers: Tensor
    intensities: Tensor
    is_mode: Tensor


class VibrationalNetwork(nn.Module):
    def __init__(self, n_levels: int, width: int, rounds: int) -> None:
        super().__init__()
        self.local = LocalNetwork(n_levels, width, rounds)
        self.force_corrections = nn.Parameter(torch.zeros(len(FORCE_FIELD)))
        # For each type of pair: a constant, then weights for what each coordinate's vector adds.
        self.couplings = nn.Parameter(
            torch.randn(*PAIR_TYPES_SHAPE, 1 + 2 * COUPLING_WIDTH) * _STARTING_COUPLING_SPREAD
        )
        self.couplings.data[..., 0] = 0
        # For the dipole and for the force field: the logarithm of each response's weight.
        mix = torch.tensor(_STARTING_RESPONSE_MIX).log().expand(N_SHELL_KINDS, 2, len(GAP_SHIFTS))
        self.response_mix = nn.Parameter(mix.clone())
        self.screening = nn.Parameter(
            torch.tensor(_STARTING_SCREENING).log().repeat(N_SHELL_KINDS, 1)
        )
        # What each of the electrons' `overall` states adds to those eight logarithms.
        self.response_trends = nn.Parameter(
            torch.zeros(N_SHELL_KINDS, N_OVERALL_STATES, 2 * len(GAP_SHIFTS) + 2)
        )
        # For each level: frequency scales of the modes in the plane, of hydrogen stretches, and
        # of the modes out of the plane; then a further one for all below the break.
        self.level_scales = nn.Parameter(torch.zeros(n_levels, 4))

    def forward(self, body: Body, electrons: Electrons, levels: Tensor) -> list[BlockModes]:
        """The modes in the plane, then those out of it. `levels` has one for each molecule."""
        terms = self.local(body, electrons, levels)
        dipole_mix, force_mix, screening = self._response_weights(electrons)
        pi_dipoles = _pi_dipoles(body, electrons, dipole_mix, screening)
        in_dipoles, out_dipoles = dipole_derivatives(body, electrons, terms, *pi_dipoles)

        in_forces = self._forces(body.in_plane, terms.in_plane)
        pi_forces = _pi_forces(body, electrons, terms, force_mix)
        n_bonds = pi_forces.shape[-1]
        body.in_plane.coordinates.as_table(in_forces)[:, :, :n_bonds, :n_bonds] += pi_forces
        out_terms = terms.out_of_plane.index_select(0, body.out_of_plane.sources)
        out_forces = self._forces(body.out_of_plane, out_terms)
        return [
            self._modes(body.in_plane, in_forces, in_dipoles, levels, is_in_plane=True),
            self._modes(body.out_of_plane, out_forces, out_dipoles, levels, is_in_plane=False),
        ]

    def frequency_scales(self, wavenumbers: Tensor, levels: Tensor, is_in_plane: bool) -> Tensor:
        """The level's factor for each of molecules × charges × modes."""
        in_plane, stretches, out_of_plane, below_break = self.level_scales[
            levels, None, None
        ].unbind(3)
        is_stretch = wavenumbers > PAHDB_SCALE_BREAKS[1]
        exponents = torch.where(is_stretch, stretches, in_plane if is_in_plane else out_of_plane)
        is_below = ((_SCALE_BREAK - wavenumbers) / _SCALE_BREAK_WIDTH).clamp(-15, 15).sigmoid()
        return (_LEVEL_SCALE_STEP * (exponents + below_break * is_below)).exp()

    def _response_weights(self, electrons: Electrons) -> tuple[Tensor, ...]:
        kinds = electrons.shell_kind
        usual = torch.cat([self.response_mix.flatten(1), self.screening], dim=1)[kinds]
        trends = (electrons.overall[..., None] * self.response_trends[kinds]).sum(dim=2)
        return (usual + _TREND_STEP * trends).exp().split(len(GAP_SHIFTS), dim=2)

    def _forces(self, block: TensorBlock, descriptions: Tensor) -> Tensor:
        """Coordinates' places × charges × coordinates' slots, from each one's description."""
        of_kind = _KIND_CORRECTION_STEP * self.force_corrections.index_select(0, block.kinds)
        corrections = block.steps[:, None] * (descriptions[..., 0] + of_kind[:, None])
        diagonal = block.starts[:, None] * corrections.exp()
        couplings = self._couplings(block, descriptions[..., 1:])

        n_molecules, width = block.coordinates.shape
        n_charges = descriptions.shape[1]
        forces = diagonal.new_zeros(n_molecules * width, n_charges, width)
        places, slots = block.coordinates.place, block.coordinates.slot
        rows = torch.cat([places, places[block.first], places[block.second]])
        columns = torch.cat([slots, slots[block.second], slots[block.first]])
        forces[rows, :, columns] = torch.cat([diagonal, couplings, couplings])
        return forces

    def _couplings(self, block: TensorBlock, vectors: Tensor) -> Tensor:
        """Pairs × charges, from coordinates × charges × COUPLING_WIDTH."""
        weights = self.couplings.flatten(0, 3).index_select(0, block.used_types)
        for_first, for_second = weights[:, 1:].chunk(2, dim=1)
        # Two coordinates of one family have no order, so both get the same weights.
        for_second = for_first.where(block.is_alike[:, None], for_second)
        adjusted = vectors.new_zeros(())
        for own_weights, coordinates in ((for_first, block.first), (for_second, block.second)):
            # One product for every type and coordinate is faster than a small one for each pair.
            products = (own_weights @ vectors.flatten(0, 1).T).view(-1, vectors.shape[1])
            adjusted = adjusted + products.index_select(
                0, block.pair_types * len(vectors) + coordinates
            )
        constants = _COUPLING_STEP * weights[:, 0].index_select(0, block.pair_types)
        return (constants[:, None] + _COUPLING_ADJUSTMENT_STEP * adjusted) * block.pair_scales[
            :, None
        ]

    def _modes(
        self, block: TensorBlock, forces: Tensor, dipoles: Tensor, levels: Tensor, is_in_plane: bool
    ) -> BlockModes:
        half = block.displacements.as_table(block.by_displacement(forces))
        whole = block.by_displacement(half.permute(0, 3, 1, 2).flatten(0, 1))
        hessians = block.displacements.as_table(whole)
        values, along_modes = in_eigenbasis(block.lift()[:, None] + hessians, dipoles)
        ranks = torch.arange(values.shape[2], device=values.device)
        is_mode = ranks < block.displacements.counts[:, None, None] - N_RIGID
        # The small term keeps the root's gradient finite.
        unscaled = WAVENUMBER_PER_ROOT_FORCE * (values.abs() + 1e-9).sqrt()
        wavenumbers = unscaled * self.frequency_scales(unscaled.detach(), levels, is_in_plane)
        return BlockModes(
            hessians=hessians,
            dipole_derivatives=dipoles,
            eigenvalues=values,
            wavenumbers=wavenumbers.clamp(min=_LOWEST_WAVENUMBER),
            intensities=INTENSITY_PER_SQUARED_CHARGE * along_modes.square().sum(dim=3) * is_mode,
            is_mode=is_mode.expand_as(values),
        )


def _pi_dipoles(
    body: Body, electrons: Electrons, mix: Tensor, screening: Tensor
) -> tuple[Tensor, Tensor]:
    """The screened dipoles of nodes and of bonds, each × charges × 2."""
    excitations = electrons.excitations
    weights = excitations.weights(mix)
    distant, on_site = screening[:, :, None, None].unbind(4)
    identity = torch.eye(body.sites.shape[1], device=body.device)
    repulsion = distant * electrons.repulsion + on_site * identity
    dielectric = identity - repulsion @ excitations.among_sites(weights)
    positions = body.site_positions[:, None].expand(*dielectric.shape[:3], -1)
    of_sites, of_bonds = excitations.to_potentials(
        weights, -torch.linalg.solve(dielectric, positions)
    )
    return with_hydrogens(body, body.sites.listed(of_sites)), with_hydrogens(
        body, body.pi_bonds.listed(of_bonds)
    )


def _pi_forces(body: Body, electrons: Electrons, terms: LocalTerms, mix: Tensor) -> Tensor:
    """Molecules × charges × π bonds × π bonds: what the π electrons add to the force constants."""

    def table(of_bonds: Tensor) -> Tensor:
        return body.pi_bonds.as_table(body.pi_bonds.by_place(of_bonds[: body.frame.n_heavy_bonds]))

    response = electrons.excitations.among_bonds(electrons.excitations.weights(mix))
    grips = table((_SOFTENING_STEP * terms.bond_ends.softening.sum(dim=1)).exp())
    stiffening = table(_STIFFNESS_PER_BOND_ORDER * (electrons.bond_orders - _REFERENCE_BOND_ORDER))
    return (
        response * (_PI_SOFTENING * grips[..., None]) * grips[..., None, :]
        + stiffening.diag_embed()
    )
