"""Molecules, oracles and launchers that many tests share."""

import hashlib
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from rdkit import Chem

import screen
from actors.screening import MARKER, ScreeningWorker
from jobs.screening import fill, job_context, job_manifest
from schemas.grid import BANDS, BIN_WIDTH
from schemas.job import load_job
from screen.database.writer import claim
from screen.structures.checks import require_smiles
from screen.structures.enumeration import blocks, enumerate_block
from screen.structures.lattice import benzenoid_skeletons
from screen.structures.molecules import Molecules

ROOT = Path(__file__).parent.parent
PAHSCREEN = str(Path(sys.executable).with_name("pahscreen"))

BENZENE = "c1ccccc1"
NAPHTHALENE = "c1ccc2ccccc2c1"
ANTHRACENE = "c1ccc2cc3ccccc3cc2c1"
PHENANTHRENE = "c1ccc2c(c1)ccc1ccccc12"
PYRENE = "c1cc2ccc3cccc4ccc(c1)c2c34"
CORONENE = "c1cc2ccc3ccc4ccc5ccc6ccc1c1c2c3c4c5c61"
PHENALENYL = "c1cc2cccc3cccc(c1)c23"
TRIANGULENE = "c1cc2cc3cccc4cc5cccc6cc(c1)c2c(c34)c56"
HELICENE_4 = "c1ccc2c(c1)ccc1ccc3ccccc3c12"
HELICENE_5 = "c1ccc2c(c1)ccc1ccc3ccc4ccccc4c3c12"
AZULENE = "c1ccc2cccc2cc1"
QUINOLINE = "c1ccc2ncccc2c1"
NAPHTHOL = "Oc1cccc2ccccc12"
INDENE = "C1C=Cc2ccccc12"
FLUORANTHENE = "c1ccc2c(c1)-c1cccc3cccc-2c13"
CYANONAPHTHALENE = "N#Cc1cccc2ccccc12"
CORANNULENE = "c1cc2ccc3ccc4ccc5ccc1c1c2c3c4c51"
FULLERENE = (
    "c12c3c4c5c1c1c6c7c2c2c8c3c3c9c4c4c%10c5c5c1c1c6c6c%11c7c2c2c7c8c3c3c8c9c4c4c9c%10c5c5c1c1"
    "c6c6c%11c2c2c7c3c3c8c4c4c9c5c1c1c6c2c3c41"
)


def molecules_of(*smiles):
    return require_smiles(smiles, only_pahs=False).molecules


def benzenoid_batches(max_hexagons):
    for block in blocks(max_hexagons):
        cells = enumerate_block(block)
        starts = np.arange(len(cells) + 1) * block.n_hexagons
        yield Molecules(benzenoid_skeletons(starts, cells.ravel()))


def rdkit_skeleton(smiles):
    """Heavy atoms with their hydrogen counts and single bonds, built by RDKit alone."""
    molecule = Chem.MolFromSmiles(smiles, sanitize=False)
    molecule.UpdatePropertyCache()
    molecule = Chem.RemoveHs(molecule, updateExplicitCount=True, sanitize=False)
    molecule.UpdatePropertyCache()
    for atom in molecule.GetAtoms():
        atom.SetNumExplicitHs(atom.GetTotalNumHs())
        atom.SetNoImplicit(True)
        atom.SetIsAromatic(False)
        atom.SetFormalCharge(0)
    for bond in molecule.GetBonds():
        bond.SetBondType(Chem.BondType.SINGLE)
        bond.SetIsAromatic(False)
    molecule.UpdatePropertyCache(strict=False)
    Chem.FastFindRings(molecule)
    return molecule


def shuffled_smiles(smiles, seed):
    molecule = rdkit_skeleton(smiles)
    order = np.random.default_rng(seed).permutation(molecule.GetNumAtoms()).tolist()
    return Chem.MolToSmiles(
        Chem.RenumberAtoms(molecule, order), canonical=False, allHsExplicit=True
    )


def emd(first, second, band=BANDS[0]):
    """Row by row, in cm⁻¹."""
    a, b = (np.cumsum(values[..., band], axis=-1, dtype=float) for values in (first, second))
    return np.abs(a / a[..., -1:] - b / b[..., -1:]).sum(axis=-1) * BIN_WIDTH


class InProcess:
    """Stands in for `Workers` at any size, where Ray itself is not what a test is about."""

    def __init__(self, context):
        self._context = context
        self._worker = ScreeningWorker(context, [])

    def surveys(self):
        return (self._worker.survey(*task) for task in enumerate(self._context.library.blocks()))

    def shards(self, tasks, seconds):
        return enumerate(self._worker.screen(*task) for task in tasks)


def screen_in_process(out, rows_per_shard=None, **fields):
    context = job_context(load_job(None, out=str(out), **fields))
    context = replace(context, rows_per_shard=rows_per_shard or context.rows_per_shard)
    with claim(context.folder, job_manifest(context)) as writer:
        context.work.write(MARKER, b"")
        fill(context, writer, InProcess(context))
        writer.finish()
    return screen.open(out)


def run_command(*arguments, **options):
    command = [PAHSCREEN, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)


def file_digests(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(p.relative_to(folder)): hashlib.sha256(p.read_bytes()).hexdigest() for p in files}
