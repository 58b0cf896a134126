"""How the π electrons answer a change of a site's energy or of a bond's resonance integral.

It is second-order perturbation theory: a sum over excitations from a donor orbital to an acceptor.
Every tensor starts with molecules × charges.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

# Added to each excitation energy. The network learns a mix of the responses that they give.
GAP_SHIFTS = (0.08, 0.3, 1.0)
# Matrix elements grow as the cube of the size. So many at a time stay in the processor's cache.
_ELEMENTS_IN_CACHE = 1 << 18


@dataclass(frozen=True)
class Excitations:
    donors: Tensor  # orbitals × sites
    acceptors: Tensor  # orbitals × sites
    energies: Tensor  # donors × acceptors
    n_spins: Tensor  # donors × acceptors: how many spins can make that step
    bond_ends: Tensor  # 2 × bonds: sites, which are both 0 in the padding
    is_bond: Tensor  # 1 × bonds

    def weights(self, mix: Tensor) -> Tensor:
        """Donors × acceptors, for one spin, from the weight of each of GAP_SHIFTS."""
        terms = (
            mix[..., index, None, None] / (self.energies + shift)
            for index, shift in enumerate(GAP_SHIFTS)
        )
        return 2 * torch.stack(list(terms)).sum(dim=0)

    def softness(self, shift: float) -> tuple[Tensor, Tensor]:
        """How strongly each site, and each bond, answers a push on itself."""
        weights = 2 * self.n_spins / (self.energies + shift)

        def summed(of_donors: Tensor, of_acceptors: Tensor) -> Tensor:
            return (of_donors * (weights @ of_acceptors)).sum(dim=2)

        donor_1, donor_2 = self._at_ends(self.donors)
        acceptor_1, acceptor_2 = self._at_ends(self.acceptors)
        of_bonds = (
            summed(donor_1.square(), acceptor_2.square())
            + summed(donor_2.square(), acceptor_1.square())
            + 2 * summed(donor_1 * donor_2, acceptor_1 * acceptor_2)
        )
        return summed(self.donors.square(), self.acceptors.square()), of_bonds

    def among_sites(self, weights: Tensor) -> Tensor:
        """Sites × sites: the electrons that each gains, for each |β| that another rises."""
        return self._summed_products(weights, [(self.donors, self.acceptors)])

    def among_bonds(self, weights: Tensor) -> Tensor:
        donor_1, donor_2 = self._at_ends(self.donors)
        acceptor_1, acceptor_2 = self._at_ends(self.acceptors)
        return self._summed_products(weights, [(donor_1, acceptor_2), (donor_2, acceptor_1)])

    def to_potentials(self, weights: Tensor, potentials: Tensor) -> tuple[Tensor, Tensor]:
        """The answer of sites and of bonds to each column of sites × potentials."""
        donors = self.donors[:, :, None]
        acceptors = self.acceptors[:, :, None]
        elements = (donors * potentials.mT[..., None, :]) @ acceptors.mT
        densities = -donors.mT @ (elements * (weights * self.n_spins)[:, :, None]) @ acceptors
        first, second = self.bond_ends.unbind(2)
        n_sites = densities.shape[-1]
        of_bonds = _columns(densities.flatten(3), first * n_sites + second) + _columns(
            densities.flatten(3), second * n_sites + first
        )
        return densities.diagonal(dim1=3, dim2=4).mT, of_bonds.mT

    def _at_ends(self, orbitals: Tensor) -> list[Tensor]:
        return [_columns(orbitals, ends) * self.is_bond for ends in self.bond_ends.unbind(2)]

    def _summed_products(self, weights: Tensor, terms: list[tuple[Tensor, Tensor]]) -> Tensor:
        """An operator's matrix element is the sum of the `terms`, each a donor × an acceptor."""
        roots = (weights.sqrt() * self.n_spins.sqrt()).flatten(0, 1)[..., None]
        factors = [
            (donors.flatten(0, 1)[:, :, None], acceptors.flatten(0, 1)[:, None])
            for donors, acceptors in terms
        ]
        n_elements = roots[0].numel() * terms[0][0].shape[-1]
        at_a_time = max(1, _ELEMENTS_IN_CACHE // n_elements) if roots.is_cpu else len(roots)
        parts = []
        for index, own_roots in enumerate(roots.split(at_a_time)):
            rows = slice(index * at_a_time, (index + 1) * at_a_time)
            elements = factors[0][0][rows] * factors[0][1][rows]
            for donors, acceptors in factors[1:]:
                elements.addcmul_(donors[rows], acceptors[rows])
            weighted = elements.mul_(own_roots).flatten(1, 2)
            parts.append(weighted.mT @ weighted)
        return -torch.cat(parts).unflatten(0, weights.shape[:2])


def _columns(table: Tensor, chosen: Tensor) -> Tensor:
    """The same columns of every row."""
    return table.gather(3, chosen[:, :, None].expand(*table.shape[:3], -1))
