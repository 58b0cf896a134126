"""The vibrational model's training loop."""

from pathlib import Path

import numpy as np
import torch

from schemas.model_card import PhysicsCard, PhysicsSettings
from screen.engines.physics.network import VibrationalNetwork
from screen.formats.references.table import References
from screen.structures.groups import GROUP_BIT
from screen.support.arrays import Array
from screen.support.progress import Report, silent
from screen.training.checkpoint import Checkpoint, signature
from screen.training.optimiser import Adam, one_cycle
from screen.training.physics_loss import Stack
from screen.training.soap import Soap

# Other levels of theory should differ little from the main one.
_LEVEL_WEIGHT_DECAY = 0.1
# A stack has `batch_size` rows of this many heavy atoms, fewer of more, and up to twice as many.
_TYPICAL_ATOMS = 32
_STACKS_PER_STEP = 2
# Adam's rate for all but the network's matrices. An entry of a table has to move far by itself.
_TABLE_RATE = 3.0
# A row's cost grows as the cube of its size, and a large flake teaches little more. Rows with
# more heavy atoms than this are drawn less often.
_LARGE_ATOMS = 100
# Stacks are drawn by stratum, with these shares at most, since the rare ones teach the most.
_STRATA = {"dipoles": 0.3, "ions": 0.05, "unnormalised": 0.05, "unusual": 0.04}
_MAX_OVERSAMPLING = 12


class PhysicsTrainer:
    """It runs on the CPU: its stacks are too small for a GPU to gain anything."""

    def __init__(
        self,
        network: VibrationalNetwork,
        card: PhysicsCard,
        references: References,
        settings: PhysicsSettings,
    ) -> None:
        self._network = network
        self._card = card
        self._references = references
        self._settings = settings
        parameters = dict(network.named_parameters())
        matrices = [name for name in parameters if name.endswith(".weight")]
        self._soap = Soap((name, parameters.pop(name)) for name in matrices)
        self._adam = Adam(parameters.items())

    def fit(self, checkpoint_path: Path, report: Report = silent) -> None:
        settings = self._settings
        members, chances = self._plan_stacks()
        stacks: dict[int, Stack] = {}
        tensors = self._network.state_dict() | self._adam.tensors | self._soap.tensors
        run = signature(
            settings, self._card.levels, self._card.main_level, self._references.spectra.shares
        )
        checkpoint = Checkpoint(checkpoint_path, run)
        for step in range(checkpoint.restore(tensors).get("step", 0), settings.steps):
            report("physics steps", step, settings.steps)
            random = np.random.default_rng([settings.seed, step])
            for index in random.choice(len(chances), _STACKS_PER_STEP, p=chances):
                if index not in stacks:
                    stacks[index] = Stack(self._references.take(members[index]), self._card)
                (stacks[index].losses(self._network).mean() / _STACKS_PER_STEP).backward()
            self._update(step)
            if checkpoint.due or step == settings.steps - 1:
                checkpoint.save(tensors, {"step": step + 1})
        report("physics steps", settings.steps, settings.steps)

    def _update(self, step: int) -> None:
        rate = self._settings.learning_rate * one_cycle(step / self._settings.steps)
        network = self._network
        torch.nn.utils.clip_grad_norm_(network.parameters(), self._settings.max_gradient)
        self._adam.step_at(rate * _TABLE_RATE)
        self._soap.step_at(rate, step)
        with torch.no_grad():
            for name, parameter in network.local.named_parameters():
                decay = _LEVEL_WEIGHT_DECAY if name == "levels" else self._settings.weight_decay
                parameter.mul_(1 - rate * decay)
            # So that a type of pair that no row has ends with no coupling.
            network.couplings[..., 1:] *= 1 - rate * self._settings.weight_decay
            network.local.levels[self._card.levels.index(self._card.main_level)] = 0

    def _plan_stacks(self) -> tuple[list[Array], Array]:
        """The rows of each stack, all of one stratum and about one size, and its chance."""
        frame = self._references.frame
        molecules = self._references.molecules
        sizes = molecules.skeletons.sizes
        conditions = {
            "dipoles": frame["dipole_derivatives"].is_not_null().to_numpy(),
            "ions": self._references.charges != 0,
            "unnormalised": ~frame["absolute"].to_numpy(),
            "unusual": molecules["groups"] != GROUP_BIT["aromatic carbon"],
        }
        share_of_stratum = [*(_STRATA[name] for name in conditions), 0]
        strata = np.select(list(conditions.values()), range(len(conditions)), len(conditions))
        weights = np.minimum(1, (_LARGE_ATOMS / sizes) ** 2)
        # Tables list close isomers together, and those would teach the same.
        shuffled = np.random.default_rng(self._settings.seed).permutation(len(frame))
        members = []
        for stratum, share in enumerate(share_of_stratum):
            own = shuffled[strata[shuffled] == stratum]
            plain_share = 1 - sum(share_of_stratum)
            n_plain = (strata == len(conditions)).sum()
            weights[own] *= np.clip(
                share / plain_share * n_plain / max(len(own), 1), 1, _MAX_OVERSAMPLING
            )
            waiting = own[np.argsort(-sizes[own], kind="stable")]
            while len(waiting):
                factor = min(_TYPICAL_ATOMS / sizes[waiting[0]], 2)
                stack, waiting = np.split(
                    waiting, [max(1, round(factor * self._settings.batch_size))]
                )
                members.append(stack)
        chances = np.array([weights[stack].sum() for stack in members])
        return members, chances / chances.sum()
