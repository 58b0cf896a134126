import numpy as np
import pytest
import torch

import screen
from screen.engines.loading import load_engine
from screen.engines.model import Model
from screen.engines.physics.body import Body
from screen.engines.physics.coordinates import Shape, in_plane_block, out_of_plane_block
from screen.engines.physics.eigensolver import in_eigenbasis
from screen.engines.physics.electrons import PiSystem
from screen.engines.physics.framework import Framework
from tests import helpers as h
from tests.helpers import emd, molecules_of

EVERY_GROUP = [
    h.BENZENE,
    h.AZULENE,
    h.QUINOLINE,
    h.HELICENE_5,
    h.TRIANGULENE,
    h.NAPHTHOL,
    h.INDENE,
    h.FLUORANTHENE,
    h.CYANONAPHTHALENE,
    "C#Cc1ccc2ccccc2c1",
    "Cc1c[nH]c2ccccc12",
    "Nc1ccc2ccccc2c1",
    "C1Cc2cccc3cccc1c23",
    "Cc1c(O)c(C#N)c2Cc3cccn3Cc2c1C",
]


def body_of(molecules):
    frame = Framework(molecules.skeletons)
    return Body(frame, Shape.drawn(frame))


@pytest.mark.parametrize(("size", "n_vectors"), [(1, 1), (2, 2), (30, 30), (75, 2)])
def test_the_eigensolver_equals_lapack(size, n_vectors):
    random = np.random.default_rng(size)
    halves = random.standard_normal((19, size, size)) / np.sqrt(size)
    matrices = (halves + halves.swapaxes(1, 2)).astype(np.float32)
    # Equal eigenvalues, and blocks that do not touch, as symmetry and padding make.
    matrices[0] = 9 * np.eye(size)
    matrices[1, size // 2 :] = matrices[1, :, size // 2 :] = 0
    matrices[2] = np.roll(np.eye(size), 1, 0) + np.roll(np.eye(size), -1, 0)
    vectors = random.standard_normal((19, size, n_vectors)).astype(np.float32)
    values, components = in_eigenbasis(np.tril(matrices), vectors)
    np.testing.assert_allclose(values, np.linalg.eigvalsh(matrices.astype(float)), atol=2e-5)
    # These forms do not depend on the choice of eigenvectors.
    for power in range(3):
        ours = np.einsum("bki,bk,bkj->bij", components, values**power, components)
        true = vectors.swapaxes(1, 2) @ np.linalg.matrix_power(matrices, power) @ vectors
        np.testing.assert_allclose(ours, true, atol=2e-5 * size * 9**power)


@pytest.mark.parametrize("smiles", EVERY_GROUP)
def test_the_coordinates_span_all_vibrations_and_no_rigid_motion(smiles):
    molecules = molecules_of(smiles)
    frame = Framework(molecules.skeletons)
    ranks = []
    for block_of in (in_plane_block, out_of_plane_block):
        block = block_of(frame, Shape.drawn(frame))
        wilson = block.wilson.toarray().T
        np.testing.assert_allclose(wilson @ block.rigid[0], 0, atol=1e-5)
        ranks.append(np.linalg.matrix_rank(wilson, 1e-4))
    assert sum(ranks) == 3 * (molecules.skeletons.sizes[0] + molecules["n_hydrogen"][0]) - 6


def test_the_response_is_the_change_of_the_electrons_under_a_small_push():
    body = body_of(molecules_of(h.PYRENE))
    excitations = PiSystem(body, 0).solve(np.array([[0]]), np.array([[0]])).excitations
    orbitals = torch.cat([excitations.donors, excitations.acceptors], dim=2)[0, 0].double()
    gaps = excitations.energies[0, 0].double()
    energies = torch.cat([gaps[0, 0] - gaps[:, 0], gaps[0]])
    hamiltonian = orbitals.T @ energies.diag() @ orbitals
    first, second = body.bonds[: body.frame.n_heavy_bonds].T

    def change(*entries):
        push = torch.zeros_like(hamiltonian)
        for entry in entries:
            push[entry] = 1e-4
        up, down = (torch.linalg.eigh(hamiltonian + sign * push)[1][:, :8] for sign in (1, -1))
        return (2 * (up @ up.T - down @ down.T) / 2e-4).float()

    weights = 2 / excitations.energies
    close = {"atol": 1e-4, "rtol": 0}
    of_site = change((3, 3))
    torch.testing.assert_close(excitations.among_sites(weights)[0, 0, 3], of_site.diag(), **close)
    of_bond = 2 * change((first[5], second[5]), (second[5], first[5]))[first, second]
    torch.testing.assert_close(excitations.among_bonds(weights)[0, 0, 5], of_bond, **close)
    sites, bonds = excitations.to_potentials(weights, torch.eye(16)[None, None, :, 3:4])
    torch.testing.assert_close(sites[0, 0, :, 0], of_site.diag(), **close)
    torch.testing.assert_close(bonds[0, 0, :, 0], 2 * of_site[first, second], **close)
    softness = [
        values[0, 0, index] for values, index in zip(excitations.softness(0), (3, 5), strict=True)
    ]
    torch.testing.assert_close(softness, [-of_site[3, 3], -of_bond[5]], **close)


def test_every_group_obeys_the_sum_rules_in_one_batch():
    molecules = molecules_of(*EVERY_GROUP)
    body = body_of(molecules)
    charges = np.tile([0, 1], (len(molecules), 1))
    unpaired = molecules.n_unpaired(np.arange(len(molecules))[:, None], charges)
    engine = load_engine(Model(), "physics")
    electrons = PiSystem(body, engine.card.training.smearing).solve(charges, unpaired)
    levels = torch.full((len(molecules),), engine.card.levels.index(engine.card.main_level))
    with torch.inference_mode():
        inside, outside = engine.network(body, electrons, levels)
    n_stretches = sum(
        ((own.wavenumbers > 2600) & own.is_mode).sum(dim=2) for own in (inside, outside)
    )
    assert (n_stretches.numpy() == molecules["n_hydrogen"][:, None]).all()
    assert min(inside.eigenvalues.min(), outside.eigenvalues.min()) > 0
    # Moving every node along x, or along z, moves the molecule's whole charge.
    for modes, block in ((inside, body.in_plane), (outside, body.out_of_plane)):
        by_node = block.displacements.listed(modes.dipole_derivatives[..., 0])
        by_node = (by_node / block.inverse_root_masses[:, None])[: len(body.node_molecule)]
        moved = torch.zeros(charges.shape).index_add(0, body.node_molecule, by_node)
        np.testing.assert_allclose(moved, charges, atol=2e-3)


def test_a_spectrum_does_not_depend_on_its_batch(sampled):
    large = sampled.query("charge = 1 and n_carbon between 60 and 70", limit=6)["smiles"].to_list()
    smiles = [h.NAPHTHOL, h.CORONENE, h.INDENE, h.CYANONAPHTHALENE, *large]
    together = screen.predict(smiles * 2, [0] * len(smiles) + [1] * len(smiles), "physics")
    for row in range(len(together)):
        alone = screen.predict(together.smiles[row], int(together.charge[row]), "physics")
        np.testing.assert_allclose(alone.lines[0][0], together.lines[row][0], atol=1.5)
        np.testing.assert_allclose(alone.totals[0], together.totals[row], rtol=0.01)
        assert emd(alone.intensity[0], together.intensity[row]) < 1


def test_symmetry_silences_the_modes_that_it_should():
    # Group theory gives these many infrared-active modes, of 48 and of 72.
    for smiles, n_active in ((h.NAPHTHALENE, 20), ("C1c2ccccc2Cc2ccccc12", 30)):
        intensities = screen.predict(smiles, engine="physics").lines[0][1]
        assert n_active / 2 < (intensities > 0.1).sum() <= n_active


def test_benzene_has_its_four_infrared_bands():
    wavenumbers, intensities = screen.predict(h.BENZENE, engine="physics").lines[0]
    # Shimanouchi's measured fundamentals. All but the first are doubly degenerate.
    np.testing.assert_allclose(
        wavenumbers[intensities > 0.5], [673, 1038, 1038, 1486, 1486, 3063, 3063], atol=35
    )
