"""Makes a rigged humanoid a VRM 1.0 avatar.

VRM wants the nodes in a T-pose, in metres, standing on the origin and facing +Z. Only the nodes are
changed for that: the vertices and the bind pose stay as they were modelled.
"""

from __future__ import annotations

import numpy as np

from osteo import rotations
from osteo._anatomy.build import Build
from osteo._anatomy.vrm import vrm_joints, vrm_spine
from osteo._base.arrays import Doubles
from osteo._base.report import Finding
from osteo._base.words import listed
from osteo._errors import InputError
from osteo._model.skinning import skin
from osteo._placement.hinges import squared
from osteo._placement.t_pose import t_pose
from osteo.io._asset import Asset
from osteo.io._gltf import humanoid, read_skins
from osteo.io._gltf.document import Document
from osteo.io._gltf.nodes import Tree

_EXTENSION = "VRMC_vrm"
_LICENCE = "https://vrm.dev/licenses/1.0/"
# A height outside this range is taken not to be in metres, and becomes the usual one.
_LEAST_HEIGHT, _USUAL_HEIGHT, _GREATEST_HEIGHT = 0.3, 1.7, 5


def as_vrm(asset: Asset, name: str) -> Asset:
    """Returns a copy of the asset, whose one character is an avatar of that name."""
    asset = asset._as_saved()
    [binding], document = asset._bindings, asset._document
    character, nodes = binding.character, binding.rig.nodes
    skeleton, build = character.skeleton, Build(character.skeleton)
    joints = vrm_joints(skeleton, build)
    joints |= vrm_spine(joints, build)
    if not build.stands or build.axes is None:
        raise InputError("a VRM must be a humanoid that stands on two legs; write a .glb instead")
    if missing := [bone for bone in humanoid.REQUIRED if bone not in joints]:
        raise InputError(f"the skeleton lacks {listed(missing)}, which a VRM must have")

    axes = squared(build.axes)
    pose = t_pose(skeleton, joints, axes)
    for node, matrix in zip(nodes, skeleton.joint_matrices(pose, space="local"), strict=True):
        rotation = rotations.from_matrix(matrix[:3, :3])
        document.item("nodes", node)["rotation"] = np.roll(rotation, -1).tolist()
    matrices = skeleton.skinning_matrices(pose)
    pairs = zip(character.meshes, character.weights, strict=True)
    heights = np.concatenate([skin(m.vertices, w, matrices) @ axes[:, 1] for m, w in pairs])
    height, foothold = float(np.ptp(heights)), skeleton.heads[joints["hips"]] @ axes
    foothold[1], scale = heights.min(), scale_to_metres(height)
    if scale != 1:
        message = f"the avatar was {height:.3g} high, and is scaled to {_USUAL_HEIGHT} m"
        document.findings.append(Finding(kind="scaled_avatar", message=message, value=scale))
    _stand(document, binding.rig.tree, nodes[joints["hips"]], axes, -scale * foothold, scale)

    document.json.setdefault("extensionsUsed", []).append(_EXTENSION)
    author = document.json["asset"].get("copyright")
    document.json.setdefault("extensions", {})[_EXTENSION] = {
        "specVersion": "1.0",
        # Permissions are left at VRM's defaults, which grant nothing to anyone but the author.
        "meta": {"name": name, "authors": [str(author or "Unknown")], "licenseUrl": _LICENCE},
        "humanoid": {"humanBones": {bone: {"node": nodes[j]} for bone, j in joints.items()}},
    }
    return Asset(document, read_skins.read(document))


def scale_to_metres(height: float) -> float:
    """Returns the factor that brings a body of this height to metres."""
    return 1.0 if _LEAST_HEIGHT <= height <= _GREATEST_HEIGHT else _USUAL_HEIGHT / height


def _stand(
    document: Document, tree: Tree, hips: int, axes: Doubles, shift: Doubles, scale: float
) -> None:
    """Puts the skeleton under a new node that turns, scales and moves it."""
    *_, top = hips, *tree.ancestors(hips)
    stand = {
        "name": "Avatar",
        "children": [top],
        "translation": shift.tolist(),
        "rotation": np.roll(rotations.from_matrix(axes.T), -1).tolist(),
        "scale": [scale] * 3,
    }
    index = document.add("nodes", stand)
    for scene in document.all("scenes"):
        scene["nodes"] = [index if node == top else node for node in scene["nodes"]]
