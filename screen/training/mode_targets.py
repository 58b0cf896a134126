"""A DFT calculation's modes and their dipoles, carried over to the vibrational model's drawing.

The two geometries differ a little, so their Cartesian Hessians cannot be compared. Each DFT mode
becomes instead the motion of the drawing that changes the same bonds and angles. It keeps its
wavenumber and its dipole, so a model that meets these targets has DFT's spectrum exactly.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.constants import physical_constants
from scipy.linalg import orthogonal_procrustes, polar

from screen.engines.physics.chemistry import HYDROGEN_MASS
from screen.engines.physics.coordinates import Block, Shape, in_plane_block, out_of_plane_block
from screen.engines.physics.force_field import FORCE_FIELD
from screen.engines.physics.framework import Framework
from screen.engines.physics.network import N_RIGID, WAVENUMBER_PER_ROOT_FORCE
from screen.structures.connectivity import bonds_from_geometry, graph_molecule
from screen.structures.skeletons import ELEMENT
from screen.support.arrays import Array

# A molecule with a node further from the plane than this, in Å, has other modes than its drawing.
_MAX_HEIGHT = 0.25
# A N/m is a hundredth of a mdyn/Å.
_MDYN_PER_ATOMIC_FORCE = (
    physical_constants["Hartree energy"][0] / physical_constants["Bohr radius"][0] ** 2 / 100
)
_STARTING_FORCES = np.array([constants.start for constants in FORCE_FIELD.values()])


class BlockTargets(NamedTuple):
    """Without a Hessian, the modes are those of a rough force field, and only carry the dipoles."""

    modes: Array  # mass-weighted displacements × modes
    wavenumbers: Array  # modes, scaled
    dipoles: Array  # modes × components


class ModeTargets(NamedTuple):
    blocks: list[BlockTargets]
    has_hessian: bool
    # Whether the calculation's hydroxyl or methyl is turned as in the mirrored drawing.
    mirrored: bool


def mode_targets(frame: Framework, row: dict[str, Any]) -> ModeTargets | None:
    """For a batch of one molecule. None if the row's geometry is not that molecule, lying flat."""
    matched = _matched_atoms(frame, row)
    if matched is None:
        return None
    above, below, rotation = matched
    points = np.array(row["coordinates"]) @ rotation
    points -= points[above[: frame.n_heavy]].mean(axis=0)
    nodes = (points[above] + points[below]) / 2
    if np.abs(nodes[:, 2]).max() > _MAX_HEIGHT:
        return None
    calculated = Shape(nodes[:, :2] @ [1, 1j], (points[above] - nodes)[frame.pairs, 2])
    drawings = [Shape.drawn(frame, mirrored) for mirrored in (False, True)]
    mirrored = bool(np.argmin([np.std(each.positions - calculated.positions) for each in drawings]))

    masses = np.full(len(points), HYDROGEN_MASS)
    masses[above[: frame.n_heavy]] = frame.masses[: frame.n_heavy]
    # The calculation's displacements × those along the drawing's axes, mass-weighted.
    turned = np.kron(np.diag(masses**-0.5), rotation)
    dipoles = np.reshape(row["dipole_derivatives"], (-1, 3)) @ rotation
    has_hessian = (
        row["hessian"] is not None and len(row["wavenumbers"] or ()) == points.size - 2 * N_RIGID
    )
    blocks = []
    for block_of, basis, components in zip(
        (in_plane_block, out_of_plane_block),
        _bases(frame, above, below),
        (slice(2), slice(2, 3)),
        strict=True,
    ):
        own = block_of(frame, calculated)
        motions = turned @ basis
        if has_hessian:
            hessian = _MDYN_PER_ATOMIC_FORCE * motions.T @ np.array(row["hessian"]) @ motions
        else:
            hessian = _wilson(own).T * _STARTING_FORCES[own.kinds] @ _wilson(own)
        wavenumbers, modes = _vibrations(hessian, own)
        drawn = _wilson(block_of(frame, drawings[mirrored]))
        carried = np.linalg.lstsq(drawn, _wilson(own) @ modes, rcond=1e-5)[0]
        blocks.append(
            BlockTargets(
                polar(carried)[0], wavenumbers, modes.T @ motions.T @ dipoles[:, components]
            )
        )
    return ModeTargets(
        _as_scaled(blocks, row["wavenumbers"]) if has_hessian else blocks, has_hessian, mirrored
    )


