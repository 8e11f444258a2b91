"""A data set that can make its problem, but holds no rows."""

from collections.abc import Callable

import numpy as np

from problems.datasets.dataset import Dataset
from problems.datasets.scaling import Scaling
from problems.streams import ChunkedProblem


class ChunkedDataset(Dataset):
    def __init__(
        self,
        name: str,
        problem: Callable[..., ChunkedProblem],
        features: list[str],
        notes: list[str],
        checksum: str,
        scaling: Scaling | None = None,
    ) -> None:
        """`problem` takes `LogisticProblem`'s settings by name."""
        X, y = np.empty((0, len(features))), np.empty(0)
        super().__init__(name, X, y, features=features, notes=notes, scaling=scaling)
        self.problem, self.checksum = problem, checksum
