"""The one place that names the engines, with what others must know without loading one."""

from typing import Final, Literal

EngineName = Literal["mlp", "physics"]
# What a user may ask for.
EngineChoice = Literal["auto", EngineName]
AUTO: Final = "auto"
MLP: Final = "mlp"
PHYSICS: Final = "physics"
DEFAULT_ENGINE: Final = AUTO
# The `source` of spectra that were calculated, and that no engine predicted.
DFT: Final = "dft"
SOURCES = (MLP, PHYSICS, DFT)
# A shard is what an interruption can lose, so each takes at most a minute or so.
ROWS_PER_SHARD: dict[EngineName, int] = {MLP: 32768, PHYSICS: 2048}
