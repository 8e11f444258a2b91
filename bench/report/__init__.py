"""Tables, figures and the page. Importing this package does not import matplotlib."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from bench.results import Results


def write_report(results: Results, folder: str | Path, formats: Sequence[str] = ()) -> Path:
    """Write report.html and figures/*.svg, with the figures also in `formats`; return the page's path."""
    from bench.report.page import write_page

    return write_page(results, Path(folder), formats)
