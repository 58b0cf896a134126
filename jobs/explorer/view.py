"""What the page shows, as its address holds it, and the query that this stands for."""

from typing import Annotated, Any, Literal, get_origin

from pydantic import Field
from starlette.datastructures import QueryParams

from schemas.formula import Formula
from schemas.validation import Record

# Each menu's choices, with their conditions.
MENUS = {
    "composition": {
        "Only C and H": "n_nitrogen = 0 and n_oxygen = 0",
        "With nitrogen": "n_nitrogen > 0",
        "With oxygen": "n_oxygen > 0",
    },
    "edge": {
        "Flat: no cove or fjord": "planar",
        "Smooth: no bay either": "planar and n_bays = 0",
        "With solo hydrogens": "n_solo > 0",
        "Only solo and duo hydrogens": "n_trio + n_quartet + n_quintet = 0",
        "With a cove or fjord": "n_coves + n_fjords > 0",
    },
    "symmetry": {"Any but Cs": "point_group <> 'Cs'"}
    | {
        symbol: f"point_group = '{symbol}'"
        for symbol in ("D6h", "C6h", "D3h", "C3h", "D2h", "C2h", "C2v", "Cs")
    },
    "stability": {
        "Has a Kekulé structure": "kekulean",
        "Closed shell in this charge": "n_unpaired = 0",
        "Radical in this charge": "n_unpaired > 0",
    },
}
_Count = Annotated[int, Field(ge=0, le=2**31)]


class View(Record):
    """`box` has a condition for each box that was dragged. `like` and `chosen` are rows."""

    least: _Count | None = None
    most: _Count | None = None
    formula: str | None = None
    charge: list[Annotated[int, Field(ge=-1, le=2)]] = []
    composition: Literal[*MENUS["composition"]] | None = None  # type: ignore[valid-type]
    edge: Literal[*MENUS["edge"]] | None = None  # type: ignore[valid-type]
    symmetry: Literal[*MENUS["symmetry"]] | None = None  # type: ignore[valid-type]
    stability: Literal[*MENUS["stability"]] | None = None  # type: ignore[valid-type]
    where: str | None = None
    box: list[str] = []

    x: str = "n_carbon"
    y: str = "11.2/3.3"

    sort: str | None = None
    descending: bool = False
    page: Annotated[int, Field(ge=1, le=10**8)] = 1
    like: _Count | None = None

    chosen: list[_Count] = []
    smiles: list[str] = []
    emission: bool = False
    field: str | None = None
    all_charges: bool = False

    format: Literal["csv", "parquet", "smi", "sdf", "ecsv", "fits"] = "csv"

    @classmethod
    def of(cls, parameters: QueryParams) -> View:
        values: dict[str, Any] = {}
        for name, field in cls.model_fields.items():
            if given := [text for each in parameters.getlist(name) if (text := each.strip())]:
                values[name] = given if get_origin(field.annotation) is list else given[-1]
        return cls.checked(values, "the address")

    @property
    def conditions(self) -> list[str]:
        """For `--where`."""
        found = [
            self.least is not None and f"n_carbon >= {self.least}",
            self.most is not None and f"n_carbon <= {self.most}",
            self.formula and f"formula = '{Formula.parse(self.formula)}'",
            self.charge and f"charge in ({', '.join(map(str, self.charge))})",
            *(choices.get(getattr(self, menu)) for menu, choices in MENUS.items()),
            self.where,
            *self.box,
        ]
        return [each for each in found if isinstance(each, str)]

    @property
    def order(self) -> str | None:
        """For `--sort`."""
        return self.sort and (f"{self.sort} desc" if self.descending else self.sort)
