"""Draws characters with their weights in colour."""

from __future__ import annotations

import colorsys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image

import osteo
from osteo import rotations
from osteo._base.arrays import Doubles
from osteo._model.mesh import join
from osteo._model.skeleton import parents_first
from osteo._pictures import panels
from osteo.io import Asset, Character

_UNWEIGHTED = (0.25, 0.25, 0.25)
_MAX_BEND, _CHAIN_BEND = np.radians(35), np.radians(170)


def view_of(asset: Asset) -> Doubles:
    view = panels.view_of(np.vstack([m.vertices for c in asset.characters for m in c.meshes]))
    if "VRM" in asset._document.extensions():  # Before VRM 1.0, characters faced -Z.
        return view * [-1, 1, -1]
    return view


def preview(asset: Asset, height: int) -> Image.Image:
    characters, view = asset.characters, view_of(asset)
    rest = weights_panel("Weights at rest", characters, [c.skeleton.pose() for c in characters])
    bent = weights_panel("Test pose", characters, [bent_pose(c, view[2]) for c in characters])
    return panels.draw([rest, bent], view, height)


def thumbnail(asset: Asset) -> bytes:
    """Returns a small JPEG of the test pose."""
    characters, view = asset.characters, view_of(asset)
    bent = weights_panel("", characters, [bent_pose(c, view[2]) for c in characters])
    return panels.encode(panels.draw([bent], view, 240), ".jpg")


def weights_panel(
    caption: str,
    characters: Sequence[Character],
    poses: Sequence[osteo.Pose],
    values: Mapping[str, Doubles] | None = None,
) -> panels.Panel:
    """Returns a panel in which each vertex mixes the colours of its joints by its weights."""
    meshes, colours, bones = [], [], []
    for character, pose in zip(characters, poses, strict=True):
        skeleton = character.skeleton
        matrices, palette = skeleton.skinning_matrices(pose), _palette(skeleton)
        for index, (mesh, weights) in enumerate(
            zip(character.meshes, character.weights, strict=True)
        ):
            points: Any = mesh.vertices
            if values is not None:
                shapes = character.shapes[index]
                points = shapes.evaluate(
                    {name: values[name] for name in shapes.names if name in values},
                    pose=pose,
                    skeleton=skeleton,
                )
            meshes.append(osteo.Mesh(osteo.skin(points, weights, matrices), mesh.triangles))
            mixed = np.einsum("vk,vkc->vc", weights.values, palette[weights.joints])
            colours.append(np.where(weights.values[:, :1] > 0, mixed, _UNWEIGHTED))
        ends = np.stack([skeleton.heads, _clamped_tails(character)], axis=1)
        posed = ends @ matrices[:, :3, :3].transpose(0, 2, 1) + matrices[:, None, :3, 3]
        bones.append(posed[skeleton.deform])
    vertices, triangles, _ = join(meshes)
    return panels.Panel(caption, vertices, triangles, np.vstack(colours), np.vstack(bones))


def bent_pose(character: Character, towards_viewer: Doubles) -> osteo.Pose:
    """Returns the test pose, which bends every deforming joint in the plane of the picture.

    Limbs bend most, and the trunk hardly at all.
    """
    skeleton = character.skeleton
    order = parents_first(skeleton.parents.tolist())
    subtree_share = np.zeros(len(skeleton))  # The fraction of the skin that each joint moves.
    for weights in character.weights:
        subtree_share += np.bincount(weights.joints.ravel(), weights.values.ravel(), len(skeleton))
    subtree_share /= max(subtree_share.sum(), 1)
    depth, height = skeleton.deform.astype(int), np.zeros(len(skeleton), int)
    for joint in order:
        if (parent := skeleton.parents[joint]) >= 0:
            depth[joint] += depth[parent]
    for joint in reversed(order):
        if (parent := skeleton.parents[joint]) >= 0:
            subtree_share[parent] += subtree_share[joint]
            height[parent] = max(height[parent], height[joint] + skeleton.deform[joint])

    angles = np.minimum(_MAX_BEND, 1.5 * _CHAIN_BEND / np.maximum(depth + height, 1))
    angles *= skeleton.deform * (1 - subtree_share) ** 2
    # Bones that stick out sideways bend down, and upright bones bend to alternate sides.
    along = skeleton.tails - skeleton.heads
    droop = np.cross(along, [0, -1, 0]) @ towards_viewer
    upright = np.abs(droop) <= 0.3 * np.linalg.norm(along, axis=1)
    angles *= np.where(upright, (-1.0) ** depth * (1 + (depth % 2)) * 0.75, np.sign(droop))
    axes = towards_viewer @ rotations.to_matrix(skeleton.orientations)
    return osteo.Pose(rotations.from_vector(axes * angles[:, None]))


def _clamped_tails(character: Character) -> Doubles:
    """Returns the bones' tails, clamped to the character's bounding box.

    A guessed tail can be far outside the body, such as that of a foot whose parent is the root.
    """
    skeleton = character.skeleton
    points = np.vstack([skeleton.heads, *(mesh.vertices for mesh in character.meshes)])
    tails: Doubles = np.clip(skeleton.tails, points.min(axis=0), points.max(axis=0))
    return tails


def _palette(skeleton: osteo.Skeleton) -> Doubles:
    """Returns a colour per joint. Hues step by the golden angle, so that neighbours differ."""
    colours = np.empty((len(skeleton), 3))
    for rank, joint in enumerate(parents_first(skeleton.parents.tolist())):
        colours[joint] = colorsys.hsv_to_rgb(rank * 0.381966 % 1, 0.72 - 0.16 * (rank % 2), 0.98)
    return colours
