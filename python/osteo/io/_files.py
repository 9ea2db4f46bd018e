"""Reading and writing files, with errors that name the file."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from osteo._errors import InputError, OsteoError


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Puts the file's name before an `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error.__cause__


def read_bytes(path: Path) -> bytes:
    """Of an ordinary file: a pipe or a device might never end."""
    try:
        if path.exists() and not path.is_file():
            raise InputError("it is a folder" if path.is_dir() else "it is not an ordinary file")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None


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
        with temporary.open("xb") as stream:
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
