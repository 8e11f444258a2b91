"""From a DataFrame to a matrix: medians and one-hot levels, fitted on training rows and applied to any."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from problems.datasets.cells import cell_error, level_key, to_categories, to_numbers
from problems.datasets.limits import require_memory
from problems.datasets.roles import is_categorical
from problems.datasets.selection import listing
from problems.datasets.table import column_names
from problems.errors import InputError

NO_LEVEL = "(missing)"


@dataclass(frozen=True)
class Numbers:
    name: str
    training: np.ndarray

    @property
    def names(self) -> list[str]:
        return [self.name]

    def cells(self, column: pd.Series, remarks: list[str]) -> tuple[Any, np.ndarray]:
        """Each row's position among `names`, and its value there."""
        values = column.to_numpy()
        if (missing := np.isnan(values)).any():
            median = np.nanmedian(self.training)
            remarks.append(f"filled {missing.sum():,} missing in {self.name} with the median, {median:g}")
            values = np.where(missing, median, values)
        return 0, values


@dataclass(frozen=True)
class OneHot:
    name: str
    levels: list[str]
    dropped: int  # 1 when the first level has no column

    @property
    def names(self) -> list[str]:
        return [f"{self.name}={level}" for level in self.levels[self.dropped :]]

    def cells(self, column: pd.Series, remarks: list[str]) -> tuple[Any, np.ndarray]:
        known = {level_key(level): position for position, level in enumerate(self.levels)}
        found = [known.get(level_key(level), -1) for level in (*column.cat.categories, NO_LEVEL)]
        positions = np.array(found, dtype=np.int32)[column.cat.codes.to_numpy()]
        if unseen := np.count_nonzero(positions < 0):
            remarks.append(f"{unseen:,} value(s) of {self.name} are unseen in training, and count as zeros")
        return np.maximum(positions - self.dropped, 0), positions >= self.dropped


@dataclass(frozen=True)
class Encoding:
    columns: list[Numbers | OneHot]

    @property
    def names(self) -> list[str]:
        return [name for column in self.columns for name in column.names]

    def apply(self, frame: pd.DataFrame, notes: list[str], part: str = "training") -> Any:
        """A new matrix: sparse when wide, else dense and stored by columns."""
        remarks: list[str] = []
        cells = [column.cells(frame[column.name], remarks) for column in self.columns]
        if remarks:
            notes.append(f"In the {part} rows: {'; '.join(remarks)}.")
        *starts, width = np.cumsum([0, *(len(column.names) for column in self.columns)])
        rows, is_wide = len(frame), width > max(50, 8 * len(cells))
        require_memory(f"A matrix of {rows:,} × {width:,}", 16 * rows * (len(cells) if is_wide else width))
        if is_wide:
            data, indices = np.empty((rows, len(cells))), np.empty((rows, len(cells)), dtype=np.int32)
            for slot, (positions, values) in enumerate(cells):
                data[:, slot], indices[:, slot] = values, starts[slot] + positions
            X = sparse.csr_matrix(
                (data.ravel(), indices.ravel(), np.arange(rows + 1) * len(cells)), (rows, width)
            )
            X.eliminate_zeros()
            return X
        X = np.zeros((rows, width), order="F")
        for start, (positions, values) in zip(starts, cells, strict=True):
            X[np.arange(rows) if np.ndim(positions) else slice(None), start + positions] = values
        return X


def fit_encoding(frame: pd.DataFrame, drop_first: bool, notes: list[str]) -> Encoding:
    """`frame` holds the training rows, in columns of floats and of categories."""
    columns: list[Numbers | OneHot] = []
    blank = []
    for name, column in frame.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            counts = np.bincount(column.cat.codes.to_numpy() + 1, minlength=len(column.cat.categories) + 1)
            levels = column.cat.categories[counts[1:] > 0].tolist() + [NO_LEVEL] * bool(counts[0])
            if len(levels) > 1:
                columns.append(OneHot(name, levels, int(drop_first)))
                continue
        elif not np.isnan(column.to_numpy()).all():
            columns.append(Numbers(name, column.to_numpy()))
            continue
        blank.append(name)
    if blank:
        notes.append(f"Left out columns that are empty or hold a single text: {listing(blank, 50)}.")
    if not columns:
        raise InputError(f"No column is left to use as a feature. {' '.join(notes)}")
    if encoded := [_describe(column) for column in columns if isinstance(column, OneHot)]:
        notes.append(f"Encoded as one-hot: {', '.join(encoded)}.")
    return Encoding(columns)


def _describe(column: OneHot) -> str:
    missing = ", one of them for missing cells" if column.levels[-1] == NO_LEVEL else ""
    baseline = f"; baseline {column.levels[0]}" if column.dropped else ""
    return f"{column.name} ({len(column.levels):,} levels{missing}{baseline})"


def encode_frame(frame: pd.DataFrame, drop_first: bool = False) -> tuple[Any, list[str]]:
    """A matrix and its feature names. With nowhere to say so, it drops no identifier and fills no number."""
    typed: dict[str, Any] = {}
    for name, column in frame.set_axis(column_names(frame.columns), axis=1).items():
        typed[name] = to_categories(column, []) if is_categorical(column) else to_numbers(column)
        if isinstance(typed[name], np.ndarray) and (missing := np.isnan(typed[name])).any():
            raise cell_error(column, missing, "NaN is not allowed; load_dataset(path=frame) fills it in")
    table = pd.DataFrame(typed, copy=False)
    encoding = fit_encoding(table, drop_first, [])
    return encoding.apply(table, []), encoding.names
