"""The symmetries of skeletons, and the point groups of their flat drawings."""

import numpy as np

from screen.structures.canonical import atom_word, colour_atoms
from screen.structures.groups import group_mask
from screen.structures.skeletons import DEGREE, Skeletons, parent_of
from screen.support.arrays import Array
from screen.support.kernels import kernel, step, table_size

# With one of these, a skeleton has no flat drawing, or several.
_NO_ONE_DRAWING = group_mask(
    [
        "bowl or saddle",
        "closed cage",
        "bridged rings",
        "bond between ring systems",
        "branched saturated ring carbon",
        "unusual side chain",
    ]
)
# Those of an icosahedral cage. Only side chains that turn freely give a skeleton more.
_MOST_SYMMETRIES = 120


def point_groups(skeletons: Skeletons, groups: Array) -> Array:
    """Schoenflies symbols as bytes, empty for a skeleton without one flat drawing."""
    counts = np.zeros((len(skeletons), 2), np.int64)
    _find_symmetries(skeletons, counts)
    kinds, kind_of = np.unique(2 * counts[:, 0] + counts[:, 1], return_inverse=True)
    symbols = np.array([_symbol(*divmod(kind, 2)) for kind in kinds], "S")[kind_of]
    return np.where(groups & _NO_ONE_DRAWING, b"", symbols)


def symmetries(skeleton: Skeletons) -> Array:
    """For a batch of one: symmetries × atoms, the atom that each is taken to."""
    counts = np.zeros((1, 2), np.int64)
    return _find_symmetries(skeleton, counts)[: counts[0, 0]]


def _symbol(n_symmetries: int, has_mirror: int) -> str:
    """The molecule's own plane is always a mirror, and moves no atom."""
    if has_mirror:
        return "C2v" if n_symmetries == 2 else f"D{n_symmetries // 2}h"
    return "Cs" if n_symmetries == 1 else f"C{n_symmetries}h"


def _find_symmetries(skeletons: Skeletons, counts: Array) -> Array:
    """Fill in each one's number of symmetries, and whether one is a mirror. Return the last's."""
    size = skeletons.max_size
    images = np.empty((_MOST_SYMMETRIES + 1, size), np.int64)
    colours, scratch = np.empty((2, size), np.uint64)
    table = np.zeros(table_size(size), np.uint64)
    tried, is_taken = np.zeros((2, size), np.int64)
    _search_all(
        skeletons.starts, skeletons.atoms, colours, scratch, table, tried, is_taken, images, counts
    )
    return images


@kernel
def _search_all(
    starts: Array,
    graphs: Array,
    colours: Array,
    scratch: Array,
    table: Array,
    tried: Array,
    is_taken: Array,
    images: Array,
    counts: Array,
) -> None:
    for molecule in range(len(counts)):
        atoms = graphs[starts[molecule] : starts[molecule + 1]]
        if colour_atoms(atoms, colours, scratch, table) == len(atoms):
            for atom in range(len(atoms)):
                images[0, atom] = atom
            counts[molecule, 0] = 1
            continue
        counts[molecule, 0] = _search(atoms, colours, tried, is_taken, images)
        for image in images[: counts[molecule, 0]]:
            counts[molecule, 1] |= _is_mirror(atoms, image)


@step
def _search(atoms: Array, colours: Array, tried: Array, is_taken: Array, images: Array) -> int:
    """Place the atoms in turn. In depth-first order, each must go beside its parent's image."""
    image = images[-1]
    n_found = atom = 0
    tried[0] = 0
    while atom >= 0:
        parent = parent_of(atoms, atom)
        if tried[atom] == (len(atoms) if parent < 0 else atoms[parent, DEGREE]):
            atom -= 1
            if atom >= 0:
                is_taken[image[atom]] = 0
            continue
        place = tried[atom] if parent < 0 else np.int64(atoms[image[parent], tried[atom]])
        tried[atom] += 1
        if is_taken[place] or colours[place] != colours[atom]:
            continue
        image[atom] = place
        if not _keeps_bonds(atoms, image, atom):
            continue
        if atom < len(atoms) - 1:
            is_taken[place] = 1
            atom += 1
            tried[atom] = 0
            continue
        for each in range(len(atoms)):
            images[n_found, each] = image[each]
        n_found += 1
        if n_found == _MOST_SYMMETRIES:
            break
    for each in range(len(atoms)):
        is_taken[each] = 0
    return n_found


@step
def _keeps_bonds(atoms: Array, image: Array, atom: int) -> bool:
    """Whether the atom's image is like it, and is bonded to those of its earlier neighbours."""
    keeps = atom_word(atoms, atom) == atom_word(atoms, image[atom])
    for other in atoms[atom, : atoms[atom, DEGREE]]:
        is_bonded = other > atom
        for slot in range(atoms[atom, DEGREE]):
            is_bonded |= atoms[image[atom], slot] == image[other]
        keeps &= is_bonded
    return keeps


@step
def _is_mirror(atoms: Array, image: Array) -> bool:
    """A mirror line meets the rim twice, in an atom or a bond. An axis meets one at most."""
    n_fixed = n_halves = 0
    for atom in range(len(atoms)):
        n_fixed += image[atom] == atom
        for other in atoms[atom, : atoms[atom, DEGREE]]:
            n_halves += image[atom] == other and image[other] == atom
    return n_fixed < len(atoms) and n_fixed + n_halves // 2 >= 2
