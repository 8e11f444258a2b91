"""The step interface that every optimizer shares."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any, ClassVar, dataclass_transform

import numpy as np

from problems import InputError, LogisticProblem, Point, Problem
from problems.arrays import Floats
from problems.optimality.duality_gap import MovedRows
from problems.validation import require_number


class Stalled(Exception):
    """Raised by a step that can make no progress. The message says why."""


class Diverged(Exception):
    """Raised by a step whose direction or result is not finite. The message says which."""


ShowPoint = Callable[[float, float, Callable[[], Floats]], None]
"""Takes the fraction of the step that is done, the passes not yet charged, and a function that gives w."""


class State:
    """Everything that changes during a run. An optimizer keeps what it likes here, beside `w`.

    Each built-in method declares its attributes in a subclass, its `state_type`, and sets them in `init`.
    """

    w: Floats
    iteration = 0  # steps finished so far
    seed = 0
    point: Point | None = None  # the last evaluation, which spares `solve` one if it was at w
    remaining: float | None = None  # a guess at F − F*, which tells `solve` when to try a certificate
    progressive_loss = math.nan  # on a stream: the mean loss of rows, each scored before it was learnt
    # From a gap to be proved, to scores at which the loss's derivatives are a dual point that may prove it.
    dual_scores: Callable[[float], Floats | MovedRows | None] | None = None
    wanted_gap = 0.0  # what `solve` means to prove, which it tells our own methods
    lower_bound = -math.inf  # on F*, if the method has proved one
    is_separated = False  # whether it has proved that there is no optimum
    method = ""  # what an optimizer that delegates has picked
    points_per_epoch = 1  # that the driver wants. A row method gives those inside an epoch to `show_point`
    show_point: ShowPoint | None = None

    def __init__(self, w: Floats, seed: int = 0) -> None:
        self.w, self.seed = w, seed

    @functools.cached_property
    def rng(self) -> np.random.Generator:
        """The run's random numbers."""
        return np.random.default_rng(self.seed)

    @functools.cached_property
    def recorded(self) -> dict[str, float]:
        """The latest value of each name given to `record`."""
        return {}

    def record(self, /, **values: Any) -> None:
        """Keep numbers for the run's curve: `record(rate=0.1)` fills the column `rate` of curves.csv."""
        for name, value in values.items():
            try:
                self.recorded[name] = float(value)
            except (TypeError, ValueError):
                raise InputError(f"state.record takes single numbers, but {name} is {value!r}.") from None


_built_in: dict[str, type["Optimizer"]] = {}


@dataclass_transform()
class Optimizer:
    """A method and its settings. Annotated class attributes become settings, as in a dataclass."""

    name: ClassVar[str] = ""
    state_type: ClassVar[type[State]] = State
    shown_in_label: ClassVar[tuple[str, ...]] = ()  # settings that make it a variant of the published method
    stochastic: ClassVar[bool] = False
    proximal: ClassVar[bool] = False  # whether it takes an L1 term
    needs_rows: ClassVar[bool] = False  # whether it needs the data in memory
    online: ClassVar[bool] = False  # whether it can learn from rows that it sees only once
    adapts_to_layout: ClassVar[bool] = False  # whether it takes other steps on sparse rows, on purpose
    restarts: ClassVar[bool] = False  # whether each step is a whole new fit, whose time replaces the last's

    def __init_subclass__(cls) -> None:
        if "name" not in vars(cls):
            cls.name = cls.__name__
        elif cls.__module__.rpartition(".")[0] in ("optimizers", "optimizers.hybrids"):
            _built_in[cls.name] = cls
        has_own_init = any(
            "__init__" in vars(base) and "__dataclass_fields__" not in vars(base) for base in cls.__mro__[:-1]
        )
        if not has_own_init:
            dataclasses.dataclass(cls, eq=False)

    @property
    def is_ours(self) -> bool:
        """Whether it is one of the built-in methods, not a user's or an outside solver."""
        return _built_in.get(self.name) is type(self)

    @property
    def max_idle_steps(self) -> int:
        """How many steps may leave w as it was before the run counts as stalled."""
        return 10_000

    def unsupported(self, problem: Any) -> str | None:
        """Why this optimizer cannot solve the problem, or None."""
        if not (problem.penalty.is_smooth or self.proximal):
            return "it needs a smooth objective, and L1 is not"
        if problem.read_once and not self.online:
            return "it needs to read the rows more than once"
        if self.needs_rows and not isinstance(problem, LogisticProblem):
            return "it needs the rows in memory"
        return None

    def prepare(self, problem: Any) -> Any:
        """What `init` and `step` get in place of the problem.

        It is timed, except in this package's own adapters for outside solvers.
        """
        return problem

    def init(self, problem: Any, state: Any) -> None:
        """Add to a new state, which holds the start `w` and a seeded `rng`."""

    def step(self, problem: Any, state: Any) -> None:
        """Advance `state.w` by one outer iteration, or one epoch."""
        raise NotImplementedError(f"{type(self).__name__} must define step(self, problem, state)")


def require_positive(optimizer: Optimizer, *settings: str, whole: bool = False) -> None:
    """Check settings that must be above zero. None passes where it is the default."""
    for setting in settings:
        value = getattr(optimizer, setting)
        if value is not None or getattr(type(optimizer), setting, 0) is not None:
            number = require_number(f"{optimizer.name}'s {setting}", value, above=0, whole=whole)
            if whole:
                setattr(optimizer, setting, number)  # 1e3 is written for 1000


def require_fraction(optimizer: Optimizer, *settings: str) -> None:
    """Check settings that must be at least 0 and below 1."""
    for setting in settings:
        require_number(f"{optimizer.name}'s {setting}", getattr(optimizer, setting), 0, below=1)


def variant_settings(optimizer: Optimizer) -> dict[str, Any]:
    """The settings by which it departs from the published method."""
    values = {name: getattr(optimizer, name) for name in optimizer.shown_in_label}
    return {name: value for name, value in values.items() if value != getattr(type(optimizer), name)}


def named_optimizers() -> dict[str, type[Optimizer]]:
    """This package's own optimizers, by name."""
    return dict(sorted(_built_in.items()))


def refusal(optimizer: Optimizer, problem: Problem) -> str | None:
    """Why the optimizer does not fit the problem, and which do."""
    if (reason := optimizer.unsupported(problem)) is None:
        return None
    fitting = [name for name, cls in named_optimizers().items() if cls().unsupported(problem) is None]
    return f"{optimizer.name} does not fit: {reason}. These do: {', '.join(fitting)}."