def _matched_atoms(frame: Framework, row: dict[str, Any]) -> tuple[Array, Array, Array] | None:
    """Each node's upper and lower atom, which differ for a pair, and the turn onto the drawing."""
    numbers = np.array(row["atomic_numbers"])
    points = np.array(row["coordinates"])
    bonds = bonds_from_geometry(numbers, points)
    # With its hydrogens, so that the match tells a CH₂ from a CH.
    carriers = np.append(frame.carriers, frame.carriers[frame.pairs - frame.n_heavy])
    drawn_numbers = np.append(frame.skeletons.atoms[:, ELEMENT], np.ones_like(carriers))
    to_hydrogens = np.column_stack([carriers, frame.n_heavy + np.arange(len(carriers))])
    drawn = graph_molecule(
        drawn_numbers, np.vstack([frame.bonds[: frame.n_heavy_bonds], to_hydrogens])
    )
    order = np.array(graph_molecule(numbers, bonds).GetSubstructMatch(drawn))
    if len(order) != len(numbers):
        return None
    heavy = order[: frame.n_heavy]
    positions = frame.draw()
    flat = np.column_stack([positions.real, positions.imag, np.zeros(len(positions))])
    flat -= flat[: frame.n_heavy].mean(axis=0)
    points -= points[heavy].mean(axis=0)
    rotation = orthogonal_procrustes(points[heavy], flat[: frame.n_heavy])[0]
    points = points @ rotation

    above = order[: len(positions)].copy()
    below = above.copy()
    for carrier in np.flatnonzero(np.bincount(carriers) > 1):
        hydrogens = order[frame.n_heavy :][carriers == carrier]
        nodes = frame.n_heavy + np.flatnonzero(frame.carriers == carrier)
        if frame.has_pair[carrier]:
            lowest, *in_plane, highest = hydrogens[points[hydrogens, 2].argsort()]
            above[nodes] = [*in_plane, highest]
            below[nodes] = [*in_plane, lowest]
        else:
            nearer_first = np.linalg.norm(points[hydrogens] - flat[nodes[0]], axis=1).argsort()
            above[nodes] = below[nodes] = hydrogens[nearer_first]
    return above, below, rotation


def _bases(frame: Framework, above: Array, below: Array) -> list[Array]:
    """For each block: all atoms' displacements × its own, in the order of `coordinates`."""
    identity = np.eye(3 * (len(above) + len(frame.pairs)))

    def together(axis: int) -> Array:
        return identity[3 * above + axis] + identity[3 * below + axis]

    def against(axis: int) -> Array:
        return (identity[3 * above + axis] - identity[3 * below + axis])[frame.pairs]

    blocks = (
        np.vstack([together(0), together(1), against(2)]),
        np.vstack([together(2), against(0), against(1)]),
    )
    return [rows.T / np.linalg.norm(rows, axis=1) for rows in blocks]


def _wilson(block: Block) -> Array:
    """Coordinates × displacements."""
    return block.wilson.toarray().T.astype(float)


def _vibrations(hessian: Array, block: Block) -> tuple[Array, Array]:
    internal = np.linalg.svd(block.rigid[0])[0][:, N_RIGID:]
    values, vectors = np.linalg.eigh(internal.T @ hessian @ internal)
    return WAVENUMBER_PER_ROOT_FORCE * np.sqrt(values.clip(0)), internal @ vectors


def _as_scaled(blocks: list[BlockTargets], stated: list[float]) -> list[BlockTargets]:
    """Give each mode the row's own wavenumber of the same rank, however that was scaled."""
    ranks = np.concatenate([block.wavenumbers for block in blocks]).argsort().argsort()
    parts = np.split(np.sort(stated)[ranks], [len(blocks[0].wavenumbers)])
    return [block._replace(wavenumbers=own) for block, own in zip(blocks, parts, strict=True)]
