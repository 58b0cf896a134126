"""The one place that names the engines, with what others must know without loading one."""

from typing import Final, Literal, NamedTuple

EngineName = Literal["mlp", "physics"]
MLP: Final = "mlp"
PHYSICS: Final = "physics"
DEFAULT_ENGINE: Final = MLP
# The `source` of spectra that were calculated, and that no engine predicted.
DFT: Final = "dft"


class EngineFacts(NamedTuple):
    # A shard is what an interruption can lose, so each takes at most a minute or so.
    rows_per_shard: int
    runs_on_gpu: bool
    gives_lines: bool


ENGINES: dict[EngineName, EngineFacts] = {
    MLP: EngineFacts(rows_per_shard=32768, runs_on_gpu=True, gives_lines=False),
    PHYSICS: EngineFacts(rows_per_shard=512, runs_on_gpu=False, gives_lines=True),
}
