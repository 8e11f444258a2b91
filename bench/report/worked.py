"""The pictures that the `figures` key asks for by name, as the worked experiments do. They open the page."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice

import numpy as np

from bench.analysis.scaling import families
from bench.report.figures import models
from bench.report.gallery import MOST_FAMILIES, Gallery, Picture
from bench.report.model_tables import output_names
from bench.report.sections import MOST_CLASSES
from bench.storage.data import SweepData


def regions(gallery: Gallery, names: Iterable[str] | None = None) -> Iterator[Picture]:
    """The decision regions on each of these problems, or of those shown, that has two features."""
    for name in names or gallery.shown:
        problem, stored = gallery.problems[name], gallery.optimum(name)
        if "X" in stored and problem["columns"] == 2 and len(problem["classes"]) <= MOST_CLASSES:
            whose, model = gallery.best_model(name)
            if model:
                chart = models.regions(name, problem, stored, model)
                yield Picture("regions", name, [chart], f"Decision regions of {whose}.")


def _curves(kind: str, x: str, y: str, gallery: Gallery) -> Iterator[Picture]:
    for name in gallery.shown[:MOST_FAMILIES]:
        if chart := gallery.convergence(name, x, gallery.usual_y(name, y), thin=True):
            yield Picture(kind, name, [chart])


def _binary(gallery: Gallery, columns: int) -> Iterator[str]:
    for name in gallery.shown:
        problem = gallery.problems[name]
        if problem["columns"] == columns and len(problem["classes"]) == 2 and "X" in gallery.optimum(name):
            yield name


def _boundaries(gallery: Gallery) -> Iterator[Picture]:
    for name in _binary(gallery, columns=2):
        problem, stored = gallery.problems[name], gallery.optimum(name)
        chart = models.boundaries(name, problem, stored, gallery.fitted(name), gallery.styles)
        yield Picture("boundaries", name, [chart], "The boundary that each run ended with.")


def _landscapes(gallery: Gallery) -> Iterator[Picture]:
    for name in _binary(gallery, columns=1):
        paths = {label: model for label, model in gallery.fitted(name).items() if "path" in model}
        if len(paths) > 1:  # a landscape is for comparing paths
            chart = models.landscape(
                name, gallery.problems[name], gallery.optimum(name), paths, gallery.styles
            )
            yield Picture(
                "landscape", name, [chart], "The mean loss (greyer is higher), and each run's path."
            )


def _responses(gallery: Gallery) -> Iterator[Picture]:
    by_data: dict[str, dict[str, str]] = {}
    for name in _binary(gallery, columns=1):
        problem = gallery.problems[name]
        if problem["optimum_kind"] != "none":
            by_data.setdefault(problem["checksum"], {}).setdefault(problem["settings"]["loss"], name)
    for names in by_data.values():
        fits = {loss: (gallery.problems[name], gallery.optimum(name)) for loss, name in names.items()}
        loss, name = next(iter(names.items()))
        dataset = name.replace(f" loss={loss}", "")
        caption = "The optimum under each loss. Ticks are rows; a boundary is where its curve crosses ½."
        yield Picture("responses", dataset, [models.responses(dataset, fits)], caption)


def _coefficient_paths(gallery: Gallery) -> Iterator[Picture]:
    for strength in ("C", "lam"):
        table = families(gallery.results.runs, f"problem.{strength}")
        for family, part in islice(table.groupby("family", sort=False), MOST_FAMILIES):
            problem = gallery.problems[part.problem.iloc[0]]
            coefs = np.array([gallery.optimum(name)["coef"] for name in part.problem])
            outputs = output_names(problem, coefs.shape[1])
            names = [f + f" ({each})" * (len(outputs) > 1) for each in outputs for f in problem["features"]]
            flat = coefs.reshape(len(part), -1)
            chart = models.coefficient_path(str(family), strength, part.value.to_numpy(), flat, names)
            caption = "The optimum's coefficients, in the data's units."
            yield Picture("coefficient_path", str(family), [chart], caption)


# By name: what draws it, and what that needs.
WORKED: dict[str, tuple[Callable[[Gallery], Iterator[Picture]], str]] = {
    "regions": (regions, "two features"),
    "boundaries": (_boundaries, "two features and two classes"),
    "landscape": (_landscapes, "one feature, two classes and two or more optimizers"),
    "responses": (_responses, "one feature, two classes and an optimum"),
    "coefficient_path": (_coefficient_paths, "a sweep over problem.C or problem.lam"),
    "loss": (partial(_curves, "loss", "iteration", "objective"), "a run with a curve"),
    "passes": (partial(_curves, "passes", "passes", "suboptimality"), "a run whose passes are counted"),
    "gap": (partial(_curves, "gap-passes", "passes", "gap"), "a run whose passes are counted"),
    "test_error": (
        partial(_curves, "test_error-passes", "passes", "test_error"),
        "test rows, and a run whose passes are counted",
    ),
}


def requested(results: SweepData) -> list[str]:
    """The figures that the configuration names."""
    return [name for name in results.manifest.get("config", {}).get("figures") or [] if name in WORKED]


def leading(gallery: Gallery) -> list[Picture]:
    """The pictures that were asked for."""
    return [picture for name in requested(gallery.results) for picture in WORKED[name][0](gallery)]


def undrawn(gallery: Gallery) -> list[str]:
    """A sentence for each figure that was asked for, and that fits none of the problems."""
    wanted = {name: WORKED[name] for name in requested(gallery.results)}
    return [
        f"The figure “{name}” is not drawn: it needs {needs}."
        for name, (draw, needs) in wanted.items()
        if not any(draw(gallery))
    ]
