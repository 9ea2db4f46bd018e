"""Tools that change weights.

Each keeps sums at 1, twins across a seam alike, and locked joints as they are. Each takes one mesh
and its weights, or a sequence of each, and then keeps the seams between the meshes closed too.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from osteo import _core, rotations
from osteo._anatomy.sides import joint_images
from osteo._base import arrays, expect
from osteo._base.arrays import Doubles
from osteo._base.progress import reporting
from osteo._base.report import Finding, about_vertices
from osteo._errors import InputError
from osteo._model import tables
from osteo._model.mesh import Mesh, connections, join
from osteo._model.pose import Pose
from osteo._model.skeleton import Skeleton
from osteo._model.skinning import skin
from osteo._model.tables import Joined, OneOrMany, with_twins
from osteo._model.weights import Weights, empty_table, table_width

if TYPE_CHECKING:
    from osteo._core import EditArrays

_SOURCES = {"positive": 1, "negative": -1, "both": 0}
# An edit may give a vertex this many influences, even if the weights had only one to a vertex.
_LEAST_ROOM = 4
_TEST_BEND = np.radians(30)


class Edit:
    """The arguments that the tools share, as the core takes them."""

    def __init__(
        self, joined: Joined, vertices: ArrayLike | None, locked: ArrayLike, limit: int = 0
    ) -> None:
        joints, _, width, joint_count = joined.arrays
        self.joined, self.limit = joined, limit or max(width, _LEAST_ROOM)
        chosen = np.ones(len(joints), bool)
        self.arrays: EditArrays = (
            joined.arrays,
            arrays.mask("locked", _by_index(locked, joined.skeleton), joint_count, "joints"),
            chosen if vertices is None else arrays.mask("vertices", vertices, len(joints)),
            self.limit,
            empty_table(len(joints), max(width, self.limit) + 1, joint_count),
        )

    def results(
        self, findings: Callable[[slice], Iterable[Finding]] = lambda _: ()
    ) -> list[Weights]:
        table = tables.trimmed(self.arrays[4], self.limit)
        return tables.split(table, self.joined.joint_count, self.joined.ranges, findings)


def smooth_weights(
    mesh: Mesh | Sequence[Mesh],
    weights: OneOrMany,
    *,
    radius: float,
    vertices: ArrayLike | None = None,
    locked: ArrayLike = (),
    progress: Callable[[float], object] | None = None,
) -> OneOrMany:
    """Smooths weights along the surface, by as much on a dense mesh as on a coarse one.

    Args:
        mesh: The mesh at rest, or a sequence of meshes.
        weights: The weights of each mesh, which are left unchanged. The result has as many
            influences as they do, or up to four.
        radius: The distance over which a step fades by a factor of e, in the mesh's units.
        vertices: The vertices that may change, along with their twins across seams: indices or a
            mask, over the meshes end to end. Default: all.
        locked: Joints that keep their weights: indices or a mask.
        progress: Is called on this thread with a fraction from 0 to 1. An exception from it, or
            Ctrl-C, cancels the call.

    Returns:
        New weights: one `Weights`, or a list if a sequence was given.
    """
    with reporting(progress) as span:
        edit = Edit(Joined(weights, mesh), vertices, locked)
        _core.smooth_weights(
            edit.arrays, join(edit.joined.meshes), arrays.number("radius", radius, 0), span
        )
        return tables.like(weights, edit.results())


def mirror_weights(
    mesh: Mesh | Sequence[Mesh],
    weights: OneOrMany,
    skeleton: Skeleton,
    *,
    mirror: str | ArrayLike = "x",
    source: str = "positive",
    vertices: ArrayLike | None = None,
    locked: ArrayLike = (),
    progress: Callable[[float], object] | None = None,
) -> OneOrMany:
    """Copies weights across a plane, with left and right joints swapped.

    Vertices are paired by position. A vertex with no mirror image keeps its
    weights, and is reported.

    Args:
        mesh: The mesh at rest, or a sequence of meshes.
        weights: The weights of each mesh, which are left unchanged.
        skeleton: The skeleton, whose joints are paired by name, as in "arm.L", "arm_l" and
            "LeftArm", or else by position.
        mirror: "x", "y" or "z" for the plane across that axis through the origin, or a point and
            a normal.
        source: The side to copy from: "positive", "negative", or "both" for their mean.
        vertices: The vertices that may change, along with their twins across seams: indices or a
            mask, over the meshes end to end. Default: all.
        locked: Joints that keep their weights: names, indices or a mask.
        progress: Is called on this thread with a fraction from 0 to 1. An exception from it, or
            Ctrl-C, cancels the call.

    Returns:
        New weights: one `Weights`, or a list if a sequence was given.
    """
    with reporting(progress) as span:
        edit = Edit(Joined(weights, mesh, skeleton), vertices, locked)
        plane = arrays.plane("mirror", mirror)
        side = _SOURCES[expect.one_of("source", source, _SOURCES)]
        images, unpaired = joint_images(skeleton, plane), np.empty_like(edit.arrays[2])
        joints, values = edit.joined.arrays[:2]
        for joint in np.flatnonzero(skeleton.deform & ~skeleton.deform[images]):
            if values[joints == joint].any():
                own, other = skeleton.names[joint], skeleton.names[images[joint]]
                raise InputError(
                    f"{own!r} has weight, but its other side {other!r} does not deform"
                )
        span(0.1)
        _core.mirror_weights(edit.arrays, join(edit.joined.meshes), plane, images, side, unpaired)
        span(0.9)
        words = "with no mirror image, left as they were"
        results = edit.results(
            lambda rows: about_vertices("unmirrored_vertices", unpaired[rows], words, "warning")
        )
        return tables.like(weights, results)


def limit_weights(
    mesh: Mesh | Sequence[Mesh],
    weights: OneOrMany,
    skeleton: Skeleton,
    *,
    max_influences: int = 4,
    pose: Pose | None = None,
    vertices: ArrayLike | None = None,
    locked: ArrayLike = (),
    progress: Callable[[float], object] | None = None,
) -> OneOrMany:
    """Limits the joints on each vertex, and fades the others out so that there is no step.

    The finding "displacement" gives the farthest that the change moves a posed vertex.

    Args:
        mesh: The mesh at rest, or a sequence of meshes.
        weights: The weights of each mesh, which are left unchanged. If they are symmetric, so is
            the result.
        skeleton: The skeleton, which gives the symmetry and is posed to measure the displacement.
        max_influences: The most joints that one vertex may have. Locked joints count, but one other
            is always allowed.
        pose: The pose or poses to measure the displacement in. Default: all joints bent by 30
            degrees about each axis.
        vertices: The vertices that may change, along with their twins across seams: indices or a
            mask, over the meshes end to end. Default: all.
        locked: Joints that keep their weights: names, indices or a mask.
        progress: Is called on this thread with a fraction from 0 to 1. An exception from it, or
            Ctrl-C, cancels the call.

    Returns:
        New weights: one `Weights`, or a list if a sequence was given.
    """
    with reporting(progress) as span:
        joined = Joined(weights, mesh, skeleton)
        limit = table_width(expect.positive_count("max_influences", max_influences), len(skeleton))
        edit, mesh_arrays = Edit(joined, vertices, locked, limit), join(joined.meshes)
        if pose is None:
            bends = _TEST_BEND * np.eye(3)[:, None] * skeleton.deform[:, None]
            pose = Pose(rotations.from_vector(bends))
        matrices = skeleton.skinning_matrices(pose).reshape(-1, len(skeleton), 4, 4)
        _core.limit_weights(edit.arrays, mesh_arrays, skeleton._arrays, span.part(0, 0.9))

        compared = (
            tables.split(t[:2], len(skeleton), [slice(None)])[0]
            for t in (joined.arrays, edit.arrays[4])
        )
        before, after = (skin(mesh_arrays[0], table, matrices) for table in compared)
        after -= before
        moves = np.sqrt(np.einsum("pvi,pvi->pv", after, after).max(axis=0, initial=0))
        return tables.like(weights, edit.results(lambda rows: _displacement(moves[rows])))


def prune_weights(
    mesh: Mesh | Sequence[Mesh],
    weights: OneOrMany,
    *,
    threshold: float = 0.01,
    vertices: ArrayLike | None = None,
    locked: ArrayLike = (),
) -> OneOrMany:
    """Drops the weights under `threshold`, but never a vertex's heaviest.

    Args:
        mesh: The mesh, or a sequence of meshes, whose seams stay closed.
        weights: The weights of each mesh, which are left unchanged.
        threshold: The least weight to keep, from 0 to 1.
        vertices: The vertices that may change, along with their twins across seams: indices or a
            mask, over the meshes end to end. Default: all.
        locked: Joints that keep their weights: indices or a mask.

    Returns:
        New weights: one `Weights`, or a list if a sequence was given.
    """
    edit = row_by_row(Joined(weights, mesh), vertices, locked)
    _core.prune_weights(edit.arrays, arrays.number("threshold", threshold, 0, 1))
    return tables.like(weights, edit.results())


def quantize_weights(
    mesh: Mesh | Sequence[Mesh],
    weights: OneOrMany,
    *,
    bits: int = 8,
    vertices: ArrayLike | None = None,
    locked: ArrayLike = (),
) -> OneOrMany:
    """Rounds weights to what an engine stores: multiples of 1/255 or 1/65535, which sum to 1.

    Args:
        mesh: The mesh, or a sequence of meshes, whose seams stay closed.
        weights: The weights of each mesh, which are left unchanged.
        bits: The bits that the engine stores for a weight: 8 or 16.
        vertices: The vertices that may change, along with their twins across seams: indices or a
            mask, over the meshes end to end. Default: all.
        locked: Joints that keep their weights: indices or a mask. Where their weights are not such
            multiples, the heaviest other weight makes up the difference.

    Returns:
        New weights: one `Weights`, or a list if a sequence was given.
    """
    steps = 2 ** expect.bits(bits, (8, 16)) - 1
    edit = row_by_row(Joined(weights, mesh), vertices, locked)
    _core.round_weights(edit.arrays, steps)
    return tables.like(weights, edit.results())


def _by_index(locked: Any, skeleton: Skeleton | None) -> Any:
    joints = expect.one_or_more(locked)
    if not any(isinstance(joint, str) for joint in joints):
        return locked
    if skeleton is None:
        raise InputError("locked must be indices or a mask here; skeleton.index gives a name's")
    return [skeleton._index("locked", joint) for joint in joints]


def row_by_row(joined: Joined, vertices: ArrayLike | None, locked: ArrayLike) -> Edit:
    """Makes an edit for a tool that works row by row, with the chosen vertices' twins added."""
    if vertices is not None:
        vertices = with_twins(connections(joined.meshes)[0], vertices)
    return Edit(joined, vertices, locked)


def _displacement(moves: Doubles) -> list[Finding]:
    most = float(moves.max(initial=0))
    message = f"limiting moves a posed vertex by {most:.3g} units at most"
    worst = arrays.where(moves > most / 2)
    return [Finding(kind="displacement", message=message, vertices=worst, value=most)]
