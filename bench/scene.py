"""The subjects of the benchmarks, as arrays and as Blender scenes."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Object

import osteo
import osteo.io
from osteo._host.arrays import Doubles, Indices
from osteo.cli._demo import figure
from osteo.cli._demo.surfaces import wrap


def dense_subjects(vertex_count: int) -> Iterator[tuple[str, tuple[osteo.Mesh, osteo.Skeleton]]]:
    """Yields the demo's body by name, and a real character too if there is a corpus."""
    yield "the demo's body", demo_body(vertex_count)
    if corpus := os.environ.get("OSTEO_CORPUS"):
        path = Path(corpus, "characters", "blender_bunny.glb")
        yield "Big Buck Bunny", sculpted(osteo.io.load(path).characters[0], vertex_count)


def sculpted(character: osteo.io.Character, vertex_count: int) -> tuple[osteo.Mesh, osteo.Skeleton]:
    """Returns a character welded, 20 across, and subdivided to that many vertices or more."""
    points, faces, scale = _welded(character.meshes)
    while len(points) < vertex_count:
        points, faces = subdivided(points, faces)
        around = np.zeros_like(points)
        np.add.at(around, faces, points[faces[:, [1, 2, 0]]])
        points = (points + around / np.bincount(faces.ravel())[:, None]) / 2
    return osteo.Mesh(points, faces), _as_bones(character.skeleton, scale)


def subdivided(points: Doubles, faces: Indices) -> tuple[Doubles, Indices]:
    """Splits each triangle into four, by midpoint subdivision."""
    sides = np.sort(faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1).astype(np.int64)
    keys, middles = np.unique(sides @ [len(points), 1], return_inverse=True)
    six = np.hstack([faces, middles.reshape(-1, 3) + len(points)])
    added = points[np.array(np.divmod(keys, len(points)), int)].mean(axis=0)
    return np.vstack([points, added]), six[:, [0, 3, 5, 3, 1, 4, 5, 4, 2, 3, 4, 5]].reshape(-1, 3)


def corpus() -> Iterator[tuple[osteo.Mesh, osteo.Skeleton]]:
    """Yields each character as one welded mesh, 20 units across, which is Blender's best case."""
    folder = os.environ.get("OSTEO_CORPUS")
    for path in sorted(Path(folder, "characters").glob("*.glb")) if folder else ():
        character = osteo.io.load(path).characters[0]
        points, faces, scale = _welded(character.meshes)
        yield osteo.Mesh(points, faces), _as_bones(character.skeleton, scale)


def _welded(meshes: Sequence[osteo.Mesh]) -> tuple[Doubles, Indices, float]:
    starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)])
    points = np.vstack([mesh.vertices for mesh in meshes])
    scale = float(20 / np.linalg.norm(np.ptp(points, axis=0)))
    _, first, twin = np.unique(np.round(points * scale / 2e-5), True, True, axis=0)
    faces = twin.ravel()[np.vstack([m.triangles + s for m, s in zip(meshes, starts, strict=False)])]
    return scale * points[first], faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)], scale


def demo_body(vertex_count: int) -> tuple[osteo.Mesh, osteo.Skeleton]:
    """Returns the demo's body as one clean surface with about that many vertices.

    The body is scaled up ten times, as riggers do to give Blender's solver its best chance.
    """
    sample = wrap(figure.body(), figure.SKIN, 0.01)
    body = wrap(figure.body(), figure.SKIN, 0.01 * np.sqrt(len(sample.points) / vertex_count))
    return osteo.Mesh(10 * body.points, body.triangles), _as_bones(figure.skeleton(), 10)


def _as_bones(rig: osteo.Skeleton, scale: float) -> osteo.Skeleton:
    """Returns the skeleton scaled, and with no bone of length 0, which Blender would delete."""
    tails = scale * rig.tails + 0.01 * (rig.tails == rig.heads).all(axis=1, keepdims=True)
    return osteo.Skeleton(
        scale * rig.heads, rig.parents, names=rig.names, tails=tails, deform=rig.deform
    )


def build(mesh: osteo.Mesh, skeleton: osteo.Skeleton) -> tuple[Object, Object]:
    """Makes a new scene, and returns its selected mesh and its active armature."""
    bpy.ops.wm.read_homefile(use_empty=True)
    skin = bpy.data.objects.new("Skin", bpy.data.meshes.new("Skin"))
    skin.data.from_pydata(mesh.vertices.tolist(), [], mesh.triangles.tolist())
    rig = bpy.data.objects.new("Rig", bpy.data.armatures.new("Rig"))
    for obj in (skin, rig):
        bpy.context.collection.objects.link(obj)
        obj.select_set(True)
    bpy.context.view_layer.objects.active = rig

    bpy.ops.object.mode_set(mode="EDIT")
    bones = [rig.data.edit_bones.new(name) for name in skeleton.names]
    for joint, (bone, parent) in enumerate(zip(bones, skeleton.parents, strict=True)):
        bone.head, bone.tail = skeleton.heads[joint], skeleton.tails[joint]
        bone.align_roll(osteo.rotations.to_matrix(skeleton.orientations[joint])[:, 2])
        bone.use_deform = bool(skeleton.deform[joint])
        bone.parent = bones[parent] if parent >= 0 else None
    bpy.ops.object.mode_set(mode="OBJECT")
    return skin, rig
