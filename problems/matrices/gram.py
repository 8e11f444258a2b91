"""Weighted Gram matrices XᵀDX, of standardised features, on chosen rows and coordinates."""

from typing import Any, NamedTuple

import numpy as np

from problems.arrays import Floats, Integers, unsigned
from problems.jit import threads
from problems.jit.decorators import inline, kernel
from problems.losses.elementwise import width_of
from problems.matrices import DenseColumns, Matrix, Rows, SparseRows
from problems.matrices.standardisation import Standardisation

_BLAS_ADVANTAGE = 40  # BLAS's multiply-adds in the time of one scattered one
_LARGEST_SHARED = 4000  # each thread sums into a matrix of its own
_PANEL_ENTRIES = 1 << 16


class Subset(NamedTuple):
    """Some coordinates, by feature. Feature j's are starts[j] to starts[j + 1]; the intercepts' come last."""

    starts: Integers
    features: Integers
    outputs: Integers

    @classmethod
    def of(cls, coordinates: Integers, n_columns: int, n_outputs: int) -> "Subset":
        """From sorted indices into w."""
        features, outputs = np.divmod(coordinates, n_outputs)
        return cls(features.searchsorted(np.arange(n_columns + 1)), features, outputs)


def gram(
    rows: Matrix,
    picks: Integers,
    factors: Floats,
    standardisation: Standardisation,
    subset: Subset | None = None,
    dtype: Any = np.float64,
) -> Floats:
    """Σᵣ vᵣ·vᵣᵀ, for vᵣ = (standardised row picks[r], with the intercept's 1) ⊗ factors[r], or a subset."""
    n, d = rows.shape
    size = (d + standardisation.has_intercept) * factors.shape[1] if subset is None else len(subset.outputs)
    density = rows.values.size / max(n * d, 1)
    outputs = factors.shape[1] if factors.shape[1] > 1 else None
    used = None if subset is None else subset.features[: subset.starts[-1]]
    if subset is not None and isinstance(rows, SparseRows) and rows.values.size:
        seen = rows.columns[:: rows.values.size // 10_000 + 1]
        density *= d * np.diff(subset.starts)[seen].mean() / max(size, 1)

    def by_panels(start: int, stop: int) -> Floats:
        height = min(max(_PANEL_ENTRIES // size, 2 * size, 16), 2048, stop - start)
        # A plain binary fit needs both precisions. Casting spares it from compiling a second kernel.
        panel_type = np.float64 if subset is None and outputs is None else dtype
        panel, total = np.empty((height, size), panel_type), np.zeros((size, size))
        for first in range(start, stop, max(height, 1)):
            part = slice(first, min(first + height, stop))
            filled = panel[: part.stop - first]
            is_taken = isinstance(rows, DenseColumns)
            some = rows.take(picks[part], used) if isinstance(rows, DenseColumns) else rows
            at = np.arange(len(filled)) if is_taken else picks[part]
            if subset is None:
                _fill_panel(some, at, factors[part], outputs, standardisation, filled)
            else:
                _fill_subset(some, at, factors[part], standardisation, subset, filled)
            filled = filled.astype(dtype, copy=False)
            total += filled.T @ filled
        return total

    def by_entries(start: int, stop: int) -> Floats:
        assert not isinstance(rows, DenseColumns)
        total, scratch = np.zeros((size, size)), (np.empty(size, np.uint32), np.empty(size))
        chosen = Subset.of(np.arange(size), d, factors.shape[1]) if subset is None else subset
        _add_outer_products(
            rows, picks[start:stop], factors[start:stop], standardisation, chosen, scratch, total
        )
        return total

    if not size:
        return np.zeros((0, 0))
    cost = min(density**2, 1 / _BLAS_ADVANTAGE)
    task = by_entries if cost == density**2 and isinstance(rows, SparseRows) else by_panels
    total, *others = threads.split(
        task, len(picks), len(picks) * size**2 * cost / 2 * (size <= _LARGEST_SHARED)
    )
    return sum(others, total)


@inline
def _fetch_ahead(rows: Rows, picks: Integers, r: int) -> None:
    rows.fetch(picks[min(r + 6, len(picks) - 1)], picks[min(r + 12, len(picks) - 1)])


@kernel
def _fill_panel(
    rows: Rows,
    picks: Integers,
    factors: Floats,
    outputs: int | None,
    standardisation: Standardisation,
    panel: Floats,
) -> None:
    width, (centre, scale, has_intercept) = width_of(outputs), standardisation
    for r, i in enumerate(picks):
        _fetch_ahead(rows, picks, r)
        if not rows.is_dense():
            for slot in range(panel.shape[1]):
                panel[r, slot] = 0.0
        for p in rows.entries(i):
            j, x = rows.entry(i, p)
            for k in range(width):
                panel[r, unsigned(j * width + k)] = (x - centre[j]) * scale[j] * factors[r, k]
        for k in range(width * has_intercept):
            panel[r, panel.shape[1] - width + k] = factors[r, k]


@kernel
def _fill_subset(
    rows: Rows,
    picks: Integers,
    factors: Floats,
    standardisation: Standardisation,
    subset: Subset,
    panel: Floats,
) -> None:
    (centre, scale, _), (starts, features, outputs) = standardisation, subset
    for r, i in enumerate(picks):
        _fetch_ahead(rows, picks, r)
        if rows.is_dense():
            for slot in range(starts[-1]):
                j, x = rows.entry(i, features[slot])
                panel[r, slot] = (x - centre[j]) * scale[j] * factors[r, outputs[slot]]
        else:
            for slot in range(starts[-1]):
                panel[r, slot] = 0.0
            for p in rows.entries(i):
                j, x = rows.entry(i, p)
                for slot in range(starts[j], starts[j + unsigned(1)]):
                    panel[r, slot] = (x - centre[j]) * scale[j] * factors[r, outputs[slot]]
        for slot in range(starts[-1], len(outputs)):
            panel[r, slot] = factors[r, outputs[slot]]


@kernel
def _add_outer_products(
    rows: Rows,
    picks: Integers,
    factors: Floats,
    standardisation: Standardisation,
    subset: Subset,
    scratch: tuple[Integers, Floats],
    total: Floats,
) -> None:
    (centre, scale, _), (starts, _, outputs), (slots, v) = standardisation, subset, scratch
    for r, i in enumerate(picks):
        _fetch_ahead(rows, picks, r)
        count = unsigned(0)
        for p in rows.entries(i):
            j, x = rows.entry(i, p)
            for slot in range(starts[j], starts[j + unsigned(1)]):
                slots[count] = slot
                v[count] = (x - centre[j]) * scale[j] * factors[r, unsigned(outputs[unsigned(slot)])]
                count += unsigned(1)
        for slot in range(starts[-1], len(outputs)):
            slots[count], v[count] = slot, factors[r, outputs[slot]]
            count += unsigned(1)
        for a in range(np.intp(count)):
            row, factor = slots[a], v[a]
            for b in range(a + 1):
                total[row, slots[b]] += factor * v[b]
    for a in range(len(total)):
        for b in range(a):
            total[b, a] = total[a, b]
