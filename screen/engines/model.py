"""A model on disk: card.json, and a safetensors file for each engine. Reading needs no torch."""

import hashlib
import json
from functools import cached_property
from pathlib import Path

from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from schemas.engines import ENGINES, EngineName
from schemas.errors import InputError
from schemas.job import SHIPPED_MODEL_NAMES
from schemas.model_card import MODEL_FORMAT_VERSION, EngineCard, ModelCard
from screen.spectra.levels import spelt_level
from screen.support.arrays import Array
from screen.support.atomic import replacing

CARD_FILE = "card.json"
# The keys of the DFT skeletons that any stage learned from, and their median spectra.
TRAINING_FILE = "training"
SHIPPED_MODELS = Path(__file__).parent.parent / "weights"


class Model:
    def __init__(self, folder: str | Path | None = None) -> None:
        """A folder, or the name of a shipped model: default, or held-out (folds 2 to 4 only)."""
        is_shipped = folder is None or (
            str(folder) in SHIPPED_MODEL_NAMES and not Path(folder).exists()
        )
        self.folder = (
            SHIPPED_MODELS / (folder or "default") if is_shipped else Path(folder or "")
        ).resolve()
        path = self.folder / CARD_FILE
        if not path.is_file():
            raise InputError(f"{folder} is not a model folder: it has no {CARD_FILE}")
        try:
            values = json.loads(path.read_bytes())
            newer = values["format_version"] > MODEL_FORMAT_VERSION
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{path} is not a model card") from None
        if newer:
            raise InputError(f"{folder} was made by a newer pahscreen: upgrade to use it")
        self.card = ModelCard.checked(values, str(path))

    def engine_card(self, engine: EngineName) -> EngineCard:
        if engine not in ENGINES:
            raise InputError(
                f"engine must be {' or '.join(map(json.dumps, ENGINES))}, not {engine!r}"
            )
        card: EngineCard | None = getattr(self.card, engine, None)
        if card is None:
            raise InputError(f"the model in {self.folder} has no {engine} engine")
        return card

    def level(self, engine: EngineName, wanted: str | None) -> str:
        """The level of theory to answer at: the wanted one, or the one that it mostly learned."""
        card = self.engine_card(engine)
        level = card.main_level if wanted is None else spelt_level(wanted)
        if level not in card.levels:
            raise InputError(f"the model knows the levels {', '.join(card.levels)}, not {wanted}")
        return level

    def arrays(self, name: str) -> dict[str, Array]:
        """The contents of an engine's file, or of TRAINING_FILE."""
        path = self.folder / f"{name}.safetensors"
        try:
            return load_file(path)
        except SafetensorError as error:
            raise InputError(f"{path} is damaged: {error}") from None

    @cached_property
    def hash(self) -> str:
        """SHA-256 over the card and all weights."""
        digest = hashlib.sha256()
        for path in [self.folder / CARD_FILE, *sorted(self.folder.glob("*.safetensors"))]:
            digest.update(path.read_bytes())
        return digest.hexdigest()

    def engine_hash(self, engine: EngineName) -> str:
        """SHA-256 over one engine's card and weights. Training the other leaves it as it is."""
        card = self.engine_card(engine).model_dump_json(exclude_unset=True)
        digest = hashlib.sha256(card.encode())
        digest.update((self.folder / f"{engine}.safetensors").read_bytes())
        return digest.hexdigest()


def write_model(folder: Path, card: ModelCard, files: dict[str, dict[str, Array]]) -> Model:
    """The card goes last, so that a folder with a card is a whole model."""
    contents = {f"{name}.safetensors": save(arrays) for name, arrays in files.items()}
    contents[CARD_FILE] = card.model_dump_json(indent=1).encode() + b"\n"
    for name, content in contents.items():
        with replacing(folder / name) as partial:
            partial.write_bytes(content)
    return Model(folder)
