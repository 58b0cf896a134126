"""Self-consistent Hückel π electrons, and how they answer a perturbation. Energies are in |β|."""

from typing import NamedTuple

import numpy as np
import torch

from screen.engines.physics.framework import Framework
from screen.support.arrays import Array

# Added to each excitation energy. The network learns a mix of the responses that they give.
GAP_SHIFTS = (0.08, 0.3, 1.0)
N_ATOM_STATES, N_BOND_STATES = 10, 4
_SITE_REPULSION, _BOND_STIFFENING, _TYPICAL_BOND_ORDER = 0.9, 0.42, 0.6
_EDGE_NITROGEN_ENERGY, _INNER_NITROGEN_ENERGY = -0.45, -1.4
_SCREENING_ANGSTROM = 1.3
# The least real distance of atoms that are 0, 1, 2, and 3 or more bonds apart.
_CLOSEST_ANGSTROM = np.array([0, 1.3, 2.2, 2.8])
_ITERATIONS, _CHARGE_DAMPING, _TYPICAL_POLARISABILITY = 6, 0.8, 0.35


class Electrons(NamedTuple):
    """`response` is GAP_SHIFTS × operators × operators: each site's electrons, then each bond's.

    `gap` is the least spacing between orbitals that hold different numbers of electrons.
    """

    charges: Array
    bond_orders: Array
    response: Array
    atom_states: Array
    bond_states: Array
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
        self._start_orders = 0.55 + 0.02 * np.random.default_rng(0).standard_normal(
            len(self._first)
        )

    def solve(self, charge: int, n_unpaired: int) -> Electrons:
        n_sites = len(self._cores)
        n_up = (int(self._cores.sum()) - charge + n_unpaired) // 2
        filled = (n_up, n_up - n_unpaired)
        occupation = (np.arange(n_sites) < np.array(filled)[:, None]).sum(axis=0, dtype=np.float32)
        orders, trial_charges = self._start_orders, np.full(n_sites, charge / n_sites)
        hamiltonian = np.zeros((n_sites, n_sites), np.float32)
        for _ in range(_ITERATIONS):
            potential = self.repulsion @ trial_charges
            hamiltonian.flat[:: n_sites + 1] = self._site_energies - _SITE_REPULSION * potential
            hamiltonian[self._second, self._first] = -1 - _BOND_STIFFENING * (
                orders - _TYPICAL_BOND_ORDER
            )
            energies, orbitals = (
                part.numpy() for part in torch.linalg.eigh(torch.from_numpy(hamiltonian))
            )
            density = (orbitals * occupation) @ orbitals.T
            orders, charges = density[self._first, self._second], self._cores - density.diagonal()
            trial_charges = trial_charges + self._preconditioner @ (charges - trial_charges)

        orbitals = np.ascontiguousarray(orbitals)
        response = self._response(energies, orbitals, occupation)
        spin = (orbitals[:, filled[1] : filled[0]] ** 2).sum(axis=1)
        softness = -response[:2].diagonal(axis1=1, axis2=2)
        order_sums = np.bincount(self._first, orders, n_sites) + np.bincount(
            self._second, orders, n_sites
        )
        spread = np.full(n_sites, charge / np.sqrt(n_sites))
        atom_states = [
            *(8 * charges, 5 * spin, 3 * potential, 3 * (potential - potential.mean())),
            *(8 * softness[1, :n_sites] - 2.5, np.tanh(4 * (softness[0] - softness[1])[:n_sites])),
            *(5 * (order_sums - 1.45), 4 * spread, 4 * np.abs(spread), 8 * np.abs(charges)),
        ]
        bond_states = [
            np.ones_like(orders),
            8 * (orders - 0.57),
            6 * softness[1, n_sites:] - 2.5,
            np.tanh(3 * (softness[0] - softness[1])[n_sites:]),
        ]
        gap = min(float(energies[n] - energies[n - 1]) for n in filled if 0 < n < n_sites)
        return Electrons(
            charges,
            orders,
            response,
            np.column_stack(atom_states),
            np.column_stack(bond_states),
            gap,
        )

    def _response(self, energies: Array, orbitals: Array, occupation: Array) -> Array:
        """Second-order perturbation theory. An excitation counts once for each spin that has it."""
        n_sites, n_donors, first_acceptor = (
            len(orbitals),
            (occupation > 0).sum(),
            (occupation == 2).sum(),
        )
        donors, acceptors = orbitals[:, :n_donors], orbitals[:, first_acceptor:]
        elements = np.empty((n_sites + len(self._first), n_donors, acceptors.shape[1]), np.float32)
        np.multiply(donors[:, :, None], acceptors[:, None], out=elements[:n_sites])
        ends = np.column_stack([self._first, self._second])
        np.matmul(donors[ends].transpose(0, 2, 1), acceptors[ends[:, ::-1]], out=elements[n_sites:])
        elements = elements.reshape(len(elements), -1)
        n_spins = (occupation[:n_donors, None] - occupation[first_acceptor:]).clip(0).ravel()
        excitations = np.abs(energies[first_acceptor:] - energies[:n_donors, None]).ravel()
        weighted = (elements * np.sqrt(n_spins / (excitations + shift)) for shift in GAP_SHIFTS)
        return -2 * np.stack([matrix @ matrix.T for matrix in weighted])
