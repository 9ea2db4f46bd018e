"""Checks that the subcommands share."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from osteo import InputError
from osteo.io import Asset, Character


def characters_of(asset: Asset, source: Path, advice: str) -> tuple[Character, ...]:
    if not asset.characters:
        raise InputError(f"{source}: it has no skinned mesh; {advice}")
    return asset.characters


def refuse_to_overwrite(output: Path, source: Path, advice: str = "choose another name") -> None:
    with suppress(OSError):
        if output.samefile(source):
            raise InputError(f"{output}: the output is also an input; {advice}")
