"""The speed of `import` and of the paper preset's training."""

import time
from pathlib import Path

import numpy as np
import polars as pl
import torch

import screen
from benchmarks import measure
from benchmarks.baselines import N_FRAGMENTS, paper_networks
from benchmarks.workspace import Workspace
from schemas.convention import DEFAULT_LEVEL
from schemas.model_card import MlpCard
from screen.engines.devices import one_thread
from screen.engines.mlp.engine import MlpEngine
from screen.structures.checks import require_smiles
from screen.structures.ecfp import ecfp_counts
from screen.structures.vocabulary import Vocabulary
from screen.training.mlp_trainer import MlpTrainer, TrainingSet
from screen.training.presets import PRESETS

_XML_BYTES = 500_000_000
_XML_SPECIES = 12
_TRAINING_ROWS = 320


def training(workspace: Workspace) -> dict[str, pl.DataFrame]:
    path = _large_xml(workspace)
    imported = measure.pahscreen("import", path, "--out", workspace.folder / "imported.parquet")
    with one_thread():
        sparse, dense = _epoch_seconds(workspace)
    rows = [
        {
            "task": f"import {path.stat().st_size / 1e6:.0f} MB of XML",
            "seconds": imported.seconds,
            "peak_mb": imported.total_mb,
        },
        {
            "task": f"paper preset, epoch of {_TRAINING_ROWS} rows, lazy fused Adam",
            "seconds": sparse,
        },
        {"task": "the same with dense inputs and plain Adam", "seconds": dense},
    ]
    return {"training": pl.DataFrame(rows)}


def _large_xml(workspace: Workspace) -> Path:
    """A few exported species, over and over.

    Each copy is read, and its skeleton derived, in full.
    """
    seed = workspace.folder / "seed.xml"
    path = workspace.folder / "large.xml"
    screen.open(workspace.database("small")).export(
        seed, "charge = 1 and n_carbon > 60", limit=_XML_SPECIES
    )
    opening, _, rest = (
        seed.read_text().replace("<method>predicted", "<method>RB3LYP").partition("<species>")
    )
    species, _, ending = rest.partition("</species>")
    with path.open("w") as file:
        file.writelines(
            [
                opening,
                "<species>",
                *[species] * -(-round(_XML_BYTES * workspace.scale) // len(species)),
            ]
        )
        file.writelines(["</species>", ending])
    return path


def _epoch_seconds(workspace: Workspace) -> tuple[float, float]:
    """Both have the paper's 42,535 features, taken from real fingerprints."""
    molecules = require_smiles(workspace.random_smiles("small", 2000)).molecules
    identifiers, counts = np.unique(ecfp_counts(molecules.skeletons).features, return_counts=True)
    vocabulary = Vocabulary(identifiers[np.argsort(-counts)[:N_FRAGMENTS]])
    network, settings = PRESETS["paper"]
    card = MlpCard(
        levels=[DEFAULT_LEVEL],
        domain={},
        data=[],
        network=network,
        training=settings,
        n_fragments=len(vocabulary),
        n_dft_fragments=0,
    )
    n_rows = min(_TRAINING_ROWS, workspace.count(_TRAINING_ROWS))
    engine = MlpEngine(card, vocabulary)
    spectra = screen.predict(molecules.smiles[:n_rows].astype(str).tolist())
    examples = TrainingSet(engine, [spectra])
    trainer = MlpTrainer(engine, examples, np.ones(n_rows, int), settings, torch.device("cpu"))
    sparse = measure.best_of(lambda: trainer.run_epoch(0), 1)

    starts, columns, values = map(torch.from_numpy, examples.inputs.fragments)
    inputs = torch.zeros(n_rows, N_FRAGMENTS)
    inputs[torch.arange(n_rows).repeat_interleave(starts.diff()), columns] = values
    networks = paper_networks()
    adam = torch.optim.Adam(
        [p for own in networks for p in own.parameters()], settings.learning_rate
    )
    marks = []
    for batch in (inputs[:1], *inputs.split(settings.batch_size)):
        for own in networks:
            own(batch @ own.fragments, torch.zeros(len(batch), dtype=torch.long)).cumsum(1).sub(
                0.5
            ).abs().sum().backward()
        adam.step()
        adam.zero_grad()
        marks.append(time.perf_counter())
    return sparse, marks[-1] - marks[0]
