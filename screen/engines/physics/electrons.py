"""Self-consistent Hückel π electrons, and how they answer a perturbation. Energies are in |β|."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch

from screen.engines.physics.framework import Framework
from screen.support.arrays import Array

# Added to each excitation energy. The network learns a mix of the responses that they give.
GAP_SHIFTS = (0.08, 0.3, 1.0)

# The constants below are round values of Hückel theory, and are not fitted: the network corrects
# what they give. Changing any of them needs a retrained model.
# ω of the ω-technique: how far a unit of positive charge lowers its own site's energy.
_SITE_REPULSION = 0.9
# |β| grows with bond order, by this much for each unit above the typical order.
_BOND_STIFFENING = 0.42
_TYPICAL_BOND_ORDER = 0.6
# Site energies against carbon's. Pyridine's nitrogen gives one π electron, and an inner one two.
_EDGE_NITROGEN_ENERGY = -0.45
_INNER_NITROGEN_ENERGY = -1.4
# Ohno's interpolation: repulsion falls as 1 / √(1 + (r / this)²).
_SCREENING_ANGSTROM = 1.3
# The least real distance of atoms that are 0, 1, 2, and 3 or more bonds apart.
_CLOSEST_ANGSTROM = np.array([0, 1.3, 2.2, 2.8])

_ITERATIONS = 6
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
N_ATOM_STATES = len(_ATOM_STATES)
N_BOND_STATES = len(_BOND_STATES)


class Electrons(NamedTuple):
    """`response` is GAP_SHIFTS × operators × operators: each site's electrons, then each bond's.

    `gap` is the least spacing between orbitals that hold different numbers of electrons.
    """

    charges: Array  # sites
    bond_orders: Array  # bonds between heavy atoms
    response: Array
    atom_states: Array  # sites × N_ATOM_STATES
    bond_states: Array  # bonds × N_BOND_STATES
    gap: float


class PiSystem:
    def __init__(self, frame: Framework) -> None:
        self._first, self._second = frame.bonds[: frame.n_heavy_bonds].T
        heavy = frame.positions[: frame.n_heavy]
        apart = np.maximum(
            np.abs(heavy[:, None] - heavy), _CLOSEST_ANGSTROM[frame.distances.clip(max=3)]
        )
        self.repulsion = (1 / np.sqrt(1 + (apart / _SCREENING_ANGSTROM) ** 2)).astype(np.float32)
        self._cores = (1 + frame.is_inner_nitrogen).astype(np.float32)
        self._site_energies = (
            _EDGE_NITROGEN_ENERGY * frame.is_edge_nitrogen
            + _INNER_NITROGEN_ENERGY * frame.is_inner_nitrogen
        )
        # Charge would slosh across a large flake from one iteration to the next. Screening each
        # correction, as a metal would, stops that.
        screening = (
            np.eye(frame.n_heavy) + _TYPICAL_POLARISABILITY * _SITE_REPULSION * self.repulsion
        )
        self._preconditioner = _CHARGE_DAMPING * np.linalg.inv(screening)
        # A little noise lets a degenerate shell distort. Atoms are in canonical order, so it is
        # the same however the molecule was written.
        noise = np.random.default_rng(0).standard_normal(len(self._first))
        self._start_orders = _STARTING_BOND_ORDER + _STARTING_NOISE * noise

    def solve(self, charge: int, n_unpaired: int) -> Electrons:
        n_sites = len(self._cores)
        n_up = (int(self._cores.sum()) - charge + n_unpaired) // 2
        n_down = n_up - n_unpaired
        occupation = (np.arange(n_sites) < [[n_up], [n_down]]).sum(axis=0, dtype=np.float32)
        orders = self._start_orders
        trial_charges = np.full(n_sites, charge / n_sites)
        for _ in range(_ITERATIONS):
            potential = self.repulsion @ trial_charges
            energies, orbitals = self._orbitals(potential, orders)
            density = (orbitals * occupation) @ orbitals.T
            orders = density[self._first, self._second]
            charges = self._cores - density.diagonal()
            trial_charges = trial_charges + self._preconditioner @ (charges - trial_charges)

        orbitals = np.ascontiguousarray(orbitals)
        response = self._response(energies, orbitals, occupation)
        softness_near_gap, softness = -response[:2].diagonal(axis1=1, axis2=2)
        frontier_softness = softness_near_gap - softness
        order_sums = sum(np.bincount(ends, orders, n_sites) for ends in (self._first, self._second))
        spread = np.full(n_sites, charge / np.sqrt(n_sites))
        atom_states = {
            "charge": charges,
            "spin": (orbitals[:, n_down:n_up] ** 2).sum(axis=1),
            "potential": potential,
            "potential above the mean": potential - potential.mean(),
            "softness": softness[:n_sites],
            "frontier softness": frontier_softness[:n_sites],
            "sum of bond orders": order_sums,
            "spread charge": spread,
            "size of spread charge": np.abs(spread),
            "size of charge": np.abs(charges),
        }
        bond_states = {
            "has π electrons": np.ones_like(orders),
            "order": orders,
            "softness": softness[n_sites:],
            "frontier softness": frontier_softness[n_sites:],
        }
        gaps = [energies[n] - energies[n - 1] for n in (n_up, n_down) if 0 < n < n_sites]
        return Electrons(
            charges=charges,
            bond_orders=orders,
            response=response,
            atom_states=_as_inputs(atom_states, _ATOM_STATES),
            bond_states=_as_inputs(bond_states, _BOND_STATES),
            gap=float(min(gaps)),
        )

    def _orbitals(self, potential: Array, orders: Array) -> tuple[Array, Array]:
        """Ascending energies, and sites × orbitals."""
        hamiltonian = np.diag(self._site_energies - _SITE_REPULSION * potential).astype(np.float32)
        # The solver reads only the lower triangle.
        hamiltonian[self._second, self._first] = -1 - _BOND_STIFFENING * (
            orders - _TYPICAL_BOND_ORDER
        )
        energies, orbitals = torch.linalg.eigh(torch.from_numpy(hamiltonian))
        return energies.numpy(), orbitals.numpy()

    def _response(self, energies: Array, orbitals: Array, occupation: Array) -> Array:
        """Second-order perturbation theory. An excitation counts once for each spin that has it."""
        n_sites = len(orbitals)
        n_donors = (occupation > 0).sum()
        first_acceptor = (occupation == 2).sum()
        donors = orbitals[:, :n_donors]
        acceptors = orbitals[:, first_acceptor:]
        # Operators × donors × acceptors: the matrix element of each excitation.
        elements = np.empty((n_sites + len(self._first), n_donors, acceptors.shape[1]), np.float32)
        np.multiply(donors[:, :, None], acceptors[:, None], out=elements[:n_sites])
        ends = np.column_stack([self._first, self._second])
        np.matmul(donors[ends].transpose(0, 2, 1), acceptors[ends[:, ::-1]], out=elements[n_sites:])
        elements = elements.reshape(len(elements), -1)
        n_spins = (occupation[:n_donors, None] - occupation[first_acceptor:]).clip(0).ravel()
        excitations = np.abs(energies[first_acceptor:] - energies[:n_donors, None]).ravel()
        weighted = (elements * np.sqrt(n_spins / (excitations + shift)) for shift in GAP_SHIFTS)
        return -2 * np.stack([matrix @ matrix.T for matrix in weighted])


def _as_inputs(states: dict[str, Any], scales: Mapping[str, tuple[float, float]]) -> Array:
    columns = {
        name: factor * (states[name] - typical) for name, (typical, factor) in scales.items()
    }
    # It grows without bound as the gap closes.
    columns["frontier softness"] = np.tanh(columns["frontier softness"])
    return np.column_stack(list(columns.values()))
