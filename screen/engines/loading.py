"""Building an engine from a model folder."""

from schemas.engines import EngineName
from schemas.model_card import MlpCard, PhysicsCard
from screen.engines.devices import choose_device
from screen.engines.engine import Engine
from screen.engines.mlp.engine import MlpEngine
from screen.engines.model import Model
from screen.structures.vocabulary import Vocabulary


def load_engine(model: Model, name: EngineName, device: str = "cpu") -> Engine:
    card = model.engine_card(name)
    chosen = choose_device(device)
    arrays = model.arrays(name)
    vocabulary = Vocabulary(arrays["vocabulary"])
    engine: Engine
    if isinstance(card, MlpCard):
        engine = MlpEngine(card, vocabulary)
    else:
        # Its kernels and SciPy would slow the MLP's start.
        from screen.engines.physics.engine import PhysicsEngine

        assert isinstance(card, PhysicsCard)
        engine = PhysicsEngine(card, vocabulary)
        # Its own solver runs on the CPU only, so it takes a GPU only when it is told to.
        chosen = chosen if device == "cuda" else choose_device("cpu")
    engine.load_weights(arrays, model.card.format_version)
    engine.move_to(chosen)
    engine.model_hash = model.hash
    return engine
