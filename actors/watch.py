"""Waiting for a cluster's answers, and saying why when they do not come."""

import logging
import time
from collections.abc import Callable
from typing import Any

import ray

from schemas.errors import JobError

# A shard takes at most a minute or so, and most take a second.
QUIET_SECONDS = 30.0
_SECONDS_BETWEEN_LOOKS = 5.0
_SECONDS_WITHOUT_NODES = 600.0
_LOG = logging.getLogger(__name__)


class Watch:
    """`quiet_seconds` is how long the workers may be silent before that is reported."""

    def __init__(self, quiet_seconds: float) -> None:
        self._quiet_seconds = quiet_seconds
        self._nodes = _living_nodes()
        self._looked_at = self._had_nodes_at = time.monotonic()

    def wait(self, get: Callable[..., Any]) -> Any:
        """Call `get(timeout=...)` until it returns."""
        started = time.monotonic()
        next_note = started + self._quiet_seconds
        while True:
            if time.monotonic() - self._looked_at >= _SECONDS_BETWEEN_LOOKS:
                self._look_at_nodes()
            try:
                return get(timeout=_SECONDS_BETWEEN_LOOKS)
            except TimeoutError as error:
                # A task's own TimeoutError is a failure, and not ours.
                if isinstance(error, ray.exceptions.RayTaskError):
                    raise
            if (now := time.monotonic()) >= next_note:
                _LOG.warning("no worker has answered for %.0f s: %s", now - started, self._cause())
                next_note = now + (now - started)

    def _look_at_nodes(self) -> None:
        nodes = _living_nodes()
        for lost in self._nodes.keys() - nodes.keys():
            rest = "its work goes to the others" if nodes else "waiting for a node with CPUs"
            _LOG.warning("the node at %s is lost: %s", self._nodes[lost], rest)
        self._nodes = nodes
        self._looked_at = time.monotonic()
        if nodes:
            self._had_nodes_at = self._looked_at
        elif self._looked_at - self._had_nodes_at > _SECONDS_WITHOUT_NODES:
            raise JobError("the Ray cluster has lost every node with a CPU")

    def _cause(self) -> str:
        if not self._nodes:
            return "waiting for a node with CPUs"
        if not ray.available_resources().get("CPU"):
            return "waiting for CPUs, all of which Ray has given to other work"
        return "they are starting, busy, cut off, or waiting for the output's storage"


def _living_nodes() -> dict[str, str]:
    """The address of each node that has CPUs, by its id."""
    return {
        node["NodeID"]: node["NodeManagerAddress"]
        for node in ray.nodes()
        if node["Alive"] and node["Resources"].get("CPU")
    }
