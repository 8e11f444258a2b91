"""What the user says about a table."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from problems.columns.cells import tidy
from problems.columns.dates import DATE_ORDERS
from problems.names import as_list
from problems.validation import InputError, require_choice

TARGET_NAMES = ("label", "target", "class", "y")
DELIMITERS = {",": "comma", ";": "semicolon", "\t": "tab", " ": "space", "|": "bar"}
_MARKS = {name: mark for mark, name in DELIMITERS.items()} | {r"\t": "\t", "point": "."}


def _as_read(columns: Any) -> Any:
    """A header is tidied as it is read, so a name that is copied from one, such as m², must be too."""
    if isinstance(columns, str):
        return tidy(columns)
    return list(map(_as_read, columns)) if isinstance(columns, Iterable) else columns


@dataclass
class Keys:
    """The `dataset` keys of tables, which docs/data.md explains. None is worked out from the file."""

    target: Any = None
    features: Any = None
    drop: Any = None
    categorical: Any = None
    weight: Any = None
    classes: Any = None
    encoding: str | None = None
    delimiter: Any = None
    decimal: Any = None
    date_order: str | None = None
    header: bool | None = None
    sheet: Any = None

    def __post_init__(self) -> None:
        self.delimiter, self.decimal = (
            _MARKS.get(str(mark), mark) for mark in (self.delimiter, self.decimal)
        )
        for key in ("target", "features", "drop", "categorical", "weight"):
            setattr(self, key, _as_read(getattr(self, key)))
        self.features, self.classes = as_list(self.features), as_list(self.classes)
        require_choice("dataset.decimal", self.decimal, [None, ".", ","])
        require_choice("dataset.date_order", self.date_order, [None, *DATE_ORDERS])
        require_choice("dataset.header", self.header, [None, True, False])
        if self.delimiter is not None and not (
            len(str(self.delimiter)) == 1 and str(self.delimiter).isascii()
        ):
            raise InputError(f"dataset.delimiter must be one character, or {', '.join(DELIMITERS.values())}.")
