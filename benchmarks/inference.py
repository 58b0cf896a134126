"""The network alone, on any device: `python -m benchmarks.inference [cpu|cuda]`.

It needs only NumPy, numba, torch and safetensors, so it runs on a bare GPU machine.
"""

import json
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from safetensors.numpy import load_file

from screen.engines.mlp.network import Network
from screen.engines.mlp.overall import N_OVERALL_INPUTS
from screen.engines.mlp.precision import probe_batch, try_precision
from screen.structures.vocabulary import Vocabulary

_MODEL = Path(__file__).parent.parent / "screen/weights/default"
_MOLECULES = 4096
_REPEATS = 5


def main(device: torch.device) -> None:
    card = json.loads((_MODEL / "card.json").read_bytes())["mlp"]
    arrays = load_file(_MODEL / "mlp.safetensors")
    settings: Any = SimpleNamespace(**card["network"])
    network = Network(settings, card["n_fragments"], N_OVERALL_INPUTS, len(card["levels"]))
    network.load_state_dict({name: torch.from_numpy(arrays[name]) for name in network.state_dict()})
    network.to(device)
    batch = probe_batch(Vocabulary(arrays["vocabulary"]), settings, _MOLECULES)
    for precision in (None, torch.float16 if device.type == "cuda" else torch.bfloat16):
        added = try_precision(network, batch.to(device), precision) if precision else 0
        network.precision = precision
        started = time.perf_counter()
        for _ in range(_REPEATS):
            network.predict(batch.to(device)).shares.cpu()
        rate = _REPEATS * len(batch.charge_index) / (time.perf_counter() - started)
        print(
            f"{device} {precision or torch.float32}: {rate:,.0f} spectra/s, adds {added:.3f} cm-1"
        )


if __name__ == "__main__":
    main(
        torch.device(
            sys.argv[1] if len(sys.argv) > 1 else "cuda" if torch.cuda.is_available() else "cpu"
        )
    )
