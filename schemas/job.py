"""A screening job, as a TOML file or command-line options give it."""

import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from schemas import limits
from schemas.derivatives import parse_groups, parse_list
from schemas.engines import DEFAULT_ENGINE, EngineChoice
from schemas.errors import InputError
from schemas.formula import Formula
from schemas.validation import Record

_OPEN_END = 2**31 - 1
_MOLECULE_SUFFIX = re.compile(r"\.(smi|smiles|txt|csv|tsv|parquet|sdf|mol2?|xyz|gz|xlsx)$")


def _parse_range(value: Any) -> Any:
    if isinstance(value, int):
        return value, value
    if isinstance(value, str):
        low, colon, high = value.partition(":")
        try:
            return int(low.strip() or 0), int((high if colon else low).strip() or _OPEN_END)
        except ValueError:
            raise ValueError(f"write a range as MIN:MAX, not {value!r}") from None
    return value


def _ordered(bounds: tuple[int, int]) -> tuple[int, int]:
    if not 0 <= bounds[0] <= bounds[1] <= _OPEN_END:
        raise ValueError("a range needs 0 <= MIN <= MAX")
    return bounds


def parse_charges(value: Any) -> list[int]:
    """Sorted, distinct charges from a number, a list or text such as "-1,0,+1"."""
    items = value if isinstance(value, list | tuple) else str(value).split(",")
    try:
        charges = sorted({int(str(item).replace("−", "-")) for item in items})
    except ValueError:
        charges = []
    if not charges or not set(charges) <= set(limits.CHARGES):
        raise InputError(f"charges must be among -1, 0, 1 and 2, not {value!r}")
    return charges


def names_a_file(text: str) -> bool:
    """Whether text that could also be a SMILES is meant as a file's name."""
    # Unlike Path's, this test takes text that is too long to be a file's name.
    return bool(_MOLECULE_SUFFIX.search(text.lower())) or os.path.isfile(text)  # noqa: PTH113


def _parse_parents(value: Any) -> Path | list[str]:
    if isinstance(value, Path) or (isinstance(value, str) and names_a_file(value)):
        return Path(value)
    if not parse_list(value):
        raise ValueError("give SMILES, or a file")
    return parse_list(value)


def _benzenoid_formula(text: str) -> str:
    formula = Formula.parse(text)
    if formula.n_nitrogen or formula.n_oxygen:
        raise ValueError("a benzenoid has only C and H: for others, see derivatives_of")
    if formula.n_hexagons is None:
        raise ValueError(f"no benzenoid is {formula}")
    if formula.n_carbon > limits.MAX_HEAVY_ATOMS:
        raise ValueError(f"at most {limits.MAX_HEAVY_ATOMS} carbons")
    return str(formula)


Range = Annotated[tuple[int, int], BeforeValidator(_parse_range), AfterValidator(_ordered)]
Count = Annotated[int, Field(ge=1, lt=2**62, strict=True)]
Device = Literal["auto", "cpu", "cuda"]
SizeMeasure = Literal["n_carbon", "n_rings", "size_class"]

SHIPPED_MODEL_NAMES = ("default", "held-out")

_LIBRARIES = (
    "max_hexagons",
    "max_hydrogens",
    "formula",
    "sample",
    "input",
    "derivatives_of",
    "dft",
)
_SAMPLER_OPTIONS = ("edge_nitrogen", "inner_nitrogen", "pentagons")
_PREDICTION_OPTIONS = ("engine", "model", "level")
# Each of these has no effect without the other field.
_NEEDS = dict.fromkeys(("seed", *_SAMPLER_OPTIONS), "sample") | {
    "groups": "derivatives_of",
    "max_substitutions": "derivatives_of",
    "select_within": "select",
}
_PATHS = ("input", "dft", "model", "out")
# These say where and how a job runs. They never change what it computes.
_EXECUTION = {"out", "workers", "device", "address"}


class Filters(Record):
    """Conditions on molecules. None means no condition."""

    carbons: Range | None = None
    hydrogens: Range | None = None
    condensation: Literal["cata", "peri"] | None = None
    kekulean: bool | None = None
    planar: bool | None = None

    @property
    def has_filters(self) -> bool:
        return any(getattr(self, name) is not None for name in Filters.model_fields)


