"""The warnings about a skeleton that every way of making weights shares."""

from __future__ import annotations

from collections.abc import Iterator

from osteo._base.arrays import Indices, where
from osteo._base.report import Finding
from osteo._base.words import counted, listed
from osteo._model.skeleton import Skeleton

_ADVICE = "check that mesh and skeleton have the same position, scale and up axis"


def skeleton_warnings(skeleton: Skeleton, unused: Indices, outside: float = 0) -> Iterator[Finding]:
    """Warns of a skeleton that is outside its mesh, and of joints that got no weight.

    Args:
        skeleton: The skeleton that the mesh was weighted to.
        unused: The deforming joints that got no weight.
        outside: The distance from the mesh to the skeleton, or 0 if the skeleton is inside.
    """
    if outside > 0:
        yield Finding(
            kind="skeleton_outside",
            message=f"the skeleton is outside the mesh, {outside:.3g} units away; {_ADVICE}",
            severity="warning",
            joints=where(skeleton.deform),
            value=outside,
        )
    if len(unused):
        names = listed([skeleton.names[joint] for joint in unused])
        message = f"{counted(len(unused), 'deforming joint')} got no weight: {names}"
        if len(unused) > max(2, skeleton.deform.sum() / 2) and outside == 0:
            message += f"; unless this is only a part of the character, {_ADVICE}"
        yield Finding(kind="unused_joints", message=message, severity="warning", joints=unused)
