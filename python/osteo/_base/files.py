"""Reading and writing files, with errors that name the file."""

from __future__ import annotations

import errno
import hashlib
import os
import secrets
import shutil
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from osteo._errors import InputError, OsteoError


@dataclass
class Reads:
    """The files that a command or a job depends on."""

    needed: set[Path]  # No output may replace one of these, apart from `in_place`.
    in_place: Path | None
    digests: dict[Path, str] = field(default_factory=dict)  # Of each file, as it was read.


_reads: ContextVar[Reads | None] = ContextVar("reads", default=None)


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Prefixes `path` to the message of any `OsteoError` that the block raises."""
    try:
        yield
    except OsteoError as error:
        raise type(error)(f"{path}: {error}") from error.__cause__


@contextmanager
def noting_reads(needed: Iterable[Path] = (), *, in_place: Path | None = None) -> Iterator[Reads]:
    """Yields a record of the files that the block reads, and refuses any write over one of them.

    The files in `needed` are protected too. Only `in_place` may be both read and written.
    """
    reads = Reads(set(needed), in_place)
    token = _reads.set(reads)
    try:
        yield reads
    finally:
        _reads.reset(token)


def note_read(path: Path, data: bytes | None = None) -> None:
    """Records a file for `noting_reads`.

    `read_bytes` does this itself. Call it for a file that is only looked for, or that another
    program reads.
    """
    if reads := _reads.get():
        reads.needed.add(path)
        reads.digests[path] = digest(path) if data is None else hashlib.sha256(data).hexdigest()


def note_link(path: Path) -> None:
    """Protects a file that an input links to, though its contents may not decide the output."""
    if reads := _reads.get():
        reads.needed.add(path)


def needed_files() -> tuple[Path, ...]:
    """Returns the files that the enclosing `noting_reads` protects so far."""
    return tuple(reads.needed) if (reads := _reads.get()) else ()


def digest(path: Path) -> str:
    """Returns the SHA-256 of the file's contents in hex, or "" if the file cannot be read."""
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as stream:
                return hashlib.file_digest(stream, "sha256").hexdigest()
    return ""


def identity(path: Path) -> object:
    """Returns a key that is equal for all links to a file and all spellings of its path."""
    with suppress(OSError, ValueError):
        status = path.stat()
        if status.st_ino:  # Some network drives number no file.
            return status.st_dev, status.st_ino
    with suppress(OSError, ValueError):
        return os.path.normcase(os.path.realpath(path))
    return path


def refuse_to_overwrite(output: Path, source: Path, advice: str = "choose another name") -> None:
    if identity(output) == identity(source):
        raise InputError(f"{output}: the output is also an input; {advice}")


def check_outputs(outputs: Iterable[Path]) -> None:
    """Raises `InputError` if an output is a file that the enclosing `noting_reads` protects.

    `write_atomically` does this itself. Call it to refuse several files before any is written.
    """
    if not (reads := _reads.get()):
        return
    for output in filter(os.path.exists, outputs):
        if not reads.in_place or identity(output) != identity(reads.in_place):
            for source in reads.needed:
                refuse_to_overwrite(output, source)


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
    check_outputs([path])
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
        _replace(target, temporary)
    except OSError as error:
        raise OsteoError(f"{path}: cannot be written: {error.strerror}") from None
    finally:
        with suppress(OSError):
            temporary.unlink()


def _replace(target: Path, temporary: Path) -> None:
    if sys.platform != "win32":
        with suppress(OSError):
            shutil.copymode(target, temporary)
        temporary.replace(target)
        return
    # Windows replaces no file that is read-only or open, and says "Access is denied" of both.
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, "it is read-only")
    for _ in range(10):  # A virus scanner or an indexer holds a file for a moment.
        with suppress(PermissionError):
            temporary.replace(target)
            return
        time.sleep(0.1)
    raise PermissionError(errno.EACCES, "it is open in another program, or access is denied")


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
