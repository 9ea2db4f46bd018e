"""Deformation by handles: what a host needs around `osteo.BiharmonicDeformer`.

A handle is a group of vertices with a frame that the user moves; an anchor is a handle that stays.
Groups are masks over the meshes end to end. Points and frames are in the deformer's space, in which
the meshes were given.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from osteo._base.arrays import Bools, Doubles, Floats
from osteo._base.jobs import Work
from osteo._host import jobs
from osteo._model.mesh import Mesh, connections, mirror_images
from osteo._model.skeleton import Skeleton
from osteo._model.weights import Weights


def disjoint_groups(
    meshes: Sequence[Mesh], groups: Sequence[Bools], anchors: Sequence[bool], mirror: str | None
) -> list[Bools]:
    """Returns the groups with no node in two of them, as a deformer needs.

    A node, with all its vertices, goes to the last group that has any of them. With `mirror`, the
    name of an axis, an anchor also gives up the nodes at the mirror image of a handle.
    """
    nodes = connections(meshes)[0]
    owners = np.full(len(nodes), -1)
    for index, group in enumerate(groups):
        owners[nodes[group]] = index
    if mirror:
        images, is_anchor = mirror_images(meshes, mirror), np.array(anchors)
        moving = (owners[nodes] >= 0) & ~is_anchor[owners[nodes]]
        opposite = nodes[images[moving & (images >= 0)]]
        owners[opposite[is_anchor[owners[opposite]]]] = -1
    return [owners[nodes] == index for index in range(len(groups))]


def fit_frame(rest: Doubles, moved: Doubles) -> Doubles:
    """Returns the (4, 4) frame of a handle that takes its points from `rest` nearest to `moved`.

    This is an affine least-squares fit about the centroid. Tikhonov regularisation keeps the frame
    at the identity in directions that the points do not span.
    """
    before, after = rest - rest.mean(axis=0), moved - moved.mean(axis=0)
    damping = (1e-4 * np.sum(before**2) + 1e-30) * np.eye(3)
    frame = np.eye(4)
    frame[:3, :3] += np.linalg.solve(before.T @ before + damping, before.T @ (after - before)).T
    frame[:3, 3] = moved.mean(axis=0)
    return frame


def move_from_rest(frame: Doubles, rest_position: Doubles, size: float) -> Doubles:
    """Returns the (4, 4) matrix that `BiharmonicDeformer.drag` takes for a handle at `frame`.

    A move that is only a host's rounding, for a handle of that size, gives the exact identity.
    """
    move = frame.copy()
    move[:3, 3] -= move[:3, :3] @ rest_position
    return np.eye(4) if np.abs(move - np.eye(4)).max() < 1e-6 * min(1, size * 10) else move


def displace(
    rest_points: Sequence[Floats], to_deformer: Sequence[Doubles], displacements: Doubles
) -> list[Floats]:
    """Returns each mesh's deformed points in its own space. An unmoved point stays bit for bit.

    Args:
        rest_points: Each mesh's points, in its own space.
        to_deformer: Each mesh's (4, 4) matrix from its own space to the deformer's.
        displacements: (vertices, 3), in the deformer's space, over the meshes end to end.
    """
    by_mesh = np.split(displacements, np.cumsum([len(points) for points in rest_points])[:-1])
    return [
        (points + own @ np.linalg.pinv(matrix[:3, :3]).T).astype(np.float32)
        for points, own, matrix in zip(rest_points, by_mesh, to_deformer, strict=True)
    ]


@dataclass(frozen=True)
class HandleBone:
    """A bone with no parent that takes the place of a handle."""

    name: str
    vertices: Bools  # The vertices that belong wholly to the bone.
    head: Doubles
    length: float
    moves: Doubles  # (n, 4, 4): the handle's move from rest, at any times that the host chooses.


def complete_bones(
    bones: Sequence[HandleBone], meshes: Sequence[Mesh], region: Bools | None, mirror: str | None
) -> list[HandleBone]:
    """Returns the handles' bones, followed by bones that do what `mirror` and `region` did.

    With `mirror`, the name of an axis, each bone gets a "<name>.mirror" if its image is free. The
    vertices outside `region` get a bone "Fixed". `bones` must not be empty.
    """
    completed, taken = list(bones), np.any([bone.vertices for bone in bones], axis=0)
    if mirror:
        images = mirror_images(meshes, mirror)
        has_image = images >= 0
        region = None if region is None else region | (has_image & region[images])
        signs = np.where(np.arange(4) == "xyz".index(mirror), -1.0, 1.0)
        flip = np.diag(signs)
        for bone in bones:
            image = has_image & bone.vertices[images] & ~taken
            if image.any():
                head, moves = bone.head * signs[:3], flip @ bone.moves @ flip
                name = f"{bone.name}.mirror"
                completed.append(replace(bone, name=name, vertices=image, head=head, moves=moves))
                taken = taken | image
    if region is not None and (fixed := ~region & ~taken).any():
        centre = np.vstack([mesh.vertices for mesh in meshes])[fixed].mean(axis=0)
        still = np.broadcast_to(np.eye(4), bones[0].moves.shape)
        completed.append(HandleBone("Fixed", fixed, centre, bones[0].length, still))
    return completed


def bone_weights_work(
    meshes: Sequence[Mesh], bones: Sequence[HandleBone], max_influences: int | None
) -> Work[list[Weights]]:
    """Returns the work of bounded biharmonic weights for bones that have distinct names."""
    names = [bone.name for bone in bones]
    skeleton = Skeleton([bone.head for bone in bones], [-1] * len(bones), names=names)
    handles = {bone.name: bone.vertices for bone in bones}
    return jobs.biharmonic_weights_work(meshes, skeleton, handles, max_influences)
