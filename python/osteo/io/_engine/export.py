"""The public call, which runs the stages of an export for an engine."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from osteo import rotations
from osteo._base import expect
from osteo._base.files import blaming
from osteo._base.progress import Progress, reporting
from osteo._base.words import fits, suggestion
from osteo._errors import InputError
from osteo._model.skeleton import Skeleton, parents_first
from osteo.io._asset import Asset
from osteo.io._engine import findings, meshes, scene
from osteo.io._engine.bake import Baker, Follower
from osteo.io._engine.engines import ENGINES, Engine
from osteo.io._engine.hierarchy import Hierarchy, hierarchy_of
from osteo.io._engine.humanoid import Humanoid
from osteo.io._engine.source import Source
from osteo.io._gltf import morphs, prune, read_skins, rigs
from osteo.io._gltf.document import Document, expecting_gltf


def for_engine(
    asset: Asset,
    engine: str,
    *,
    max_influences: int | None = 4,
    keep: str | Sequence[str] = (),
    parents: Mapping[str, str] | None = None,
    progress: Callable[[float], object] | None = None,
) -> Asset:
    """Returns a new asset for a game engine, with the deforming joints alone below one root.

    A humanoid gets the engine's joint names and axes. The animations are baked, so that they play
    as they did. Shapes, materials, textures and props on bones are kept. The new asset's report
    says what was guessed or lost.

    Args:
        asset: An asset with a skinned mesh, which is left unchanged.
        engine: "unreal", "unity" or "godot".
        max_influences: The most joints on one vertex; `None` for no limit.
        keep: Patterns for further joints or empty nodes to keep, such as "socket_*".
        parents: By joint's name, the name of its parent in the rig, in place of the file's. A
            humanoid's own parts are still hung as the engine has them.
        progress: Is called on this thread with a fraction from 0 to 1. An exception from it, or
            Ctrl-C, cancels the call.

    Raises:
        InputError: The asset has no skinned mesh, a pattern or a name matches nothing, or
            `parents` makes a cycle.
    """
    with reporting(progress) as span:
        expect.instance("asset", asset, Asset)
        conventions = ENGINES[expect.one_of("engine", engine, ENGINES)]
        most, patterns = (
            expect.count_or_none("max_influences", max_influences),
            expect.names("keep", keep),
        )
        links = {} if parents is None else expect.by_name("parents", parents, "names")
        for child, parent in links.items():
            expect.text(f"parents[{child!r}]", parent)
        asset._needs_characters("rig or bind it first")
        document = asset._as_saved()._document.copy()
        document.findings = list(document.findings)
        with blaming(document.path), expecting_gltf():
            read_skins.separate_instances(document)
            _convert(Source(document, links), conventions, most, patterns, span)
            document.findings.sort(key=lambda finding: finding.severity == "note")
            # Every buffer was checked on loading, and baking has made far more keys than the
            # file had.
            document.allowance = float("inf")
            prune.remove_unused(document)
            document.up_axis = conventions.up_axis
            return Asset(document, read_skins.read(document))


def _convert(
    source: Source, engine: Engine, most: int | None, patterns: Sequence[str], span: Progress
) -> None:
    document = source.document
    _check_patterns(document, patterns)
    extensions = scene.drop_node_extensions(document)
    correctives = [n for mesh in document.all("meshes") for n in morphs.drop_pose_correctives(mesh)]
    props = {n: source.joint_of.get(n, source.carrier(n)) for n in scene.props_of(source, patterns)}
    names = source.skeleton.names
    wanted = [joint for joint, name in enumerate(names) if any(fits(name, p) for p in patterns)]
    hierarchy = hierarchy_of(source.skeleton, wanted, {j for j in props.values() if j >= 0})
    humanoid, hierarchy, skeleton = _arranged(source, hierarchy, engine)

    weights = meshes.renumbered(source, hierarchy.stand_ins, len(skeleton))
    carriers = {node: int(hierarchy.stand_ins[j]) if j >= 0 else -1 for node, j in props.items()}
    followers = _followers(source, hierarchy, skeleton) + [Follower(n, np.eye(4)) for n in props]
    baker = Baker(
        source,
        skeleton,
        weights,
        followers,
        list(carriers.values()),
        inherits_shear=engine.inherits_shear,
    )
    span(0.1)
    limited, limiting = meshes.limited(source, weights, skeleton, most, span.part(0.1, 0.3))
    meshes.write(source, limited)
    errors = scene.replace(source, skeleton, carriers, baker, span.part(0.3, 0.95))
    document.findings += [
        *findings.about_joints(source, hierarchy, skeleton),
        *findings.about_body(source, humanoid),
        *limiting,
        *findings.about_errors(errors, baker.size),
        *findings.about_blend_file(source, errors),
        *findings.about_losses(extensions, list(dict.fromkeys(correctives))),
    ]


def _check_patterns(document: Document, patterns: Sequence[str]) -> None:
    names = [rigs.joint_name(document, node) for node in range(len(document.all("nodes")))]
    for pattern in patterns:
        if not any(fits(name, pattern) for name in names):
            raise InputError(f"keep: nothing is named {pattern!r}{suggestion(pattern, names)}")


def _arranged(
    source: Source, hierarchy: Hierarchy, engine: Engine
) -> tuple[Humanoid, Hierarchy, Skeleton]:
    """Returns the kept joints as the engine's skeleton, with parents first, and what they are."""
    plain = _plain_skeleton(source, hierarchy, engine)
    declared = {
        b: hierarchy.joints.index(j) for b, j in source.declared.items() if j in hierarchy.joints
    }
    humanoid = Humanoid(plain, declared, engine)
    renamed = humanoid.names() | ({0: engine.preset.name("root")} if humanoid.joints else {})
    first = list(renamed or range(1, len(plain)))
    names = scene.unique([renamed.get(j, name) for j, name in enumerate(plain.names)], first)
    frames = rotations.to_matrix(plain.orientations)
    for joint, frame in humanoid.frames().items():
        frames[joint] = frame
    order = parents_first(humanoid.parents)
    hierarchy = replace(hierarchy, parents=humanoid.parents).reordered(order)
    skeleton = Skeleton(
        plain.heads[order],
        hierarchy.parents,
        names=[names[joint] for joint in order],
        orientations=rotations.from_matrix(frames[order]),
    )
    return humanoid, hierarchy, skeleton


