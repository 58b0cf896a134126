"""Building an engine from a model folder."""

from schemas.engines import ENGINES, EngineName
from schemas.errors import InputError
from schemas.model_card import MlpCard, PhysicsCard
from screen.engines.devices import choose_device
from screen.engines.engine import Engine
from screen.engines.mlp.engine import MlpEngine
from screen.engines.model import Model
from screen.structures.vocabulary import Vocabulary


def load_engine(model: Model, name: EngineName, device: str = "cpu") -> Engine:
    card = model.engine_card(name)
    if device == "cuda" and not ENGINES[name].runs_on_gpu:
        raise InputError("device cuda: only the MLP runs on a GPU; use cpu or auto")
    chosen = choose_device(device)
    arrays = model.arrays(name)
    vocabulary = Vocabulary(arrays["vocabulary"])
    engine: Engine
    if isinstance(card, MlpCard):
        engine = MlpEngine(card, vocabulary)
        engine.load_weights(arrays)
        engine.move_to(chosen)
    else:
        # Its kernels and SciPy would slow the MLP's start.
        from screen.engines.physics.engine import PhysicsEngine

        assert isinstance(card, PhysicsCard)
        engine = PhysicsEngine(card, vocabulary)
        engine.load_weights(arrays)
    engine.model_hash = model.hash
    return engine
