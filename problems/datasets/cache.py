"""Parsed arrays on disk, keyed by what was parsed and by the code that parsed it."""

import hashlib
import os
import tempfile
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

Arrays = dict[str, Any]


def cache_folder() -> Path:
    return Path(os.environ.get("LOGITBENCH_CACHE") or platformdirs.user_cache_dir("logitbench")).expanduser()


def cached(key: str, parse: Callable[[], Arrays]) -> Arrays:
    """`parse()`, or what it returned last time. A damaged or unwritable cache only costs time."""
    readers = b"".join(source.read_bytes() for source in sorted(Path(__file__).parent.glob("*.py")))
    path = cache_folder() / "parsed" / f"{hashlib.sha256(readers + key.encode()).hexdigest()[:32]}.npz"
    with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile), path.open("rb") as file:
        return dict(np.load(file, allow_pickle=False))
    arrays = parse()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder, path.name)
            np.savez(draft, **arrays)
            draft.replace(path)
    return arrays