def _plain_skeleton(source: Source, hierarchy: Hierarchy, engine: Engine) -> Skeleton:
    """Returns the kept joints as the source names and turns them, with the root on the origin."""
    rig, (root, *joints) = source.skeleton, hierarchy.joints
    return Skeleton(
        [(0, 0, 0), *rig.heads[joints]],
        hierarchy.parents,
        names=[rig.names[root] if root >= 0 else engine.preset.name("root")]
        + [rig.names[joint] for joint in joints],
        orientations=[(1, 0, 0, 0), *rig.orientations[joints]],
        deform=np.arange(len(hierarchy.joints)) > 0,
    )


def _followers(source: Source, hierarchy: Hierarchy, skeleton: Skeleton) -> list[Follower]:
    """A new root follows the lowest node above all the joints, such as an armature's object."""
    tree, rest = source.tree, skeleton.joint_matrices()
    followers = [
        Follower(source.nodes[joint], np.linalg.inv(source.rest[joint]) @ matrix)
        for joint, matrix in zip(hierarchy.joints, rest, strict=True)
    ]
    if hierarchy.joints[0] < 0:
        shared = set.intersection(*({*tree.ancestors(node)} for node in source.nodes))
        above = next((node for node in tree.ancestors(source.nodes[0]) if node in shared), -1)
        is_usable = above >= 0 and np.linalg.cond(tree.world[above, :3, :3]) < 1e6
        offset = np.linalg.inv(tree.world[above]) @ rest[0] if is_usable else rest[0]
        followers[0] = Follower(above if is_usable else -1, offset)
    return followers
