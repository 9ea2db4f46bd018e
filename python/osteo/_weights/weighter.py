"""Automatic weights for one mesh, solved again and again as its joints are moved."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Generic, TypeVar, cast, overload

from osteo import _core
from osteo._base import expect
from osteo._base.jobs import Work
from osteo._model.mesh import Mesh, as_list, join
from osteo._model.skeleton import Skeleton
from osteo._model.weights import Weights
from osteo._weights.auto import Subject, auto_weights_work
from osteo._weights.marks import Marks

_Result = TypeVar("_Result", Weights, list[Weights])


class AutoWeighter(Generic[_Result]):
    """Does the part of `auto_weights` that needs only the mesh, so that each solve is quicker.

    That part is about half of the time on a dense mesh, and little on a game character.

    Args:
        mesh: The mesh at rest, or a sequence of meshes that are solved together.
        skeleton: A skeleton like those to come. Only its plane of symmetry is used.
        progress: Is called on this thread with a fraction from 0 to 1. An exception from it, or
            Ctrl-C, cancels the call.
    """

    __module__ = "osteo"

    @overload
    def __init__(
        self: AutoWeighter[Weights],
        mesh: Mesh,
        skeleton: Skeleton,
        *,
        progress: Callable[[float], object] | None = None,
    ) -> None: ...
    @overload
    def __init__(
        self: AutoWeighter[list[Weights]],
        mesh: Sequence[Mesh],
        skeleton: Skeleton,
        *,
        progress: Callable[[float], object] | None = None,
    ) -> None: ...
    def __init__(
        self,
        mesh: Mesh | Sequence[Mesh],
        skeleton: Skeleton,
        *,
        progress: Callable[[float], object] | None = None,
    ) -> None:
        self._meshes, self._is_one = as_list(mesh), isinstance(mesh, Mesh)
        expect.instance("skeleton", skeleton, Skeleton)
        self._subject = subject_work(self._meshes, skeleton).run(progress) if self._meshes else None

    def solve(
        self,
        skeleton: Skeleton,
        *,
        marks: Marks | None = None,
        max_influences: int | None = 4,
        refine: bool = True,
        include_controls: bool = False,
        progress: Callable[[float], object] | None = None,
    ) -> _Result:
        """Returns the weights for any skeleton. The arguments are those of `auto_weights`."""
        expect.instance("skeleton", skeleton, Skeleton)
        if not self._meshes:
            return cast("_Result", [])
        weights = auto_weights_work(
            self._meshes,
            skeleton,
            max_influences,
            marks=marks,
            refine=refine,
            include_controls=include_controls,
            subject=self._subject,
        ).run(progress)
        return cast("_Result", weights[0] if self._is_one else weights)


def subject_work(meshes: Sequence[Mesh], skeleton: Skeleton) -> Work[Subject]:
    """Returns the work of preparing one or more meshes for `auto_weights_work`."""
    arrays = join(meshes)
    return Work(
        partial(_core.prepare_subject, arrays, skeleton._arrays),
        lambda handle: Subject(arrays, handle),
    )
