"""From a path to its bytes or its text."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

from problems.datasets.limits import BYTES_PER_FILE_BYTE, require_memory
from problems.errors import InputError

HEAD_BYTES = 2**20


def _only_member(file: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(file)
    names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
    if len(names) != 1 or archive.getinfo(names[0]).flag_bits & 1:
        raise InputError(f"{file.name} must hold one file, without a password; it holds {names[:5]}.")
    return archive.open(names[0])


UNPACKERS: dict[str, Callable[[Any], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
}


def plain_name(path: Path) -> Path:
    """The file's name without its compression suffix."""
    return Path(path.stem if path.suffix.lower() in UNPACKERS else path.name)


class _SlowReader(io.BufferedReader):
    """Hands a decompressor small pieces, so that its position shows how much has been unpacked."""

    def read(self, size: int | None = -1) -> bytes:
        return super().read(size if size is None else min(size, 512))


@contextmanager
def open_bytes(path: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """The unpacked content as a stream, and the file beneath it."""
    suffix = path.suffix.lower()
    reader = _SlowReader if suffix in (".gz", ".bz2", ".xz") else io.BufferedReader
    try:
        with reader(io.FileIO(path)) as file, UNPACKERS.get(suffix, nullcontext)(file) as stream:
            yield stream, file
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


def read_head(path: Path) -> bytes:
    with open_bytes(path) as (stream, _):
        return stream.read(HEAD_BYTES)


def read_bytes(path: Path) -> bytes:
    """The unpacked content. It is refused as soon as the ratio of compression shows that it cannot fit."""
    content = io.BytesIO()
    with open_bytes(path) as (stream, file):
        size = path.stat().st_size
        if stream is file:
            require_memory(f"Reading {path.name}", BYTES_PER_FILE_BYTE * size)
            return stream.read()
        while block := stream.read(2**25):
            content.write(block)
            expected = content.tell() * size / file.tell()
            require_memory(f"Unpacking {path.name}", BYTES_PER_FILE_BYTE * expected)
    return content.getvalue()


def detect_encoding(content: bytes) -> str:
    import chardet

    return chardet.detect(content, max_bytes=len(content) + 1)["encoding"] or "utf-8"


def open_text(content: bytes, encoding: str, errors: str = "strict") -> IO[str]:
    """Any line end reads as a newline."""
    return io.TextIOWrapper(io.BytesIO(content), encoding, errors)
