"""A model on disk: card.json, and a safetensors file for each engine. Reading needs no torch."""

import hashlib
import json
from functools import cached_property
from pathlib import Path
from typing import get_args

from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from schemas.engines import AUTO, EngineChoice, EngineName
from schemas.errors import InputError
from schemas.job import SHIPPED_MODEL_NAMES
from schemas.model_card import MODEL_FORMAT_VERSION, EngineCard, ModelCard
from screen.engines.domain import Coverage
from screen.spectra.levels import spelt_level
from screen.structures.groups import REFINEMENTS
from screen.support.arrays import Array
from screen.support.atomic import replacing

CARD_FILE = "card.json"
# The keys of the DFT skeletons that any stage learned from, and their median spectra.
TRAINING_FILE = "training"
SHIPPED_MODELS = Path(__file__).parent.parent / "weights"
_FORMAT_1_PHYSICS = {"width": 32, "rounds": 2, "smearing": 0.0}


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
        except ValueError, KeyError, TypeError:
            raise InputError(f"{path} is not a model card") from None
        if newer:
            raise InputError(f"{folder} was made by a newer pahscreen: upgrade to use it")
        self.card = ModelCard.checked(values, str(path))
        if self.card.format_version == 1:
            _upgrade(self.card)

    def engine_card(self, engine: EngineName) -> EngineCard:
        card: EngineCard | None = getattr(self.card, engine)
        if card is None:
            raise InputError(f"the model in {self.folder} has no {engine} engine")
        return card

    def engine_cards(self, choice: EngineChoice) -> dict[EngineName, EngineCard]:
        """Those of the engines that may answer."""
        if choice not in get_args(EngineChoice):
            raise InputError(f'engine must be "auto", "mlp" or "physics", not {choice!r}')
        present = [name for name in get_args(EngineName) if getattr(self.card, name)]
        return {name: self.engine_card(name) for name in (present if choice == AUTO else [choice])}

    def coverage(self, choice: EngineChoice) -> Coverage:
        return Coverage({name: card.domain for name, card in self.engine_cards(choice).items()})

    def levels(self, choice: EngineChoice) -> list[str]:
        first, *others = self.engine_cards(choice).values()
        return [level for level in first.levels if all(level in card.levels for card in others)]

    def level(self, choice: EngineChoice, wanted: str | None) -> str:
        """The level of theory to answer at: the wanted one, or the model's own."""
        *_, card = self.engine_cards(choice).values()
        level = card.main_level if wanted is None else spelt_level(wanted)
        if level not in (known := self.levels(choice)):
            raise InputError(f"the model knows the levels {', '.join(known)}, not {level}")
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

    def engine_hash(self, choice: EngineChoice) -> str:
        """SHA-256 over the cards and weights that may answer. Another engine's do not count."""
        digest = hashlib.sha256()
        for name, card in self.engine_cards(choice).items():
            digest.update(card.model_dump_json(exclude_unset=True).encode())
            digest.update((self.folder / f"{name}.safetensors").read_bytes())
        return digest.hexdigest()


def _upgrade(card: ModelCard) -> None:
    """Say what format 1 took for granted, so that such a model answers as it did."""
    if card.physics:
        card.physics.training = card.physics.training.model_copy(update=_FORMAT_1_PHYSICS)
    for domain in card.mlp.domain.values() if card.mlp else ():
        domain.groups += REFINEMENTS


def write_model(folder: Path, card: ModelCard, files: dict[str, dict[str, Array]]) -> Model:
    """The card goes last, so that a folder with a card is a whole model."""
    contents = {f"{name}.safetensors": save(arrays) for name, arrays in files.items()}
    contents[CARD_FILE] = card.model_dump_json(indent=1).encode() + b"\n"
    for name, content in contents.items():
        with replacing(folder / name) as partial:
            partial.write_bytes(content)
    return Model(folder)