class Job(Filters):
    """docs/screening.md explains each field."""

    max_hexagons: Annotated[Count, Field(le=limits.MAX_HEXAGONS)] | None = None
    max_hydrogens: Annotated[Count, Field(ge=6, le=limits.MAX_HYDROGENS)] | None = None
    formula: Annotated[str, AfterValidator(_benzenoid_formula)] | None = None
    sample: Annotated[Count, Field(le=limits.MAX_SAMPLE)] | None = None
    input: Path | None = None
    derivatives_of: Annotated[Path | list[str], BeforeValidator(_parse_parents)] | None = None
    dft: Path | None = None

    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    edge_nitrogen: Range | None = None
    inner_nitrogen: Range | None = None
    pentagons: Range | None = None
    groups: Annotated[list[str], BeforeValidator(parse_groups)] | None = None
    max_substitutions: Annotated[Count, Field(le=limits.MAX_SUBSTITUTIONS)] | None = None
    smiles_column: Annotated[str, BeforeValidator(str)] | None = None
    charge_column: Annotated[str, BeforeValidator(str)] | None = None

    limit: Count | None = None
    select: Count | None = None
    select_within: SizeMeasure | None = None
    charges: Annotated[list[int], BeforeValidator(parse_charges)] | None = None

    engine: EngineChoice = DEFAULT_ENGINE
    model: Path | None = None
    level: str | None = None

    out: Annotated[str, BeforeValidator(str)] | None = None
    workers: Annotated[Count, Field(le=limits.MAX_WORKERS)] | None = None
    device: Device = "auto"
    address: str | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        given = [name for name in _LIBRARIES if getattr(self, name) is not None]
        if len(given) != 1:
            found = f", not {' and '.join(given)}" if given else ""
            raise ValueError(f"give one of {', '.join(_LIBRARIES)}{found}")
        chosen = {name for name in self.model_fields_set if getattr(self, name) is not None}
        for name, needed in _NEEDS.items():
            if name in chosen and getattr(self, needed) is None:
                raise ValueError(f"{name}: needs {needed}")
        for name in chosen & {"smiles_column", "charge_column"}:
            if self.file is None or self.dft is not None:
                raise ValueError(f"{name}: needs input, or a file for derivatives_of")
        for name in _PREDICTION_OPTIONS:
            if name in chosen and self.dft is not None:
                raise ValueError(
                    f"{name}: does not go with dft, whose spectra are stored as they are"
                )
        if self.sample is not None:
            self._check_sampler()
        return self

    def _check_sampler(self) -> None:
        if self.carbons is None or not 6 <= self.carbons[1] <= limits.MAX_SAMPLED_CARBONS:
            raise ValueError(
                f"carbons: sample needs a range MIN:MAX within 6:{limits.MAX_SAMPLED_CARBONS}"
            )
        for name in _SAMPLER_OPTIONS:
            if (getattr(self, name) or (0, 0))[1] > limits.MAX_SAMPLED_CHANGES:
                raise ValueError(f"{name}: at most {limits.MAX_SAMPLED_CHANGES} in a molecule")

    @property
    def max_molecules(self) -> int | None:
        """How many distinct molecules the library is cut to, before any selection."""
        return min(filter(None, (self.limit, self.sample)), default=None)

    @property
    def file(self) -> Path | None:
        """The file that the molecules come from."""
        parents = self.derivatives_of if isinstance(self.derivatives_of, Path) else None
        return self.input or self.dft or parents

    @property
    def has_only_benzenoids(self) -> bool:
        are_changed = any(getattr(self, name) for name in _SAMPLER_OPTIONS)
        return not (are_changed or self.file or self.derivatives_of)

    def identity(self) -> dict[str, Any]:
        """The fields that decide a database's contents. Files count by checksum, elsewhere."""
        paths = {name for name, value in self if isinstance(value, Path)}
        return self.model_dump(mode="json", exclude=_EXECUTION | paths, exclude_none=True)


def load_job(path: Path | None, **overrides: Any) -> Job:
    """Read a job file, whose paths are relative to its folder. Overrides that are set win."""
    values: dict[str, Any] = {}
    if path is not None:
        try:
            written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise InputError(f"{path} is not a TOML file in UTF-8: {error}") from None
        values = {name.lower().replace("-", "_"): value for name, value in written.items()}
        for name in _PATHS:
            if isinstance(values.get(name), str):
                values[name] = _beside(path, name, values[name])
        if isinstance(parents := values.get("derivatives_of"), str):
            beside = _beside(path, "derivatives_of", parents)
            values["derivatives_of"] = beside if names_a_file(str(beside)) else parents
    values |= {name: value for name, value in overrides.items() if value is not None}
    return Job.checked(values, str(path or "job"))


def _beside(job_file: Path, field: str, text: str) -> Path | str:
    """A path as the job file means it. URLs and the names of shipped models are not paths."""
    path = job_file.parent / Path(text).expanduser()
    is_shipped = field == "model" and text in SHIPPED_MODEL_NAMES and not path.exists()
    return text if is_shipped or "://" in text else path
