"""card.json: what a model is, what it learned from, and what it may be asked."""

from typing import Annotated, Literal

from pydantic import Field

from schemas.convention import SMALL_BASIS_LEVEL
from schemas.validation import Record

MODEL_FORMAT_VERSION = 2
UNKNOWN_LEVEL = "unknown"

ChargeEncoding = Literal["embedding", "one-hot", "none"]
Intensities = Literal["totals", "relative", "absolute"]
Positive = Annotated[int, Field(ge=1)]


class NetworkSettings(Record):
    """The MLP's shape. docs/models.md explains each field."""

    radius: Positive = 11
    min_molecules: Positive = 4
    layers: Annotated[list[Positive], Field(min_length=1)] = [256, 128]
    network_per_band: bool = False
    output: Literal["exp", "abs"] = "exp"
    intensities: Intensities = "totals"
    charge_encoding: ChargeEncoding = "embedding"
    counts_per_atom: bool = True
    global_inputs: bool = True
    level_input: bool = True
    median_for_rare_charges: bool = True


class TrainingSettings(Record):
    epochs: Positive = 100
    batch_size: Positive = 64
    learning_rate: Annotated[float, Field(gt=0)] = 2e-3
    one_cycle: bool = True
    fragment_dropout: Annotated[float, Field(ge=0, lt=1)] = 0.1
    # What a low band with no overlap at all costs, in cm⁻¹ of EMD. EMD alone rewards blur.
    cosine_weight: Annotated[float, Field(ge=0)] = 0.0
    # Stop after this many epochs without a better validation error. None trains for all epochs.
    patience: Positive | None = None
    seed: Annotated[int, Field(ge=0)] = 0


class PhysicsSettings(Record):
    # Of the message passing.
    width: Positive = 48
    rounds: Positive = 3
    # The π electrons' temperature, in |β|.
    smearing: Annotated[float, Field(ge=0)] = 0.01
    steps: Positive = 12000
    batch_size: Positive = 6
    learning_rate: Annotated[float, Field(gt=0)] = 5e-3
    weight_decay: Annotated[float, Field(ge=0)] = 0.04
    max_gradient: Annotated[float, Field(gt=0)] = 150.0
    seed: Annotated[int, Field(ge=0)] = 0


class Evidence(Record):
    """Medians over the DFT rows with one group in one charge, from engines that had not seen them.

    `emd` is the low band's, in cm⁻¹. The others are for the group's own stretch, if it has one:
    its shift in cm⁻¹, and the factor by which its strength is off.
    """

    n_rows: int
    emd: float
    band_shift: float | None = None
    band_factor: float | None = None


class Domain(Record):
    """What an engine answers for in one charge. A molecule with any other group is refused."""

    elements: list[str]
    groups: list[str]
    # It includes the groups that failed.
    evidence: dict[str, Evidence] = {}
    n_dft_rows: int
    max_carbons_in_dft: int
    # Whether intensities are in km/mol. Otherwise each band sums to 1.
    absolute: bool
    # Above this size, the absolute intensities are extrapolated.
    max_carbons_with_absolute_dft: int


class DataSource(Record):
    name: str
    labels: Literal["dft", "model-labelled"]
    n_rows: int


class EngineCard(Record):
    levels: list[str]
    domain: dict[int, Domain]
    data: list[DataSource]
    # The weights of `expected_error`, and the number of held-out DFT rows that they were fitted to.
    error_weights: dict[str, float] | None = None
    n_calibration_rows: int = 0
    # Cards of version 0.1.0 do not state it.
    default_level: str | None = None

    @property
    def main_level(self) -> str:
        """The level to answer at, unless the user names another."""
        unstated = SMALL_BASIS_LEVEL if SMALL_BASIS_LEVEL in self.levels else self.levels[0]
        return self.default_level or unstated


class MlpCard(EngineCard):
    network: NetworkSettings
    training: TrainingSettings
    n_fragments: int
    # The first so many fragments occur in DFT rows, and the others only in model-labelled ones.
    n_dft_fragments: int
    epochs_trained: int = 0


class PhysicsCard(EngineCard):
    training: PhysicsSettings


class ModelCard(Record):
    format_version: int = MODEL_FORMAT_VERSION
    notes: list[str] = []
    mlp: MlpCard | None = None
    physics: PhysicsCard | None = None
