"""Random tables of known meaning, saved in random spellings. Each loads to its matrix or is refused."""

import csv
import io
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from problems import InputError

LEVELS = [
    ["Oslo", "New York", "Rome, Italy"],
    ["AB", "Ab", "aB", "ab"],
    ["0", "1", "2", "3+"],
    ["true", "false", "unknown"],
    ['5" nail', "it's", "a;b"],
    ["Москва", "서울", "Zürich"],
]
CLASSES = [
    ["no", "yes"],
    ["0", "1"],
    ["hid", "hId", "had"],
    ["1.1", "1.10"],
    ["01", "1", "2"],
    ["None", "Some"],
]
DATE_FORMS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%Y%m%d", "serial"]
QUESTION = r"dataset\.(decimal|date_order|header)"  # the key that settles an ambiguous file


def pick(rng, options):
    return options[rng.integers(len(options))]


def numbers(rng, rows, marks, delimiter):
    digits = pick(rng, [0, 1, 2, 3, 6])
    values = (rng.normal(pick(rng, [0, 5]), size=rows) * pick(rng, [3, 40, 5000])).round(digits)
    # Thousands with no fraction are grouped as the delimiter's countries do; nothing else could tell them.
    form = f"{pick(rng, ['', '', ',']) if digits or marks[0] == ',.'[delimiter == ';'] else ''}.{digits}f"
    cells = [format(value, form).translate(str.maketrans(",.", marks)) for value in values]
    for row in rng.choice(rows, pick(rng, [0, 0, 3]), replace=False):
        values[row], cells[row] = np.nan, pick(rng, ["NA", "?", "n/a", "NaN", "-"])
    return np.nan_to_num(values, nan=np.nanmedian(values))[:, None], cells


def dates(rng, rows, marks, delimiter):
    days, form = rng.integers(30_000, 46_000, rows), pick(rng, DATE_FORMS)
    stamps = pd.Timestamp("1899-12-30") + pd.to_timedelta(days, "D")
    return days[:, None], list(map(str, days) if form == "serial" else stamps.strftime(form))


def categories(rng, rows, marks, delimiter):
    levels = pick(rng, LEVELS)
    cells = rng.permutation(np.resize(levels, rows))
    strays = {"Oslo": ["Oslo"] * 9 + ["oslo", " OSLO", "Oslo."]}
    return cells[:, None] == np.array(levels), [
        pick(rng, strays.get(cell, [cell])) for cell in cells.tolist()
    ]


def left_out(rng, rows, marks, delimiter):
    forms = ["C-{:05}", "call number {} was about a late bill"]
    return np.empty((rows, 0)), list(map(pick(rng, forms).format, rng.permutation(rows)))


def random_file(rng):
    """Its bytes, the keys to read it with, its matrix, its labels, and whether a row was damaged."""
    rows, marks, delimiter = rng.integers(30, 90), pick(rng, [",.", ",.", ".,"]), pick(rng, ",,;\t| ")
    makers = [
        numbers,
        *(pick(rng, [numbers, dates, categories, left_out]) for _ in range(rng.integers(1, 5))),
    ]
    blocks, columns = map(list, zip(*(make(rng, rows, marks, delimiter) for make in makers), strict=True))
    labels, target = (
        rng.permutation(np.resize(pick(rng, CLASSES), rows)).tolist(),
        rng.integers(len(columns) + 1),
    )
    names = [f"field_{j}" for j in range(len(columns))]
    columns.insert(target, labels)
    names.insert(target, "outcome")
    table = [list(row) for row in zip(*columns, strict=True)]
    if is_damaged := rng.random() < 0.15:
        row = table[rng.integers(1, rows - 1)]
        row.pop(rng.integers(len(row))) if rng.random() < 0.5 else row.insert(0, "7")
    if has_header := rng.random() < 0.8:
        table[:0] = [*pick(rng, [[], [], [["Survey"], []]]), names]
    text = io.StringIO()
    quoting, ending = pick(rng, [csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), pick(rng, ["\n", "\r\n", "\r"])
    csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator=ending).writerows(table)
    content = text.getvalue().encode(pick(rng, ["utf-8", "utf-8-sig", "utf-16"]))
    return (
        content,
        {"target": "outcome" if has_header else int(target)},
        np.hstack(blocks),
        labels,
        is_damaged,
    )


def check(seed, read_rows, path):
    """Whether the file loaded."""
    rng = np.random.default_rng(seed)
    content, keys, expected, labels, is_damaged = random_file(rng)
    path.write_bytes(content)
    try:
        X, y, _ = read_rows(path, chunk_rows=int(rng.integers(7, 50)), **keys)
    except InputError as error:
        assert re.search(r"Row \d+ has \d+ fields" if is_damaged else QUESTION, str(error)), error
        return False
    assert not is_damaged
    assert list(map(str, y)) == labels
    assert sorted(X.T.tolist()) == sorted(expected.T.tolist())
    return True


@given(st.integers(0, 2**32))
@settings(max_examples=40)
def test_no_table_is_misread(read_rows, tmp_path_factory, seed):
    check(seed, read_rows, tmp_path_factory.getbasetemp() / "spelt.csv")


@pytest.mark.slow
def test_most_tables_load(read_rows, tmp_path):
    assert np.mean([check(seed, read_rows, tmp_path / "t.csv") for seed in range(200)]) > 0.75


def test_names_are_found_as_they_are_spelt_in_the_file(read_rows, tmp_path):
    target, classes = "标签（是否）", ["½", "5 µg"]
    rows = [f"{i % 7}.5,{i % 5},{[*classes, 'other'][i % 3]}" for i in range(30)]
    (path := tmp_path / "data.csv").write_text("\n".join([f"m²,dose  µg,{target}", *rows]), encoding="utf-8")
    for keys in ({"features": ["m²"]}, {"drop": "dose  µg"}):
        X, y, _ = read_rows(path, target=target, classes=classes, encoding="utf-8", **keys)
        assert (X[:, 0].tolist(), len(set(y))) == ([i % 7 + 0.5 for i in range(30) if i % 3 < 2], 2)
