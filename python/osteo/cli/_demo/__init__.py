"""`osteo demo`: makes a character, binds and animates it, and draws it."""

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


def run(folder: Path) -> None:
    model, picture = folder / "demo.glb", folder / "demo.png"
    parts = figure.parts()
    asset = _unweighted_asset(model, figure.skeleton(), parts)
    [character] = asset.characters

    started = time.perf_counter()
    with progress_bar("Binding") as progress:
        character.weights = osteo.auto_weights(
            character.meshes, character.skeleton, progress=progress
        )
    echo(
        f"{counted(sum(map(len, character.weights)), 'vertex', 'vertices')} bound to "
        f"{counted(int(character.skeleton.deform.sum()), 'joint')} "
        f"in {time.perf_counter() - started:.2f} s"
    )
    for finding in summarize(character.weights, character.skeleton):
        echo(f"  {finding}")

    asset.save(model)
    _draw(character, list(parts.values()), picture)
    echo(f"Wrote {model}, which waves in any glTF viewer, and {picture}")


def _unweighted_asset(path: Path, skeleton: osteo.Skeleton, parts: dict[str, Surface]) -> Asset:
    document = build.empty_document(path)
    rest = rotations.from_matrix(skeleton.joint_matrices(space="local")[:, :3, :3])
    for node in build.joint_nodes(skeleton):
        document.add("nodes", node)
    document.item("scenes", 0)["nodes"] += np.flatnonzero(skeleton.parents < 0).tolist()
    joints = list(range(len(skeleton)))
    skin = build.add_skin(document, joints, np.linalg.inv(skeleton.joint_matrices()).astype(float))

    material = build.add_material(document, "Painted", [1, 1, 1, 1])
    for name, part in parts.items():
        attributes = {"POSITION": part.points, "NORMAL": part.normals, "COLOR_0": part.colours**2.2}
        primitive = build.add_primitive(
            document, attributes | {"TEXCOORD_0": part.uvs}, part.triangles, material
        )
        document.item("nodes", build.add_mesh_node(document, name, [primitive]))["skin"] = skin

    times = np.linspace(0, motion.DURATION, 61)
    turns = rotations.multiply(rest, [motion.wave(skeleton, t).rotations for t in times])
    deforming = np.flatnonzero(skeleton.deform).tolist()
    channels = [build.Channel(j, "rotation", times, np.roll(turns[:, j], -1, 1)) for j in deforming]
    build.add_animation(document, "Wave", channels)
    return Asset(document, read_skins.read(document, set(deforming)))


def _draw(character: Character, parts: list[Surface], path: Path) -> None:
    skeleton = character.skeleton
    vertices, triangles, _ = join(character.meshes)
    colours = np.vstack([part.colours for part in parts])
    posed = weights_panel("", [character], [motion.wave(skeleton, 0.2 * motion.DURATION)])
    views = [
        panels.Panel("The mesh as it comes", vertices, triangles, colours),
        weights_panel("Automatic weights", [character], [skeleton.pose()]),
        panels.Panel("Posed", posed.vertices, triangles, colours),
    ]
    panels.save(panels.draw(views, panels.view_of(vertices), 720), path)
