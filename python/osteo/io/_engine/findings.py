"""Words what an export for an engine changed, guessed or lost."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from osteo._base.report import Finding
from osteo._base.words import counted, listed
from osteo._model.skeleton import Skeleton
from osteo.io._engine.hierarchy import Hierarchy
from osteo.io._engine.humanoid import Humanoid
from osteo.io._engine.source import Source
from osteo.io._gltf.humanoid import REQUIRED
from osteo.io._gltf.rigs import PLACEHOLDER
from osteo.io._vrm import scale_to_metres

# An animation's error is a note, and then a warning, from these fractions of the character's size.
_NOTED_ERROR, _WARNED_ERROR = 1e-4, 1e-2


def about_joints(source: Source, hierarchy: Hierarchy, skeleton: Skeleton) -> Iterator[Finding]:
    kept = sum(joint >= 0 for joint in hierarchy.joints)
    message = f"{kept:,} of {counted(len(source.nodes), 'joint')} kept"
    message += ", below a new root" * (hierarchy.joints[0] < 0)
    yield Finding(kind="kept_joints", message=message, value=kept)
    if source.rig_count > 1:
        message = f"{source.rig_count} skeletons were joined into one"
        yield Finding(kind="joined_skeletons", message=message, severity="warning")
    if guessed := hierarchy.guessed:
        names = listed(
            [f"{skeleton.names[j]} from {skeleton.names[skeleton.parents[j]]}" for j in guessed]
        )
        message = (
            f"the rig left {counted(len(guessed), 'part')} loose, now hung by distance: {names}"
        )
        yield Finding(kind="guessed_parents", message=message, joints=np.array(guessed, np.int32))
    if PLACEHOLDER in source.skeleton.names:
        message = "some vertices had no weight, and now follow the root"
        yield Finding(kind="unweighted_vertices", message=message, severity="warning")
    binds = source.tree.world[source.nodes] @ np.linalg.inv(source.rest)
    if np.abs(binds[source.skeleton.deform, :3, :3] - np.eye(3)).max(initial=0) > 1e-2:
        message = "the file was saved in another pose, and now rests in its bind pose"
        yield Finding(kind="bind_pose", message=message)


def about_body(source: Source, humanoid: Humanoid) -> Iterator[Finding]:
    if not humanoid.joints:
        message = "it is no humanoid, so its joints keep their names and axes"
        yield Finding(kind="names_kept", message=message)
        return
    present = {"spine" if bone == "spine1" else bone for bone in humanoid.joints}
    if missing := [bone for bone in REQUIRED if bone not in present]:
        message = f"an engine's humanoid needs joints that were not found: {listed(missing)}"
        yield Finding(kind="missing_parts", message=message, severity="warning")
    points = np.concatenate([mesh.vertices for mesh in source.meshes])
    height = float(np.ptp(points @ humanoid.axes[:, 1]))
    aside = np.delete(humanoid.points["hips"] @ humanoid.axes, 1)
    faults = {
        "does not stand upright and face the front": np.diag(humanoid.axes).min() < 0.9,
        "stands away from the origin, where the root is": np.linalg.norm(aside) > 0.5 * height,
        f"is {height:.3g} m high": height > 0 and scale_to_metres(height) != 1,
    }
    if found := [words for words, is_so in faults.items() if is_so]:
        message = f"at rest the character {', and '.join(found)}; it was left so"
        yield Finding(kind="odd_stance", message=message, severity="warning")


def about_errors(errors: Mapping[str, float], size: float) -> Iterator[Finding]:
    worst = max(errors, key=errors.__getitem__, default="")
    if (error := errors.get(worst, 0)) > _NOTED_ERROR * size > 0:
        message = (
            f"bones that stretch or shear move a vertex {error:.2g} from its place in {worst!r}, "
            f"which is {error / size:.2%} of the character's size"
        )
        is_large = error > _WARNED_ERROR * size
        yield Finding(
            kind="lost_shear",
            message=message,
            severity="warning" if is_large else "note",
            value=error,
        )


def about_blend_file(source: Source, errors: Mapping[str, float]) -> Iterator[Finding]:
    """Blender loses a stretching bone's shear when it is asked for a .blend's animations."""
    if source.document.path.suffix.lower() == ".blend" and max(errors.values(), default=0) > 1e-4:
        message = (
            "its bones stretch, and reading a .blend moves the bones below those; Export for "
            "Engine in Blender is more exact"
        )
        yield Finding(kind="inexact_sampling", message=message, severity="warning")


def about_losses(extensions: Sequence[str], correctives: Sequence[str]) -> Iterator[Finding]:
    if extensions:
        message = f"extensions that refer to the old joints were left out: {listed(extensions)}"
        yield Finding(kind="lost_extensions", message=message, severity="warning")
    if correctives:
        message = f"only the baked animations now drive the correctives {listed(correctives)}"
        yield Finding(kind="baked_shapes", message=message)
