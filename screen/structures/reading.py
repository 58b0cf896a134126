"""SMILES to skeletons. RDKit parses, and never perceives rings or aromaticity.

That perception is most of RDKit's reading time, takes minutes on large flakes, and refuses
aromatic SMILES of radicals such as phenalenyl. A skeleton needs none of it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rdkit import Chem, rdBase
from rdkit.Chem import rdMolDescriptors

from schemas.errors import InputError
from schemas.limits import MAX_HEAVY_ATOMS
from screen.structures.canonical import canonicalise
from screen.structures.groups import MAX_HYDROGENS
from screen.structures.skeletons import (
    ATOM_WIDTH,
    ELEMENT,
    HYDROGENS,
    MAX_DEGREE,
    Skeletons,
    add_bond,
    starts_of,
)
from screen.support.arrays import Array
from screen.support.kernels import kernel

_ISOTOPE = re.compile(r"\[\d")
_MAX_ATOMS_WITH_HYDROGEN = 4 * MAX_HEAVY_ATOMS
_MAX_CHARACTERS = 100 * MAX_HEAVY_ATOMS
_TOO_LARGE = f"larger than the limit of {MAX_HEAVY_ATOMS} heavy atoms"
# Molecules whose adjacency matrices are held at once.
_BATCH = 256

_PARSER = Chem.SmilesParserParams()
_PARSER.sanitize = _PARSER.removeHs = _PARSER.parseName = False


@dataclass(frozen=True)
class ReadSmiles:
    """`skeletons` and `formal_charges` belong to the inputs at `positions`; the rest failed."""

    skeletons: Skeletons
    formal_charges: Array
    positions: Array
    problems: dict[int, str]


def parse_smiles(smiles: str) -> Chem.Mol:
    """An unsanitised molecule with its hydrogen counts. Call it with RDKit's logs blocked."""
    if len(smiles) > _MAX_CHARACTERS:
        raise InputError(_TOO_LARGE)
    # RDKit stops reading, without a word, at a control or non-ASCII character.
    plain = smiles.isascii() and smiles.isprintable()
    if plain and smiles.startswith("InChI="):
        smiles = _smiles_of_inchi(smiles)
    molecule = Chem.MolFromSmiles(smiles, _PARSER) if plain else None
    if molecule is None or not smiles:
        raise InputError("not a valid SMILES" if smiles else "no SMILES")
    if molecule.GetNumAtoms() > MAX_HEAVY_ATOMS and (
        molecule.GetNumHeavyAtoms() > MAX_HEAVY_ATOMS
        or molecule.GetNumAtoms() > _MAX_ATOMS_WITH_HYDROGEN
    ):
        raise InputError(_TOO_LARGE)
    if _ISOTOPE.search(smiles):
        raise InputError("has an isotope label, and only the common isotopes are modelled")
    try:
        molecule.UpdatePropertyCache()
    except Chem.MolSanitizeException, RuntimeError:
        raise InputError("an atom has more bonds than its valence allows") from None
    return molecule


def _smiles_of_inchi(inchi: str) -> str:
    molecule = Chem.MolFromInchi(inchi)
    # RDKit reads some radicals and ions as other molecules, which the way back shows.
    if molecule is None or Chem.MolToInchi(molecule) != inchi:
        raise InputError("an InChI that cannot be read with certainty: give a SMILES")
    if "(H" in inchi:
        raise InputError("this InChI does not say where each hydrogen is: give a SMILES")
    return Chem.MolToSmiles(molecule)


