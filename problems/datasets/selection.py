"""Choosing classes and test rows."""

import math
from collections import Counter
from typing import Any

import numpy as np

from problems.names import as_list, find_all, listing, tidy_labels
from problems.validation import InputError, require_number


def has_positions(labels: np.ndarray) -> bool:
    """Whether a number can only mean a class's position in sorted order, since no label looks like one."""
    return labels.dtype.kind == "U" and not any(
        label.lstrip("+-").replace(".", "").isdecimal() for label in labels
    )


def count_labels(y: np.ndarray) -> Counter[Any]:
    """The rows of each label."""
    return Counter(dict(zip(*(each.tolist() for each in np.unique(y, return_counts=True)), strict=True)))


def choose_classes(counts: Counter[Any], wanted: Any, trusted: bool, notes: list[str]) -> np.ndarray:
    """The `wanted` classes, or all. `trusted` labels are classes, however many and rare they are."""
    labels = tidy_labels(np.array(sorted(counts)))
    if wanted := as_list(wanted):
        labels = _find_classes(wanted, labels)
    rows = np.array([counts[label] for label in labels.tolist()])
    _check_labels(labels, rows, trusted or bool(wanted))
    if wanted:
        notes.append(f"Kept the {rows.sum():,} rows of classes {listing(labels)}.")
    return labels


def _find_classes(wanted: list[Any], labels: np.ndarray) -> np.ndarray:
    """Numeric labels are chosen by value; text labels by name, or by position in sorted order."""
    names = [str(label) if labels.dtype.kind == "U" else str(label).removesuffix(".0") for label in labels]
    wanted = [int(item) if isinstance(item, bool | float) and item % 1 == 0 else item for item in wanted]
    if strays := [item for item in wanted if isinstance(item, str) and item not in names]:
        from problems.columns.cells import tidy  # which imports pandas

        wanted = [tidy(item) if item in strays else item for item in wanted]  # as a table's labels were
    return labels[find_all("classes", wanted, names, by_position=has_positions(labels))]


def _check_labels(labels: np.ndarray, counts: np.ndarray, trusted: bool) -> None:
    if len(labels) < 2:
        found = f"a single class ({listing(labels)})" if len(labels) else "no labelled rows"
        raise InputError(f"The target has {found}; logistic regression needs at least two classes.")
    has_fractions = labels.dtype.kind == "f"
    many, scattered = len(labels) > 20, (counts == 1).mean() > (0.5 if labels.dtype.kind == "U" else 0.1)
    if not trusted and ((many and scattered) or (has_fractions and len(labels) > 2 and (many or scattered))):
        kind = "like an identifier" if labels.dtype.kind == "U" else "continuous"
        raise InputError(
            f"The target looks {kind}: {len(labels):,} different values in {counts.sum():,} rows "
            f"({listing(labels, 4)}). Name a column of classes with dataset.target, "
            "or list dataset.classes, or list the target in dataset.categorical."
        )


def check_test_labels(y_test: np.ndarray, labels: np.ndarray) -> None:
    """Refuse an empty test set, and labels that are not among the training rows'."""
    if not len(y_test):
        raise InputError("The test file has no labelled rows of these classes.")
    if unseen := set(np.unique(y_test).tolist()) - set(labels.tolist()):
        raise InputError(
            f"The test rows have labels unseen in training: {listing(map(repr, sorted(unseen)))}. "
            f"The training labels are {listing(map(repr, labels.tolist()))}."
        )


def stratified_test_rows(y: np.ndarray, test_size: float, seed: int) -> np.ndarray:
    """A mask with each class in proportion. Every class keeps at least one training row."""
    _, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    require_number("dataset.test_size", test_size, 0, whole=test_size >= 1)
    total = math.ceil(round(test_size * len(y), 6)) if test_size < 1 else int(test_size)
    if test_size == 1 or total > len(y) - len(counts):
        raise InputError(f"dataset.test_size={test_size} leaves too few of the {len(y):,} rows to train on.")
    shares = counts * total / len(y)
    taken = np.minimum(shares.astype(int), counts - 1)
    for _ in range(total - taken.sum()):
        taken[np.argmax(np.where(taken < counts - 1, shares - taken, -np.inf))] += 1
    rng = np.random.default_rng(require_number("dataset.split_seed", seed, 0, whole=True))
    is_test = np.zeros(len(y), dtype=bool)
    for code, count in enumerate(taken):
        is_test[rng.choice(np.flatnonzero(codes == code), count, replace=False)] = True
    return is_test
