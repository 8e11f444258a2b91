"""The pictures that the `figures` key asks for by name, as the worked experiments do."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from bench.analysis.scaling import families
from bench.report import models
from bench.report.gallery import MOST_FAMILIES, Gallery, Picture
from bench.report.tables import output_names


def _binary(gallery: Gallery, columns: int) -> Iterator[str]:
    for name in gallery.shown:
        problem = gallery.problems[name]
        if problem["columns"] == columns and len(problem["classes"]) == 2 and "X" in gallery.optimum(name):
            yield name


def _boundaries(gallery: Gallery) -> Iterator[Picture]:
    for name in _binary(gallery, columns=2):
        problem, stored = gallery.problems[name], gallery.optimum(name)
        figure = models.boundaries(name, problem, stored, gallery.fitted(name), gallery.styles)
        yield Picture("boundaries", name, figure, "The boundary that each run ended with.")


def _landscapes(gallery: Gallery) -> Iterator[Picture]:
    for name in _binary(gallery, columns=1):
        paths = {label: model for label, model in gallery.fitted(name).items() if "path" in model}
        if len(paths) > 1:  # a landscape is for comparing paths
            figure = models.landscape(
                name, gallery.problems[name], gallery.optimum(name), paths, gallery.styles
            )
            yield Picture("landscape", name, figure, "The mean loss (lighter is lower), and each run's path.")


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
        yield Picture("responses", dataset, models.responses(dataset, fits), caption)


def _coefficient_paths(gallery: Gallery) -> Iterator[Picture]:
    table = families(gallery.results.runs, "problem.C")
    for family, part in islice(table.groupby("family", sort=False), MOST_FAMILIES):
        problem = gallery.problems[part.problem.iloc[0]]
        coefs = np.array([gallery.optimum(name)["coef"] for name in part.problem])
        outputs = output_names(problem, coefs.shape[1])
        names = [f + f" ({output})" * (len(outputs) > 1) for output in outputs for f in problem["features"]]
        figure = models.coefficient_path(
            str(family), part.value.to_numpy(), coefs.reshape(len(part), -1), names
        )
        yield Picture(
            "coefficient_path", str(family), figure, "The optimum's coefficients, in the data's units."
        )


WORKED = {
    "boundaries": _boundaries,
    "landscape": _landscapes,
    "responses": _responses,
    "coefficient_path": _coefficient_paths,
}
