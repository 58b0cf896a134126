"""The worker of a screening job."""

import os
from functools import cached_property
from typing import Any

import polars as pl

from schemas.engines import MLP, EngineName
from schemas.errors import InputError
from screen.engines.model import Model
from screen.pipeline.context import Context
from screen.pipeline.survey import Surveyed, survey

MARKER = "marker"


class ScreeningWorker:
    def __init__(self, context: Context, inference_hosts: list[Any]) -> None:
        self._context = context
        self._inference_hosts = inference_hosts

    def sees_output(self) -> bool:
        return self._context.work.exists(MARKER)

    def survey(self, index: int, block: Any) -> Surveyed:
        return survey(self._context, index, block)

    def screen(
        self, index: int, user_columns: dict[str, pl.DataType], columns: list[str]
    ) -> dict[str, str]:
        # The driver imports this module too, and should not wait for what only workers use.
        from screen.pipeline.shard import screen_shard

        return screen_shard(self._context, index, user_columns, columns, self._engine)

    @cached_property
    def _engine(self) -> Any:
        coverage = self._context.coverage
        if coverage is None:
            return None
        from screen.engines.router import Router

        return Router(coverage, self._load, in_bulk=True)

    def _load(self, name: EngineName) -> Any:
        from screen.engines.loading import load_engine

        job = self._context.job
        model = Model(job.model)
        if model.hash != self._context.model_hash:
            raise InputError(
                f"a worker finds another model in {model.folder} than the job began with"
            )
        engine: Any = load_engine(model, name)
        if name != MLP or not self._inference_hosts:
            return engine
        from actors.remote_engine import RemoteMlpEngine

        host = self._inference_hosts[os.getpid() % len(self._inference_hosts)]
        return RemoteMlpEngine(engine, host, may_use_cpu=job.device != "cuda")
