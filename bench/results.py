"""The tables and arrays of a sweep, whether just run or read from a folder."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

Arrays = Mapping[str, Mapping[str, np.ndarray]]


@dataclass(repr=False, eq=False)
class Results:
    """A row a run, a row a recorded point, a row a tuning trial, and what describes them."""

    runs: pd.DataFrame
    curves: pd.DataFrame
    trials: pd.DataFrame = field(default_factory=pd.DataFrame)
    manifest: dict[str, Any] = field(default_factory=dict)
    arrays: Arrays = field(default_factory=dict)
    """Keyed by "models/<run_id>" and "problems/<key>"."""
