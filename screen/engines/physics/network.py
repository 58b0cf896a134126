"""The vibrational model: force constants and dipole derivatives, and from them every mode.

Units are mdyn, Å, amu and the elementary charge. docs/models.md describes the physics.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from screen.engines.physics.coordinates import (
    BOND,
    HYDROGEN_ANGLE,
    HYDROGEN_BOND,
    N_KINDS,
    N_PAIR_TYPES,
    OUTER_ANGLE,
    RING_ANGLE,
    RISE,
    TWIST,
    WAG,
)
from screen.engines.physics.dipoles import dipole_derivatives
from screen.engines.physics.electrons import GAP_SHIFTS
from screen.engines.physics.local_terms import COUPLING_WIDTH, LocalNetwork, LocalTerms
from screen.engines.physics.modes import solve_modes
from screen.engines.physics.species import N_SHELL_KINDS, Species, TensorBlock

# √(mdyn / (Å amu)) / (2πc), in cm⁻¹.
_WAVENUMBER_PER_ROOT_FORCE = 1302.8
_LOWEST_WAVENUMBER = 3.0

# For each kind of coordinate: the force constant at which training starts, how far one unit of
# correction moves its logarithm, and a factor for its couplings. C–H stretches must be right to
# one part in a thousand, so they move little.
_FORCE_FIELD = {
    BOND: (6.9, 0.04, 1.0),
    HYDROGEN_BOND: (5.08, 0.004, 0.1),
    RING_ANGLE: (0.75, 0.1, 1.0),
    OUTER_ANGLE: (0.75, 0.1, 1.0),
    HYDROGEN_ANGLE: (0.5, 0.04, 1.0),
    WAG: (1.55, 0.05, 1.0),
    RISE: (1.55, 0.1, 1.0),
    TWIST: (0.22, 0.1, 1.0),
}
_FORCE_FIELD_BY_KIND = torch.tensor([_FORCE_FIELD[kind] for kind in range(N_KINDS)])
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
# Where training starts: the weight of each of GAP_SHIFTS, and distant and on-site screening.
_STARTING_RESPONSE_MIX = (0.25, 0.5, 0.3)
_STARTING_SCREENING = (0.5, 0.2)
_STARTING_COUPLING_SPREAD = 0.1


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


class VibrationalNetwork(nn.Module):
    def __init__(self, n_levels: int) -> None:
        super().__init__()
        self.local = LocalNetwork(n_levels)
        self.force_corrections = nn.Parameter(torch.zeros(N_KINDS))
        # For each type of pair: a constant, then weights for what each coordinate's vector adds.
        self.couplings = nn.Parameter(
            torch.randn(N_PAIR_TYPES, 1 + 2 * COUPLING_WIDTH) * _STARTING_COUPLING_SPREAD
        )
        self.couplings.data[:, 0] = 0
        # For the dipole and for the force field: the logarithm of each response's weight.
        mix = torch.tensor(_STARTING_RESPONSE_MIX).log().expand(N_SHELL_KINDS, 2, len(GAP_SHIFTS))
        self.response_mix = nn.Parameter(mix.clone())
        self.screening = nn.Parameter(
            torch.tensor(_STARTING_SCREENING).log().repeat(N_SHELL_KINDS, 1)
        )
        # For each level: frequency scales of low modes in the plane, C–H stretches, and the rest.
        self.level_scales = nn.Parameter(torch.zeros(n_levels, 3))

    def forward(self, batch: list[Species], levels: list[int]) -> list[Vibrations]:
        terms = self.local(batch, levels)
        return [self._vibrations(*each) for each in zip(batch, terms, levels, strict=True)]

    def _vibrations(self, species: Species, terms: LocalTerms, level: int) -> Vibrations:
        body = species.body
        n_bonds = body.frame.n_heavy_bonds
        pi_dipoles, pi_forces = self._pi_response(species)
        excess_orders = species.bond_orders[:n_bonds] - _REFERENCE_BOND_ORDER
        stiffening = _STIFFNESS_PER_BOND_ORDER * excess_orders
        in_forces = self._force_matrix(body.in_plane, torch.cat([terms.stretches, terms.bends]))
        in_forces[:n_bonds, :n_bonds] += _PI_SOFTENING * pi_forces + stiffening.diag()
        out_terms = torch.cat([terms.rises[body.rising_atoms], terms.twists[:n_bonds]])
        out_forces = self._force_matrix(body.out_of_plane, out_terms)

        in_dipoles, normal_dipoles = dipole_derivatives(species, terms, pi_dipoles)
        inside = solve_modes(body.in_plane, in_forces, in_dipoles.view(-1, 2))
        outside = solve_modes(body.out_of_plane, out_forces, normal_dipoles[:, None])

        values = torch.cat([inside.eigenvalues, outside.eigenvalues])
        n_hydrogen = len(body.bonds) - n_bonds
        counts = [len(inside.eigenvalues) - n_hydrogen, n_hydrogen, len(outside.eigenvalues)]
        scales = (_LEVEL_SCALE_STEP * self.level_scales[level]).exp()
        scale_of_mode = scales.repeat_interleave(torch.tensor(counts))
        # The small term keeps the root's gradient finite.
        wavenumbers = _WAVENUMBER_PER_ROOT_FORCE * scale_of_mode * (values.abs() + 1e-9).sqrt()
        return Vibrations(
            wavenumbers=wavenumbers.clamp(min=_LOWEST_WAVENUMBER),
            intensities=torch.cat([inside.intensities, outside.intensities]),
            in_plane=in_dipoles / body.inverse_root_mass[:, None, None],
            normal=normal_dipoles / body.inverse_root_mass,
            instability=(-values).relu().sum(),
            in_plane_modes=inside.vectors,
            normal_modes=outside.vectors,
        )

    def _pi_response(self, species: Species) -> tuple[Tensor, Tensor]:
        """The screened dipoles, as (sites, then bonds) × 2, and the response as bonds × bonds."""
        body = species.body
        n_sites = body.frame.n_heavy
        dipole_mix, force_mix = self.response_mix[species.shell_kind].exp()
        for_dipoles = torch.tensordot(dipole_mix, species.response[:, :n_sites], 1)
        for_forces = torch.tensordot(force_mix, species.response[:, n_sites:, n_sites:], 1)
        distant, on_site = self.screening[species.shell_kind].exp()
        identity = torch.eye(n_sites)
        repulsion = distant * body.repulsion + on_site * identity
        dielectric = identity - repulsion @ for_dipoles[:, :n_sites]
        return -for_dipoles.T @ torch.linalg.solve(dielectric, body.positions[:n_sites]), for_forces

    def _force_matrix(self, block: TensorBlock, descriptions: Tensor) -> Tensor:
        """Coordinates × coordinates, from each one's description."""
        starts, steps, coupling_factors = _FORCE_FIELD_BY_KIND[block.kinds].T
        of_kind = _KIND_CORRECTION_STEP * self.force_corrections[block.kinds]
        diagonal = starts * (steps * (descriptions[:, 0] + of_kind)).exp()

        first, second, pair_types = block.pairs
        weights = self.couplings.index_select(0, pair_types)
        for_first, for_second = weights[:, 1:].chunk(2, dim=1)
        # Two coordinates of one kind have no order, so both get the same weights.
        alike = (block.kinds[first] == block.kinds[second])[:, None]
        for_second = for_first.where(alike, for_second)
        vectors = descriptions[:, 1:]
        adjusted = for_first * vectors.index_select(0, first) + for_second * vectors.index_select(
            0, second
        )
        couplings = _COUPLING_STEP * weights[:, 0] + _COUPLING_ADJUSTMENT_STEP * adjusted.sum(dim=1)
        upper = diagonal.new_zeros(len(diagonal), len(diagonal))
        upper.index_put_((first, second), couplings)
        scale = starts.sqrt() * coupling_factors
        return (upper + upper.T) * (scale[:, None] * scale) + diagonal.diag()
