"""`osteo demo`: models a bare character, rigs and animates it, and draws it."""

from __future__ import annotations

import time
from pathlib import Path

import numpy as np

import osteo
from osteo import rotations
from osteo._base.words import counted
from osteo._model.mesh import join
from osteo._pictures import panels
from osteo._pictures.characters import weights_panel
from osteo._weights.report import summarize
from osteo.cli._demo import figure, motion
from osteo.cli._demo.surfaces import Surface
from osteo.cli._terminal import echo, progress_bar
from osteo.io import Asset, Character
from osteo.io._gltf import build, read_skins
from osteo.io._gltf.document import Document
from osteo.io._load import BareFile


def run(folder: Path) -> None:
    walking, picture = folder / "walking.glb", folder / "demo.png"
    parts, bare = figure.parts(), build.empty_document(walking)
    _add_meshes(bare, parts)
    rigged = _rigged(BareFile(bare))
    [character] = rigged.characters
    walk = osteo.retarget(motion.walk(figure.skeleton()), character.skeleton)
    rigged.add_clip(walk)
    rigged.save(walking)
    _draw(character, walk, list(parts.values()), picture)
    echo(f"Wrote {walking}, which walks in any glTF viewer, and {picture}")

    # The manual's examples use this file, whose skeleton is modelled with the mesh.
    model = folder / "demo.glb"
    asset = _unweighted_asset(model, figure.skeleton(), parts)
    [character] = asset.characters
    character.weights = osteo.auto_weights(character.meshes, character.skeleton)
    asset.save(model)
    echo(f"Wrote {model}, which waves, for the manual's examples")


def _rigged(bare: BareFile) -> Asset:
    started = time.perf_counter()
    skeleton = osteo.place_skeleton(bare.meshes)
    asset = bare.with_skeleton(skeleton)
    [character] = asset.characters
    with progress_bar("Binding") as progress:
        character.weights = osteo.auto_weights(character.meshes, skeleton, progress=progress)
    echo(
        f"{counted(int(skeleton.deform.sum()), 'joint')} placed, and "
        f"{counted(sum(map(len, character.weights)), 'vertex', 'vertices')} bound to them, "
        f"in {time.perf_counter() - started:.2f} s"
    )
    for finding in (*skeleton.report, *summarize(character.weights, skeleton)):
        echo(f"  {finding}")
    return asset


def _add_meshes(document: Document, parts: dict[str, Surface]) -> list[int]:
    """Adds each part as a painted mesh, and returns their nodes."""
    material, nodes = build.add_material(document, "Painted", [1, 1, 1, 1]), []
    for name, part in parts.items():
        attributes = {"POSITION": part.points, "NORMAL": part.normals, "COLOR_0": part.colours**2.2}
        primitive = build.add_primitive(
            document, attributes | {"TEXCOORD_0": part.uvs}, part.triangles, material
        )
        nodes.append(build.add_mesh_node(document, name, [primitive]))
    return nodes


def _unweighted_asset(path: Path, skeleton: osteo.Skeleton, parts: dict[str, Surface]) -> Asset:
    document = build.empty_document(path)
    rest = rotations.from_matrix(skeleton.joint_matrices(space="local")[:, :3, :3])
    for node in build.joint_nodes(skeleton):
        document.add("nodes", node)
    document.item("scenes", 0)["nodes"] += np.flatnonzero(skeleton.parents < 0).tolist()
    joints = list(range(len(skeleton)))
    skin = build.add_skin(document, joints, np.linalg.inv(skeleton.joint_matrices()).astype(float))
    for node_index in _add_meshes(document, parts):
        document.item("nodes", node_index)["skin"] = skin

    times = np.linspace(0, motion.DURATION, 61)
    turns = rotations.multiply(rest, [motion.wave(skeleton, t).rotations for t in times])
    deforming = np.flatnonzero(skeleton.deform).tolist()
    channels = [build.Channel(j, "rotation", times, np.roll(turns[:, j], -1, 1)) for j in deforming]
    build.add_animation(document, "Wave", channels)
    return Asset(document, read_skins.read(document, set(deforming)))


def _draw(character: Character, walk: osteo.Clip, parts: list[Surface], path: Path) -> None:
    vertices, triangles, _ = join(character.meshes)
    colours = np.vstack([part.colours for part in parts])
    views = [
        panels.Panel("The bare mesh", vertices, triangles, colours),
        weights_panel("Skeleton and weights", [character], [character.skeleton.pose()]),
    ]
    aside = rotations.to_matrix(rotations.from_euler([0, -0.75, 0]))
    for caption, fraction in (("Walking", 0.36), ("", 0.61)):
        posed = weights_panel("", [character], [walk.sample(fraction * walk.duration)]).vertices
        views.append(panels.Panel(caption, posed @ aside.T, triangles, colours))
    panels.save(panels.draw(views, panels.view_of(vertices), 720), path)
