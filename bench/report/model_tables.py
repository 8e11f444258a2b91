"""Tables of the fitted models: how well they predict, and their coefficients."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bench.report.markup import Table
from bench.report.tables import cells, problem_column
from problems.inputs import index_of_class

MOST_COEFFICIENTS = 40


def quality_table(ranking: pd.DataFrame, problems: Mapping[str, Any]) -> Table:
    """What each optimizer's final model is worth, and under an L1 term how sparse it is."""
    penalties = {problems[name]["settings"].get("penalty") for name in ranking.problem}
    return Table.from_columns(
        "The final models. The objective is the mean loss plus any penalty; a pass reads every row once.",
        {
            "problem": problem_column(ranking),
            "optimizer": list(ranking.label),
            "passes": cells(ranking.spent_passes),
            "objective": cells(ranking.objective, ".6g"),
            "training accuracy": cells(ranking.accuracy, ".1%"),
            "test accuracy": cells(ranking.test_accuracy, ".1%"),
            "test log-loss": cells(ranking.test_log_loss, ".4f"),
            "non-zeros": cells(ranking.nonzeros) if penalties & {"l1", "elasticnet"} else [],
        },
    )


def confusion_table(confusion: np.ndarray, classes: list[Any], whose: str, rows: str) -> Table:
    """A confusion matrix. `rows` says which rows it counts: "test" or "training"."""
    share = confusion.trace() / confusion.sum()
    return Table(
        f"Confusion matrix on the {rows} rows: {share:.1%} correct, for {whose}.",
        ["true \\ predicted", *map(str, classes)],
        [[str(name), *cells(counts)] for name, counts in zip(classes, confusion, strict=True)],
    )


def reference_class(problem: Mapping[str, Any]) -> int:
    """The index of the class that has no coefficients, in the forms that have one."""
    settings = problem["settings"]
    if settings["multi_class"] != "reference" or settings.get("reference_class") is None:
        return 0
    return index_of_class("reference_class", settings["reference_class"], np.array(problem["classes"]))


def output_names(problem: Mapping[str, Any], outputs: int) -> list[str]:
    """The class that each row of coefficients speaks for."""
    names = [str(name) for name in problem["classes"]]
    if outputs < len(names):
        del names[reference_class(problem)]
    return names


def coefficient_table(
    models: list[tuple[str, Mapping[str, np.ndarray]]], problem: Mapping[str, Any]
) -> Table:
    """A column for each named model: its intercepts, and the coefficients that are largest in the first."""
    first = models[0][1]["coef"]
    classes = output_names(problem, len(first))
    largest = np.sort(np.argsort(-abs(first).ravel(), kind="stable")[:MOST_COEFFICIENTS])
    outputs, features = np.unravel_index(largest, first.shape)
    rows: list[list[Any]] = []
    for output in np.unique(outputs):
        name = [classes[output]] * (len(classes) > 1)
        rows.append(["(intercept)", *name, *cells((m["intercept"][output] for _, m in models), ".6g")])
        for j in features[outputs == output]:
            values = (model["coef"][output, j] for _, model in models)
            rows.append([str(problem["features"][j]), *name, *cells(values, ".6g")])
    which = f"The {len(largest)} largest of {first.size:,}" if len(largest) < first.size else "The"
    whose = f" for class {classes[0]}" * (len(classes) == 1)
    return Table(
        f"{which} coefficients{whose}, in the data's own units, from each optimizer's first repeat.",
        ["feature", *["class"] * (len(classes) > 1), *(name for name, _ in models)],
        rows,
    )
