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
    """Puts the file's name before an `OsteoError`."""
    try:
        yield
    except OsteoError as error:
        raise type(error)(f"{path}: {error}") from error.__cause__


@contextmanager
def noting_reads() -> Iterator[dict[Path, str]]:
    """Yields the `digest` of each file that is read in the block, as it was read."""
    digests: dict[Path, str] = {}
    token = _reads.set(digests)
    try:
        yield digests
    finally:
        _reads.reset(token)


def note_read(path: Path, data: bytes | None = None) -> None:
    """For a file that is looked for, or that another program reads."""
    if (digests := _reads.get()) is not None:
        digests[path] = digest(path) if data is None else hashlib.sha256(data).hexdigest()


def digest(path: Path) -> str:
    """Of its content; empty if it cannot be read."""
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
    """Of an ordinary file: a pipe or a device might never end."""
    try:
        if path.exists() and not path.is_file():
            raise InputError("it is a folder" if path.is_dir() else "it is not an ordinary file")
        data = path.read_bytes()
    except OSError as error:
        note_read(path)
        raise InputError(f"cannot be read: {error.strerror}") from None
    note_read(path, data)
    return data


def is_within(path: Path, folder: Path) -> bool:
    """By its spelling alone, so that a link which the user has put in the folder counts."""
    return Path(os.path.normpath(path.absolute())).is_relative_to(
        os.path.normpath(folder.absolute())
    )


def write_atomically(path: Path, parts: Iterable[bytes | memoryview]) -> None:
    """The file is whole or as it was, whatever happens on the way. Makes missing folders."""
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
    """Where the system allows, it has no name until it is whole, so even a kill leaves nothing."""
    descriptor = None
    if hasattr(os, "O_TMPFILE") and Path("/proc/self/fd").is_dir():
        with suppress(OSError):
            descriptor = os.open(path.parent, os.O_TMPFILE | os.O_RDWR, 0o666)
    with path.open("xb") if descriptor is None else os.fdopen(descriptor, "w+b") as stream:
        yield stream
        if descriptor is None:
            return
        try:  # Naming a folder's descriptor makes Python follow the link.
            os.link(f"/proc/self/fd/{descriptor}", path, src_dir_fd=descriptor)
        except OSError:
            stream.seek(0)
            with path.open("xb") as copy:
                shutil.copyfileobj(stream, copy)
