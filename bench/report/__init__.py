"""Tables, figures and the page. Importing this package does not import matplotlib."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path

from bench.results import Results


def write_report(
    results: Results, folder: str | Path, formats: Sequence[str] = (), most_exports: float = math.inf
) -> Path:
    """Write report.html (returned) and figures/*.svg, the first `most_exports` of them in `formats` too."""
    from bench.report.page import write_page

    return write_page(results, Path(folder), formats, most_exports)
