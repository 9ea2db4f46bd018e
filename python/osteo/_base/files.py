"""Reading and writing files, with errors that name the file."""

from __future__ import annotations

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

from osteo._errors import InputError, OsteoError

_reads: ContextVar[dict[Path, str] | None] = ContextVar("reads", default=None)


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Prefixes `path` to the message of any `OsteoError` that the block raises."""
    try:
        yield
    except OsteoError as error:
        raise type(error)(f"{path}: {error}") from error.__cause__


@contextmanager
def noting_reads() -> Iterator[dict[Path, str]]:
    """Yields a dict that collects the `digest` of each file the block reads, as it was read."""
    digests: dict[Path, str] = {}
    token = _reads.set(digests)
    try:
        yield digests
    finally:
        _reads.reset(token)


def note_read(path: Path, data: bytes | None = None) -> None:
    """Records a file for `noting_reads`.

    `read_bytes` does this itself. Call it for a file that is only looked for, or that another
    program reads.
    """
    if (digests := _reads.get()) is not None:
        digests[path] = digest(path) if data is None else hashlib.sha256(data).hexdigest()


def digest(path: Path) -> str:
    """Returns the SHA-256 of the file's contents in hex, or "" if the file cannot be read."""
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as stream:
                return hashlib.file_digest(stream, "sha256").hexdigest()
    return ""


def refuse_to_overwrite(output: Path, source: Path, advice: str = "choose another name") -> None:
    with suppress(OSError):
        if output.samefile(source):
            raise InputError(f"{output}: the output is also an input; {advice}")


def read_bytes(path: Path) -> bytes:
    """Returns the contents of a regular file."""
    with _opened(path) as stream:
        data = stream.read()
    note_read(path, data)
    return data


@contextmanager
def reading(path: Path) -> Iterator[BinaryIO]:
    """Yields a stream of a regular file, for one that may be too large to read at once."""
    with _opened(path) as stream:
        note_read(path)
        yield stream


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    """Yields a stream of a regular file. A pipe or a device is refused: it might never end."""
    try:
        if path.exists() and not path.is_file():
            raise InputError("it is a folder" if path.is_dir() else "it is not an ordinary file")
        with path.open("rb") as stream:
            yield stream
    except OSError as error:
        note_read(path)
        raise InputError(f"cannot be read: {error.strerror}") from None


def is_within(path: Path, folder: Path) -> bool:
    """Returns whether `path` is in `folder` or below it.

    Links are not resolved, so a link that the user has put in the folder counts as inside.
    """
    return Path(os.path.normpath(path.absolute())).is_relative_to(
        os.path.normpath(folder.absolute())
    )


def write_atomically(path: Path, parts: Iterable[bytes | memoryview]) -> None:
    """Writes the whole file or, on any failure, leaves it as it was. Creates missing folders."""
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".osteo-{secrets.token_hex(6)}.tmp")
    try:
        if target.exists() and not target.is_file():
            raise InputError(f"{path}: cannot be written, as it is not an ordinary file")
        target.parent.mkdir(parents=True, exist_ok=True)
        with _new_file(temporary) as stream:
            stream.writelines(parts)
            stream.flush()
            os.fsync(stream.fileno())
        with suppress(OSError):
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except OSError as error:
        raise OsteoError(f"{path}: cannot be written: {error.strerror}") from None
    finally:
        with suppress(OSError):
            temporary.unlink()


@contextmanager
def _new_file(path: Path) -> Iterator[BinaryIO]:
    """Yields a stream that writes a new file.

    Where the system allows, the file has no name until it is complete, so even a kill leaves
    nothing behind.
    """
    descriptor = None
    if hasattr(os, "O_TMPFILE") and Path("/proc/self/fd").is_dir():
        with suppress(OSError):
            descriptor = os.open(path.parent, os.O_TMPFILE | os.O_RDWR, 0o666)
    with path.open("xb") if descriptor is None else os.fdopen(descriptor, "w+b") as stream:
        yield stream
        if descriptor is None:
            return
        try:  # Passing `src_dir_fd` makes Python follow the symbolic link in /proc.
            os.link(f"/proc/self/fd/{descriptor}", path, src_dir_fd=descriptor)
        except OSError:
            stream.seek(0)
            with path.open("xb") as copy:
                shutil.copyfileobj(stream, copy)
