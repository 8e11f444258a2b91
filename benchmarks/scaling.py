"""How the cost of a pass compares with memory's limit, and how it changes with cores and rows."""

import argparse
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse
from threadpoolctl import ThreadpoolController, threadpool_limits

from benchmarks.cases import Arrays, correlated
from benchmarks.timing import TARGET, best_times, ms, print_header, print_row, run_steps
from optimizers import SAG, solve
from problems import LogisticProblem


def sparse(rows: int, columns: int, per_row: int = 30) -> Arrays:
    """One entry a row in each of `per_row` bands of columns, and labels drawn from a logistic model."""
    rng, band = np.random.default_rng(0), columns // per_row
    places = rng.integers(band, size=(rows, per_row)) + band * np.arange(per_row)
    parts = rng.standard_normal(places.size), places.ravel(), per_row * np.arange(rows + 1)
    X = scipy.sparse.csr_matrix(parts, (rows, columns))
    scores = X @ rng.standard_normal(columns)
    return X, 2 * scores / scores.std() > rng.logistic(size=rows)


def _title(X: Any) -> str:
    return f"{'sparse' if scipy.sparse.issparse(X) else 'dense'} {X.shape[0]:,} × {X.shape[1]:,}"


def _bytes(X: Any) -> int:
    return X.data.nbytes + X.indices.nbytes + X.indptr.nbytes if scipy.sparse.issparse(X) else X.nbytes


def _gradient(X: Any, y: Any) -> Callable[[], Any]:
    problem = LogisticProblem(X, y)
    return partial(problem.value_and_gradient, np.full(problem.size, 0.01))


def _solve(X: Any, y: Any) -> None:
    solve(LogisticProblem(X, y), tol=TARGET)


def gradient() -> None:
    print_header("data", "X @ w, ms", "value and gradient, ms", "ratio")
    for shape in [(400_000, 100), (60_000, 784), (20_000, 2_000)]:
        X, y = correlated(*shape)
        product, ours = best_times([partial(np.matmul, X, np.ones(shape[1])), _gradient(X, y)])
        print_row(_title(X), ms(product), ms(ours), f"{ours / product:.2f}×")


def cores() -> None:
    """A dense `X @ w` is BLAS's, and shows how much more two cores can read from memory than one."""
    pools = ThreadpoolController()
    print_header("data", "work", "one core, ms", "two cores, ms", "speed-up")
    sizes = [(400_000, 100), (60_000, 784), (10_000, 50), (500, 10)]
    for load in [partial(sparse, 300_000, 30_000), *(partial(correlated, *size) for size in sizes)]:
        X, y = load()
        calls: dict[str, Callable[[], Any]] = {
            "value and gradient": _gradient(X, y),
            "solve": partial(_solve, X, y),
        }
        if not scipy.sparse.issparse(X):  # last, since BLAS's threads spin for a while afterwards
            calls["X @ w"] = partial(np.matmul, X, np.ones(X.shape[1]))
        for work, call in calls.items():
            times = []
            for threads in (1, 2):
                with pools.limit(limits=threads):
                    times += best_times([call])
            print_row(_title(X), work, *map(ms, times), f"{times[0] / times[1]:.2f}×")


def rows() -> None:
    print_header("data", "work", "a tenth of the rows, ms", "all, ms", "ratio")
    for load in (partial(correlated, 2_000_000, 50), partial(sparse, 2_000_000, 30_000)):
        X, y = load()
        parts = (X[: len(y) // 10], y[: len(y) // 10]), (X, y)
        works: dict[str, list[Callable[[], Any]]] = {
            "value and gradient": [_gradient(*part) for part in parts],
            "two sag epochs": [partial(run_steps, *part, {}, SAG(), 2) for part in parts],
        }
        for work, calls in works.items():
            small, large = best_times(calls)
            print_row(_title(X), work, ms(small), ms(large), f"{large / small:.1f}×")


def memory() -> None:
    """NumPy reports its arrays to tracemalloc, and our kernels allocate nothing."""
    print_header("data", "X, MB", "auto's extra memory, MB", "ratio")
    sizes = [(200_000, 100), (1_000_000, 20), (60_000, 784)]
    for load in [*(partial(correlated, *size) for size in sizes), partial(sparse, 500_000, 300)]:
        X, y = load()
        _solve(X, y)  # compiles
        tracemalloc.start()
        _solve(X, y)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        print_row(_title(X), f"{_bytes(X) / 1e6:.0f}", f"{peak / 1e6:.0f}", f"{peak / _bytes(X):.2f}×")


def main() -> None:
    tables = {table.__name__: table for table in (gradient, cores, rows, memory)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scaling", description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=tables, default=list(tables))
    with threadpool_limits(1):
        for name in parser.parse_args().tables:
            tables[name]()


if __name__ == "__main__":
    main()
