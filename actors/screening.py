"""The worker of a screening job."""

import os
from functools import cached_property
from typing import Any

import polars as pl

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
        job = self._context.job
        if self._context.level is None:
            return None
        from screen.engines.loading import load_engine

        model = Model(job.model)
        if model.hash != self._context.model_hash:
            raise InputError(
                f"a worker finds another model in {model.folder} than the job began with"
            )
        engine: Any = load_engine(model, job.engine)
        if not self._inference_hosts:
            return engine
        from actors.remote_engine import RemoteMlpEngine

        host = self._inference_hosts[os.getpid() % len(self._inference_hosts)]
        return RemoteMlpEngine(engine, host, may_use_cpu=job.device != "cuda")
