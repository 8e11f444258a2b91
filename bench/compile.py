"""`python -m bench compile`: fill the kernel cache, so that no fit with the default solver has to compile.

Numba compiles a kernel for each combination of types that it is called with. No list of those is kept here,
since it would fall behind: small problems of every kind are solved by every method that `auto` knows of.
"""

import argparse
import inspect
import itertools
import sys
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import as_completed
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from loky import ProcessPoolExecutor, cpu_count
from tqdm import tqdm

from bench.estimator import LogisticRegression
from optimizers import Optimizer, named_optimizers, solve, solve_path
from optimizers.driver import drive
from optimizers.hybrids.workspace import Workspace
from problems import InputError, LogisticProblem
from problems.jit import threads
from problems.jit.cache import cache_folder
from problems.losses import BINARY_LOSSES
from problems.restriction import Restriction

_FORMS = [(2, "multinomial"), (3, "multinomial"), (3, "ovr")]  # a reference class changes no type
_MANY_CLASSES = [(16, "multinomial"), (16, "ovr")]  # whose products BLAS makes
_PENALTIES: list[dict[str, Any]] = [
    {"penalty": "l2"},
    {"penalty": "l1"},
    {"penalty": "elasticnet", "l1_ratio": 0.5},
    {"penalty": None},
]
# Rows, columns and the share of entries that are not zero. Costs choose between kernels, and NumPy gives one
# column another memory order.
_SHAPES = [(1000, 4, 1.0), (1000, 40, 0.04), (20, 60, 1.0), (40, 100, 0.04), (40, 4, 1.0), (40, 1, 1.0)]
_LARGE_SHAPES = [(20_000, 12, 1.0), (2000, 120, 0.03), (100, 2400, 1.0)]  # not copied, or made sparse
_STEPS = 2


class Layout(NamedTuple):
    """How X is stored: the type of its values and, if it is sparse, of its indices."""

    values: str
    indices: str | None

    def of(self, X: Any) -> Any:
        """An array in this layout."""
        if self.indices is None:
            return X.astype(self.values)
        X = scipy.sparse.csr_array(X, dtype=self.values)
        X.indices, X.indptr = X.indices.astype(self.indices), X.indptr.astype(self.indices)
        return X


LAYOUTS = [
    Layout(values, indices) for indices in (None, "int32", "int64") for values in ("float64", "float32")
]


def main(argv: list[str]) -> int:
    """Compile for every layout, each in a process of its own."""
    parser = argparse.ArgumentParser(
        prog="python -m bench compile",
        description="Fill the cache in LOGITBENCH_CACHE, so that no fit with the default solver compiles.",
    )
    parser.add_argument(
        "--loss",
        nargs="+",
        choices=BINARY_LOSSES,
        default=["logistic"],
        help="the losses to cover (logistic)",
    )
    losses, folder = parser.parse_args(argv).loss, cache_folder() / "kernels"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Cannot write in {folder} ({error.strerror}). Set LOGITBENCH_CACHE.") from error
    with ProcessPoolExecutor(min(cpu_count(), len(LAYOUTS))) as pool:
        jobs = [pool.submit(exercise, layout, losses) for layout in LAYOUTS]
        for job in tqdm(as_completed(jobs), "Compiling", len(jobs), unit="layout", disable=None):
            job.result()
    print(f"Compiled into {folder}")
    return 0


def exercise(layout: Layout, losses: Sequence[str] = ("logistic",)) -> None:
    """Call every kernel that a fit with the default solver can need on this layout."""
    with warnings.catch_warnings(), threads.limited(1):
        warnings.filterwarnings("error", "Compiled code cannot be saved")
        for X, y, form, is_small in _cases(layout):
            LogisticRegression(multi_class=form).partial_fit(X, y, classes := np.unique(y))
            for loss, penalty in itertools.product(losses, _PENALTIES if is_small else _PENALTIES[:2]):
                if len(classes) == 2 or form == "ovr" or loss == "logistic":
                    _solve_every_way(LogisticProblem(X, y, loss=loss, multi_class=form, **penalty), is_small)


def _cases(layout: Layout) -> Iterator[tuple[Any, Any, str, bool]]:
    """X, y, the multiclass form, and whether the problem is small."""
    for (classes, form), shape in itertools.product(_FORMS, _SHAPES):
        for X, y in _data(*shape, classes):
            yield layout.of(X), y, form, True
    for (classes, form), shape in itertools.product(_MANY_CLASSES, _SHAPES[:2]):
        X, y = next(_data(*shape, classes))
        yield layout.of(X), y, form, False
    if layout.indices is None:
        for (classes, form), shape in itertools.product(_FORMS + _MANY_CLASSES[:1], _LARGE_SHAPES):
            X, y = next(_data(*shape, classes))
            yield layout.of(X), y, form, False
            yield np.asfortranarray(layout.of(X)), y, form, False


def _data(n: int, d: int, density: float, classes: int) -> Iterator[tuple[Any, Any]]:
    """Noisy labels; then separable ones, as text, on columns whose terms cancel and need more precision."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d)) * (rng.random((n, d)) < density)
    scores = X @ rng.normal(size=(d, classes))
    scores[range(classes), range(classes)] = np.inf  # no class is empty
    yield X, (scores + 2 * rng.gumbel(size=scores.shape)).argmax(axis=1)
    if n * d < 200:
        yield X + 1e7 * (np.arange(d) < 2), scores.argmax(axis=1).astype(str)


def _solve_every_way(problem: LogisticProblem, is_small: bool) -> None:
    """A run that is cut short, with a tolerance of zero, ends by trying every certificate."""
    w = solve(problem, max_iter=30).w
    problem.hessian_product(w, w)  # a large problem needs these only for some certificates
    problem.block.scores(w)
    for method in _methods_of_auto():
        if is_small:
            solve(problem, method, tol=0, max_iter=_STEPS)
        elif method.needs_rows and problem.size < 2500:  # the others use only what the default solver has
            drive(problem, method, lambda now: None, max_iter=1)
    if is_small and not problem.penalty.is_absent:
        solve_path(problem, [0.1, 0.2], max_iter=30)
    if is_small and problem.penalty.l1:  # what costs choose only for some large problems
        first = np.arange(1)
        Restriction(problem, Workspace(problem).columns, first, 1.0).evaluate(np.zeros(problem.size))
        if problem.is_sparse:
            problem.with_columns(first)


def _methods_of_auto() -> Iterator[Optimizer]:
    """Those that its package defines or imports, at their defaults and with each switch thrown."""
    modules = [module for name, module in sys.modules.items() if name.startswith("optimizers.hybrids.")]
    kinds = {item for module in modules for item in vars(module).values() if isinstance(item, type)}
    for kind in sorted((kind for kind in kinds if issubclass(kind, Optimizer)), key=str):
        defaults = {name: setting.default for name, setting in inspect.signature(kind).parameters.items()}
        is_method = kind in named_optimizers().values() or kind.__module__.startswith("optimizers.hybrids.")
        if is_method and inspect.Parameter.empty not in defaults.values():
            yield kind()
            yield from (kind(**{name: not on}) for name, on in defaults.items() if isinstance(on, bool))