def read_smiles(smiles: Sequence[str]) -> ReadSmiles:
    """Read what can be read. Hydrogens may be implicit, counted in brackets, or atoms."""
    problems: dict[int, str] = {}
    positions = []
    graphs = [_to_graphs([])]
    with rdBase.BlockLogs():
        for first in range(0, len(smiles), _BATCH):
            molecules = []
            for position in range(first, min(first + _BATCH, len(smiles))):
                try:
                    molecules.append(parse_smiles(smiles[position].strip()))
                    positions.append(position)
                except InputError as error:
                    problems[position] = str(error)
            graphs.append(_to_graphs(molecules))
    sizes, atoms, charges = map(np.concatenate, zip(*graphs, strict=True))
    read = np.array(positions, np.int64)
    fits = sizes > 0
    problems |= dict.fromkeys(read[~fits].tolist(), "an atom has more than four neighbours")
    return ReadSmiles(
        canonicalise(starts_of(sizes[fits]), atoms), charges[fits], read[fits], problems
    )


def _to_graphs(molecules: list[Chem.Mol]) -> tuple[Array, Array, Array]:
    """Return heavy-atom counts (zero where a graph does not fit), atoms and formal charges."""
    starts = starts_of(np.array([molecule.GetNumAtoms() for molecule in molecules], np.int64))
    matrices = [Chem.GetAdjacencyMatrix(molecule).ravel() for molecule in molecules]
    adjacency = np.concatenate([np.empty(0, np.int32), *matrices])
    sizes, charges = np.zeros((2, len(molecules)), np.int64)
    atoms = np.zeros((starts[-1], ATOM_WIDTH), np.uint16)
    _fold_hydrogens(starts, _atom_properties(molecules, starts), adjacency, sizes, charges, atoms)
    return sizes, atoms[: sizes.sum()], charges


def _atom_properties(molecules: list[Chem.Mol], starts: Array) -> Array:
    """Each atom's element, hydrogens and charge.

    Asking atom by atom would take ten times as long as parsing. RDKit hashes just these
    properties for a whole molecule in one call, so one atom of each hash is enough to ask.
    """
    hashes: list[int] = []
    for molecule in molecules:
        hashes += rdMolDescriptors.GetConnectivityInvariants(molecule, False)
    _, examples, kinds = np.unique(np.array(hashes, np.uint32), True, True)
    properties = np.zeros((len(examples), 3), np.int64)
    for kind, example in enumerate(examples):
        owner = int(np.searchsorted(starts, example, side="right")) - 1
        atom = molecules[owner].GetAtomWithIdx(int(example - starts[owner]))
        properties[kind] = atom.GetAtomicNum(), atom.GetTotalNumHs(True), atom.GetFormalCharge()
    return properties[kinds]


@kernel
def _fold_hydrogens(
    starts: Array, properties: Array, adjacency: Array, sizes: Array, charges: Array, out: Array
) -> None:
    number_of = np.empty(_MAX_ATOMS_WITH_HYDROGEN, np.int64)
    n_written = matrix = 0
    for molecule in range(len(sizes)):
        own = properties[starts[molecule] : starts[molecule + 1]]
        n_atoms = len(own)
        size = 0
        fits = True
        for atom in range(n_atoms):
            degree = n_heavy_neighbours = 0
            for other in range(n_atoms):
                degree += adjacency[matrix + atom * n_atoms + other]
                n_heavy_neighbours += adjacency[matrix + atom * n_atoms + other] * (
                    own[other, 0] != 1
                )
            charges[molecule] += own[atom, 2]
            fits &= degree <= MAX_DEGREE and own[atom, 1] <= MAX_HYDROGENS
            is_counted_hydrogen = own[atom, 0] == 1 and degree == n_heavy_neighbours == 1
            number_of[atom] = -1 if is_counted_hydrogen else size
            size += not is_counted_hydrogen
        if fits:
            atoms = out[n_written:]
            for atom in range(n_atoms):
                number = number_of[atom]
                if number >= 0:
                    atoms[number, ELEMENT] = own[atom, 0]
                    atoms[number, HYDROGENS] = own[atom, 1]
                    for other in range(atom):
                        if adjacency[matrix + atom * n_atoms + other] and number_of[other] >= 0:
                            add_bond(atoms, number, number_of[other])
            sizes[molecule] = size
            n_written += size
        matrix += n_atoms * n_atoms
