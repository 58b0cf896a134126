"""Strict pydantic records whose mistakes are named by field."""

import difflib
from collections.abc import Iterable
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from schemas.errors import InputError


def suggestion(word: str, known: Iterable[str]) -> str:
    """A hint at the known name that is nearest to a misspelt one, or nothing."""
    close = difflib.get_close_matches(word.lower(), list(known), n=1)
    return f" (did you mean {close[0]}?)" if close else ""


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True, protected_namespaces=())

    @classmethod
    def checked(cls, values: Any, origin: str) -> Self:
        """Build the record, or raise an InputError that lists each wrong field of `origin`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = "; ".join(cls._explain(problem) for problem in error.errors())
            raise InputError(f"{origin}: {problems}") from None

    @classmethod
    def _explain(cls, problem: Any) -> str:
        field = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            return f"{field}: unknown field{suggestion(field, cls.model_fields)}"
        message = problem["msg"].removeprefix("Value error, ")
        return f"{field}: {message}" if field else message
