"""Matrix layouts. Kernels see a matrix only as rows with these methods:

- `entries(i)`: the range of places p for which `entry(i, p)` gives a stored column and value
  (`stored(i, p)` gives the same, with no conversion to float64);
- `dot(i, W, width, scores, at)`: scores[at + k] += xᵢ·W[k], for each of `width` outputs;
- `add(i, factors, at, width, W)`: W[k] += factors[at + k]·xᵢ;
- `dot_many` and `add_many`: the same for consecutive rows;
- `fetch(i, after)`: start loading row i from memory, and finding row `after`, which is to be fetched soon.

`is_dense()` and `n_features()` say which layout it is and how wide. W is outputs × features, in the
memory order that the layout's `arranged` gives it. `DenseColumns` has only `dot_many` and `add_many`.
"""

from typing import Any

import scipy.sparse

from problems.arrays import read_only
from problems.matrices.dense import DenseRows
from problems.matrices.dense_columns import DenseColumns
from problems.matrices.sparse import SparseRows

Rows = DenseRows | SparseRows
Matrix = Rows | DenseColumns

_WORTH_KEEPING = 200_000  # entries. A smaller array is copied in less time than a few calls of BLAS take


def as_rows(X: Any) -> Rows:
    """X in the layout that suits it. It is copied only if it is not stored by rows."""
    return SparseRows.of(X) if scipy.sparse.issparse(X) else DenseRows.of(X)


def as_matrix(X: Any) -> Matrix:
    """As `as_rows`, but a large array that is stored by columns stays so."""
    if not scipy.sparse.issparse(X) and X.size >= _WORTH_KEEPING and X.flags.fnc:
        return DenseColumns(read_only(X))
    return as_rows(X)
