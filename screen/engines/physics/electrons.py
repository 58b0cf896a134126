"""Self-consistent Hückel π electrons of a batch of molecules. Energies are in |β|."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from screen.engines.physics.body import Body, as_tensor
from screen.engines.physics.chemistry import property_of
from screen.engines.physics.modes import in_eigenbasis
from screen.engines.physics.response import GAP_SHIFTS, Excitations
from screen.support.arrays import Array

# Closed-shell neutrals, closed-shell ions and open shells each learn their own response.
N_SHELL_KINDS = 3
_CLOSED_NEUTRAL, _CLOSED_ION, _OPEN_SHELL = range(N_SHELL_KINDS)

# The constants below are round values of Hückel theory, and are not fitted: the network corrects
# what they give. Changing any of them needs a retrained model.
# ω of the ω-technique: how far a unit of positive charge lowers its own site's energy.
_SITE_REPULSION = 0.9
# |β| grows with bond order, by this much for each unit above the typical order.
_BOND_STIFFENING = 0.42
_TYPICAL_BOND_ORDER = 0.6
# Ohno's interpolation: repulsion falls as 1 / √(1 + (r / this)²).
_SCREENING_ANGSTROM = 1.3
# The least real distance of atoms that are 0, 1, 2, and 3 or more bonds apart.
_CLOSEST_ANGSTROM = np.array([0, 1.3, 2.2, 2.8])
# Above every orbital, so that the padding stays empty.
_PADDING_ENERGY = 6.0

_ITERATIONS = 6
_LEVEL_ITERATIONS = 3
_LEVEL_DAMPING = 0.7
# An orbital that would gain or lose less of an electron stays empty or full.
_LEAST_MOVED = 1e-3
# The share of each iteration's change of charge that is taken.
_CHARGE_DAMPING = 0.8
# A site's change of charge for each |β| of its energy.
_TYPICAL_POLARISABILITY = 0.35
_STARTING_BOND_ORDER = 0.55
_STARTING_NOISE = 0.02

# The network's inputs, in order, each with its typical value and the factor that brings it to
# order one. Softness is how strongly a site or bond answers a push on itself, and the frontier
# part of it is what the orbitals nearest to the gap add.
_ATOM_STATES = {
    "charge": (0, 8),
    "spin": (0, 5),
    "potential": (0, 3),
    "potential above the mean": (0, 3),
    "softness": (0.3125, 8),
    "frontier softness": (0, 4),
    "sum of bond orders": (1.45, 5),
    "spread charge": (0, 4),
    "size of spread charge": (0, 4),
    "size of charge": (0, 8),
}
_BOND_STATES = {
    "has π electrons": (0, 1),
    "order": (0.57, 8),
    "softness": (2.5 / 6, 6),
    "frontier softness": (0, 3),
}
# Of the whole molecule. Exact exchange widens a small gap, and less so in a large flake.
_OVERALL_STATES = {
    "log size": (3.7, 1),
    "gap below 0.1": (0, 1),
    "gap below 0.3": (0, 1),
    "is an anion": (0, 1),
}
N_OVERALL_STATES = len(_OVERALL_STATES)
N_ATOM_STATES = len(_ATOM_STATES)
N_BOND_STATES = len(_BOND_STATES)


class Electrons(NamedTuple):
    """Lists are items × charges, and are zero at hydrogens.

    `gap` is the least spacing between orbitals that hold different numbers of electrons.
    """

    charges: Tensor  # nodes
    bond_orders: Tensor  # bonds
    atom_states: Tensor  # nodes × charges × N_ATOM_STATES
    bond_states: Tensor  # bonds × charges × N_BOND_STATES
    overall: Tensor  # molecules × charges × N_OVERALL_STATES
    excitations: Excitations
    repulsion: Tensor  # molecules × 1 × sites × sites
    shell_kind: Tensor  # molecules × charges
    gap: Tensor  # molecules × charges


class _Orbitals(NamedTuple):
    """Tables of molecules × charges."""

    energies: Tensor
    shapes: Tensor  # orbitals × sites
    occupations: Tensor  # of each spin, on a first axis
    potential: Tensor  # sites
    charges: Tensor  # sites
    bond_orders: Tensor  # bonds


class PiSystem:
    """Every heavy atom is a site.

    `smearing` is the electrons' temperature. Without one, rounding decides which of two nearly
    equal orbitals is filled, and the iteration can jump between them for ever.
    """

    def __init__(self, body: Body, smearing: float) -> None:
        frame = body.frame
        sites = frame.sites

        def table(values: Array) -> Tensor:
            return as_tensor(values[:, None], body.device)

        self._body = body
        self._smearing = smearing
        self._is_site = table(sites.is_filled)
        self._is_bond = table(frame.pi_bonds.is_filled)
        self._cores = table(sites.padded(property_of("pi_electrons", frame.kinds)))
        site_energies = sites.padded(property_of("site_energy", frame.kinds))
        self._site_energies = table(np.where(sites.is_filled, site_energies, _PADDING_ENERGY))
        ends = frame.bonds[: frame.n_heavy_bonds]
        self._ends = table(frame.pi_bonds.padded(sites.slot[ends]).swapaxes(1, 2))
        self._overlaps = table(
            frame.pi_bonds.padded(property_of("overlap", frame.kinds)[ends].prod(axis=1))
        )

        heavy = sites.padded(body.shape.positions[: frame.n_heavy].astype(np.complex64))
        closest = _CLOSEST_ANGSTROM[frame.distances.clip(max=3)]
        apart = table(np.maximum(np.abs(heavy[:, :, None] - heavy[:, None]), closest))
        are_sites = self._is_site[..., None] * self._is_site[..., None, :]
        self._repulsion = are_sites * (1 + (apart / _SCREENING_ANGSTROM) ** 2).rsqrt()
        self._identity = torch.eye(sites.width, device=body.device)
        # A little noise lets a degenerate shell distort. Atoms are in canonical order, so it is
        # the same however the molecule was written.
        noise = np.random.default_rng(0).standard_normal(frame.pi_bonds.width)
        self._start_orders = as_tensor(_STARTING_BOND_ORDER + _STARTING_NOISE * noise, body.device)

    def solve(self, net_charges: Array, n_unpaired: Array) -> Electrons:
        """Both are molecules × charges."""
        body = self._body
        net = as_tensor(net_charges.astype(np.int64), body.device)[..., None]
        unpaired = as_tensor(n_unpaired.astype(np.int64), body.device)[..., None]
        n_up = (self._cores.sum(dim=2, keepdim=True) - net + unpaired) // 2
        n_down = n_up - unpaired
        ranks = torch.arange(len(self._identity), device=body.device)
        # Spins × molecules × charges × orbitals.
        is_filled = ranks < torch.stack([n_up, n_down])
        orbitals = self._self_consistent(net, is_filled)
        up, down = orbitals.occupations
        occupation = up + down
        excitations = self._excitations(orbitals, occupation)

        n_sites = self._is_site.sum(dim=2, keepdim=True)
        site_softness, bond_softness = excitations.softness(GAP_SHIFTS[1])
        site_near_gap, bond_near_gap = excitations.softness(GAP_SHIFTS[0])
        orders = orbitals.bond_orders
        order_sums = torch.zeros_like(occupation)
        for ends in self._ends.unbind(2):
            order_sums.scatter_add_(2, ends.expand_as(orders), orders)
        spread = (net / n_sites.sqrt()).expand_as(occupation)
        potential = orbitals.potential
        atom_states = {
            "charge": orbitals.charges,
            "spin": (orbitals.shapes.square() * (up - down)[..., None]).sum(dim=2),
            "potential": potential,
            "potential above the mean": potential - potential.sum(dim=2, keepdim=True) / n_sites,
            "softness": site_softness,
            "frontier softness": site_near_gap - site_softness,
            "sum of bond orders": order_sums,
            "spread charge": spread,
            "size of spread charge": spread.abs(),
            "size of charge": orbitals.charges.abs(),
        }
        bond_states = {
            "has π electrons": torch.ones_like(orders),
            "order": orders,
            "softness": bond_softness,
            "frontier softness": bond_near_gap - bond_softness,
        }
        is_frontier = is_filled.diff(dim=3).any(dim=0)
        gap = orbitals.energies.diff(dim=2).where(is_frontier, torch.inf).amin(dim=2)
        overall_states = {
            "log size": n_sites[..., 0].log().expand_as(gap),
            "gap below 0.1": (-gap / 0.1).exp(),
            "gap below 0.3": (-gap / 0.3).exp(),
            "is an anion": (net[..., 0] < 0).float(),
        }
        closed_kind = torch.where(net == 0, _CLOSED_NEUTRAL, _CLOSED_ION)
        return Electrons(
            charges=with_hydrogens(body, body.sites.listed(orbitals.charges)),
            bond_orders=with_hydrogens(body, body.pi_bonds.listed(orders)),
            atom_states=with_hydrogens(
                body, body.sites.listed(_as_inputs(atom_states, _ATOM_STATES))
            ),
            bond_states=with_hydrogens(
                body, body.pi_bonds.listed(_as_inputs(bond_states, _BOND_STATES))
            ),
            overall=_as_inputs(overall_states, _OVERALL_STATES),
            excitations=excitations,
            repulsion=self._repulsion,
            shell_kind=torch.where(unpaired > 0, _OPEN_SHELL, closed_kind)[..., 0],
            gap=gap,
        )

    def _self_consistent(self, net: Tensor, is_filled: Tensor) -> _Orbitals:
        repulsion = self._repulsion[:, 0]
        # Charge would slosh across a large flake from one iteration to the next. Screening each
        # correction, as a metal would, stops that.
        screening = self._identity + _TYPICAL_POLARISABILITY * _SITE_REPULSION * repulsion
        preconditioner = _CHARGE_DAMPING * torch.linalg.inv(screening)
        first, second = self._ends.unbind(2)
        # The solver reads only the lower triangle.
        bond_entries = (second * len(self._identity) + first).expand(*net.shape[:2], -1)
        sites = self._identity.expand(*net.shape[:2], -1, -1).contiguous()
        orders = self._start_orders.expand(bond_entries.shape)
        trial_charges = net * self._is_site / self._is_site.sum(dim=2, keepdim=True)
        for _ in range(_ITERATIONS):
            potential = trial_charges @ repulsion
            hamiltonian = (self._site_energies - _SITE_REPULSION * potential).diag_embed()
            betas = -self._overlaps * (1 + _BOND_STIFFENING * (orders - _TYPICAL_BOND_ORDER))
            hamiltonian.flatten(2).scatter_add_(2, bond_entries, betas)
            energies, shapes = in_eigenbasis(hamiltonian, sites)
            occupations = self._occupations(energies, is_filled)
            density = shapes.mT @ (shapes * occupations.sum(dim=0)[..., None])
            orders = density.flatten(2).gather(2, bond_entries) * self._is_bond
            charges = self._cores - density.diagonal(dim1=2, dim2=3)
            trial_charges = trial_charges + (charges - trial_charges) @ preconditioner
        return _Orbitals(energies, shapes, occupations, potential, charges, orders)

    def _occupations(self, energies: Tensor, is_filled: Tensor) -> Tensor:
        """Fermi's distribution. Its level is where as many electrons leave orbitals as arrive."""
        if not self._smearing:
            return is_filled.float()
        highest = energies.where(is_filled, -torch.inf).amax(dim=3, keepdim=True)
        lowest = energies.where(~is_filled, _PADDING_ENERGY).amin(dim=3, keepdim=True)
        signs = 1 - 2 * is_filled.float()
        above_level = (energies - (highest + lowest) / 2) / self._smearing
        for _ in range(_LEVEL_ITERATIONS):
            moved = (-signs * above_level).clamp(min=-30).sigmoid()
            left, arrived = (
                moved.mul(side).sum(dim=3, keepdim=True) + 1e-12 for side in (is_filled, ~is_filled)
            )
            above_level = above_level + _LEVEL_DAMPING * (arrived / left).log()
        moved = moved.where(moved > _LEAST_MOVED, 0)
        left, arrived = (
            moved.mul(side).sum(dim=3, keepdim=True) for side in (is_filled, ~is_filled)
        )
        # Whatever the iteration has left undone, the count of electrons must be exact.
        balance = torch.minimum(left, arrived) / torch.where(is_filled, left, arrived).clamp(
            min=_LEAST_MOVED
        )
        return is_filled + signs * moved * balance

    def _excitations(self, orbitals: _Orbitals, occupation: Tensor) -> Excitations:
        n_donors = int((occupation > 0).sum(dim=2).max())
        first_acceptor = int((occupation == 2).sum(dim=2).min())

        def steps(values: Tensor) -> Tensor:
            return values[:, :, None, first_acceptor:] - values[:, :, :n_donors, None]

        return Excitations(
            donors=orbitals.shapes[:, :, :n_donors].contiguous(),
            acceptors=orbitals.shapes[:, :, first_acceptor:].contiguous(),
            energies=steps(orbitals.energies).abs(),
            n_spins=(-steps(occupation)).relu(),
            bond_ends=self._ends,
            is_bond=self._is_bond[:, :, None],
        )


def with_hydrogens(body: Body, items: Tensor) -> Tensor:
    """A list over sites or π bonds, with zeros for hydrogens or for the bonds to them."""
    return pad(items, (0, 0) * (items.ndim - 1) + (0, len(body.frame.carriers)))


def _as_inputs(states: dict[str, Tensor], scales: Mapping[str, tuple[float, float]]) -> Tensor:
    columns = {
        name: factor * (states[name] - typical) for name, (typical, factor) in scales.items()
    }
    if "frontier softness" in columns:
        # It grows without bound as the gap closes.
        columns["frontier softness"] = columns["frontier softness"].tanh()
    return torch.stack(list(columns.values()), dim=-1)
