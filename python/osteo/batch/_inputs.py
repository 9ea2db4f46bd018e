"""Expands files, folders and patterns into input files, and chooses the output path of each."""

from __future__ import annotations

import glob
import os
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import TypeAlias

from osteo._base import expect, formats
from osteo._base.files import refuse_to_overwrite
from osteo._errors import InputError
from osteo.batch._journal import JOURNAL_NAME

PathArgument: TypeAlias = str | os.PathLike[str]
Pair: TypeAlias = tuple[Path, Path | None]  # An input path and its output path.


def as_paths(name: str, given: PathArgument | Iterable[PathArgument]) -> list[Path]:
    return [expect.path(name, one) for one in expect.one_or_more(given)]


def is_pattern(path: Path) -> bool:
    return not os.path.lexists(path) and any(sign in str(path) for sign in "*?[")


def is_one_file(given: Sequence[Path]) -> bool:
    return len(given) == 1 and not os.path.isdir(given[0]) and not is_pattern(given[0])  # noqa: PTH112


def find(
    given: Sequence[Path], suffixes: Sequence[str], skip: Iterable[Path] = ()
) -> dict[Path, Path]:
    """Maps each input file to its path relative to the deepest folder that holds all of `given`.

    Folders and patterns pass over hidden files, and over the files and folders in `skip`.
    """
    skipped, found, roots = {os.path.realpath(path) for path in skip}, dict[Path, Path](), []
    for path in given:
        if is_pattern(path):
            root = next((above for above in path.parents if not is_pattern(above)), Path())
            below = glob.glob(str(path.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207
            matches = (root / name for name in sorted(below))
            files = [
                f
                for m in matches
                if _is_kept(m, root, skipped)
                for f in _walk(m, suffixes, skipped)
            ]
        elif os.path.isdir(path):  # noqa: PTH112
            root, files = path, list(_walk(path, suffixes, skipped))
        else:
            root, files = path.parent, [path]
        if not files:
            raise InputError(f"{path}: there is no file there that ends in {', '.join(suffixes)}")
        roots.append(_absolute(root))
        found |= {_absolute(file): file for file in files}
    if not found:
        raise InputError("no input was given")
    try:
        top = os.path.commonpath(roots)
    except ValueError:
        raise InputError("the inputs are on different drives; give one drive's at a time") from None
    return {file: absolute.relative_to(top) for absolute, file in found.items()}


def pair_with_outputs(
    given: Sequence[Path],
    output: Path,
    form: str | None,
    others: Sequence[Path],
    suffixes: Sequence[str] = formats.READ,
    written: Sequence[str] = formats.WRITTEN,
) -> list[Pair]:
    """Returns each input file with its output path in the folder `output`.

    `others` are the files that the options name. They are not inputs, and are never overwritten.
    """
    if output.is_file() or (output.suffix.lower() in written and not output.is_dir()):
        raise InputError(f"{output}: for several inputs, the output must be a folder")
    places = find(given, suffixes, [output, *others])
    inputs = {os.path.realpath(path): path for path in (*places, *others)}
    pairs: dict[str, tuple[Path, Path]] = {}
    for source, place in places.items():
        kept = not form and place.suffix.lower() in written
        target = output / (place if kept else place.with_suffix(f".{form or 'glb'}"))
        # Names are compared as macOS and Windows compare them.
        key = unicodedata.normalize("NFC", str(target)).casefold()
        if key in pairs:
            raise InputError(
                f"{pairs[key][0]} and {source} would both be written to {target}; rename one, or "
                "run them apart"
            )
        if clash := inputs.get(os.path.realpath(target)):
            refuse_to_overwrite(target, clash, "choose another folder")
        pairs[key] = source, target
    return list(pairs.values())


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (Links are not followed.)


def _is_kept(match: Path, root: Path, skipped: set[str]) -> bool:
    """Returns whether neither `match` nor any folder between it and `root` is skipped."""
    between = takewhile(lambda folder: folder != root, (match, *match.parents))
    return skipped.isdisjoint(map(os.path.realpath, between))


def _walk(top: Path, suffixes: Sequence[str], skipped: set[str]) -> Iterator[Path]:
    """Yields the files under `top` that have one of `suffixes`.

    A folder that cannot be listed is yielded itself, so that it is reported as a failed input.
    """
    stack, seen = [top], set(skipped) - {os.path.realpath(top)}
    while stack:
        path = stack.pop()
        if not os.path.isdir(path):  # noqa: PTH112
            if path.suffix.lower() in suffixes and os.path.realpath(path) not in skipped:
                yield path
        elif path != top and os.path.lexists(path / JOURNAL_NAME):  # An earlier run wrote it.
            continue
        elif (real := os.path.realpath(path)) not in seen:
            seen.add(real)
            try:
                stack += sorted((p for p in path.iterdir() if p.name[0] != "."), reverse=True)
            except OSError:
                yield path
