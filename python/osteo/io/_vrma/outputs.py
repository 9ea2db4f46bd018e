"""The .vrma files that a command writes: as its output, or beside an avatar."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from osteo._base.files import check_outputs
from osteo._base.report import Finding, Report
from osteo._base.words import listed
from osteo._errors import InputError
from osteo._model.clip import Clip
from osteo.io._asset import Asset
from osteo.io._blender.scene import Files
from osteo.io._vrma.write import encode


def encode_output(
    asset: Asset, motions: Sequence[Clip], path: Path, bits: int | None, fps: float | None
) -> tuple[Files, Report]:
    """Returns the files for an asset that has been given `motions`, and a report.

    A .vrma holds the one motion alone. Beside a .vrm avatar each motion gets a .vrma, which never
    takes the place of a file that the run reads.
    """
    if path.suffix.lower() == ".vrma":
        if len(motions) != 1:
            names = listed([clip.name for clip in motions], 8)
            raise InputError(f"a .vrma holds one animation; choose among {names} with --clip")
        parts, findings = encode(motions[0], path)
        return {path: parts}, Report(tuple(findings))

    files, report = asset._encode(path, bits, fps)
    findings, used = list(report), set[str]()
    for clip in motions if path.suffix.lower() == ".vrm" else ():
        if clip.skeleton is None or not clip.skeleton._humanoid:
            continue
        word = re.sub(r"[^\w-]+", "_", clip.name)[:40]
        while word.casefold() in used:
            word += "_"
        used.add(word.casefold())
        beside = path.with_suffix(f".{word}.vrma")
        try:
            check_outputs([beside])
            files[beside], more = encode(clip, beside)
            outcome = f"{clip.name!r} is also in {beside.name}"
        except InputError as error:
            outcome, more = f"no .vrma was written for {clip.name!r}: {error}", []
        message = f"VRM players ignore an avatar's own animations; {outcome}"
        findings += [Finding(kind="avatar_animation", message=message), *more]
    return files, Report(tuple(findings))


def with_expressions(result: Clip, source: Clip) -> Clip:
    """Returns a retargeted clip with its source's shapes, which a .vrma holds as expressions."""
    return Clip(
        result.skeleton,
        rotations=result.rotations,
        translations=result.translations,
        scales=result.scales,
        shapes={**source.shapes, **result.shapes},
        name=result.name,
    )
