"""The worker of a screening job."""

import os
from functools import cached_property, partial
from typing import Any

import polars as pl

from actors.inference import send_inference_to
from schemas.errors import InputError
from screen.models.folder import Model
from screen.pipeline.context import Context
from screen.pipeline.survey import Surveyed, survey

MARKER = "marker"


class ScreeningWorker:
    def __init__(self, context: Context, inference_hosts: list[Any]) -> None:
        self._context, self._inference_hosts = context, inference_hosts

    def sees_output(self) -> bool:
        return self._context.work.exists(MARKER)

    def survey(self, index: int, block: Any) -> Surveyed:
        return survey(self._context, index, block)

    def screen(self, index: int, user_columns: dict[str, pl.DataType]) -> dict[str, str]:
        # The driver imports this module too, and should not wait for what only workers use.
        from screen.pipeline.shard import screen_shard

        return screen_shard(self._context, index, user_columns, self._predictor)

    @cached_property
    def _predictor(self) -> Any:
        job = self._context.job
        if self._context.level is None:
            return None
        from screen.models.engines import load_engine, predict_all

        model = Model(job.model)
        if model.hash != self._context.model_hash:
            raise InputError(
                f"a worker finds another model in {model.folder} than the job began with"
            )
        engine, hosts = load_engine(model, job.engine), self._inference_hosts
        if hosts:
            send_inference_to(engine, hosts[os.getpid() % len(hosts)], job.device != "cuda")
        return partial(predict_all, engine, level=self._context.level)
