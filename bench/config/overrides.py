"""Reads `key=value` with Hydra's grammar, quoting paths and column names so that users need not."""

import ast
import os
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from bench.config.hints import hydra_hint, nearest
from bench.config.hydra_api import quoted, values_of
from problems import InputError

MAX_RUNS = 100_000

PATH_KEYS = {"dataset.path", "dataset.test_path"}
LIST_KEYS = {"dataset.features", "dataset.drop", "dataset.classes", "dataset.categorical", "figures"}
NAME_KEYS = {"dataset.target", "dataset.weight", "problem.reference_class"}
SINGLE_KEYS = {"out", "label", "cluster", "spark.master"}

QUOTED = r"""(?:'(?:\\.|[^'])*'|"(?:\\.|[^"])*")"""


class Choices(NamedTuple):
    """The values that an override gives its key: several, if it sweeps."""

    values: list[Any]
    adds: bool = False


def parse(overrides: Iterable[str], groups: dict[str, list[str]]) -> dict[str, Choices]:
    """The last override of a key wins. `groups` holds the names that `glob(...)` chooses among."""
    parsed = {}
    for text in overrides:
        prefixed_key, equals, value = text.partition("=")
        key = prefixed_key.lstrip("+~")
        if re.match(r"hydra\b", key):
            raise InputError(f"{key} has no effect here. {hydra_hint(key)}")
        if text.startswith("~"):
            value = "null"
        elif not equals:
            hint = nearest(text, ["list", "report", "check", "gate"])
            raise InputError(f"Expected key=value or a command, got {text!r}.{hint}")
        try:
            # One past the limit is enough to refuse range(1000000000000) without listing it.
            values = values_of(f"{key}={quote_text(key, value)}", groups.get(key, []), MAX_RUNS + 1)
        except InputError as error:
            raise InputError(f"Cannot read {text!r}: {error}") from None
        if not values:
            raise InputError(f"{text!r} sweeps over nothing.")
        if key == "problem.class_weight" and "{" in value:
            values = [dict(each) if isinstance(each, list) else each for each in values]
        parsed[key] = Choices(values, adds=text.startswith("+"))
    return parsed


def quote_text(key: str, value: str) -> str:
    """Hydra's grammar rejects `~/a.csv` and `a(1).csv`, and reads a column called 2024.10 as a float."""
    if key == "problem.class_weight":
        value = re.sub(r"\{([^{}]*:[^{}]*)\}", lambda mapping: as_pairs(mapping[1]), value)
    is_text = key in PATH_KEYS | LIST_KEYS | NAME_KEYS | SINGLE_KEYS or (
        key == "optimizer" and ".py" in value
    )
    if value == "null" or not is_text:
        return ",".join("null" if item == "None" else item for item in spelt_out(value).split(","))
    if key in SINGLE_KEYS or (key in PATH_KEYS and os.path.exists(os.path.expanduser(value))):
        return value if re.fullmatch(QUOTED, value) else quoted(value, interpolates=key == "out")
    bracketed = key in LIST_KEYS and value.startswith("[") and value.endswith("]")
    bare = r"[^,\[\]\s][^,\[\]]*" if bracketed else r"[^,\s][^,]*"
    kept = rf"{QUOTED}|null(?=,|$)" if key in PATH_KEYS else QUOTED
    items = re.sub(f"({kept})|{bare}", lambda item: item[1] or quoted(item[0].strip()), value)
    return f"[{items}]" if key in LIST_KEYS and not bracketed else items


def as_pairs(mapping: str) -> str:
    """The grammar's keys cannot be quoted, and so cannot name a class such as >50K. A list's items can."""
    pairs = re.findall(rf"\s*(?:({QUOTED}|[-+\w.]+)|([^,]+?))\s*:([^,]*)", mapping, re.ASCII)
    return "[" + ",".join(f"[{readable or quoted(text)},{weight}]" for readable, text, weight in pairs) + "]"


def spelt_out(value: str) -> str:
    """The value with each `logspace(...)` replaced by its numbers: a list in a mapping, else a sweep."""

    def numbers(found: re.Match[str]) -> str:
        if not found["call"]:
            return found[0]
        listed = ",".join(map(repr, logspace(found["call"])))
        return f":[{listed}]" if found["colon"] else listed

    return re.sub(rf"{QUOTED}|(?P<colon>:\s*)?(?P<call>\blogspace\([^()]*\))", numbers, value)


def logspace(call: str) -> list[float]:
    """The numbers of a text such as "logspace(-3,1,5)". Fifteen digits make 1e-5 of 9.999999999999999e-6."""
    try:
        parsed: Any = ast.parse(call, mode="eval").body
        given = dict(zip(("start", "stop", "num"), parsed.args, strict=False))
        given |= {keyword.arg: keyword.value for keyword in parsed.keywords}
        arguments = {name: ast.literal_eval(node) for name, node in given.items()}
        if (
            parsed.func.id != "logspace"
            or len(parsed.args) > 3
            or not 0 < arguments.get("num", 1) <= MAX_RUNS
        ):
            raise ValueError
        return [float(f"{number:.15g}") for number in np.logspace(**arguments)]
    except (SyntaxError, AttributeError, TypeError, ValueError):
        raise InputError(
            f"{call} must read like logspace(-3,1,5), which is 5 numbers from 0.001 to 10."
        ) from None
