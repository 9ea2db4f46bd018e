"""Swaps a clip's left and right."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from osteo import rotations
from osteo._anatomy.figure import Figure
from osteo._anatomy.sides import flipped, joint_images
from osteo._base import arrays, expect
from osteo._base.arrays import Doubles, Indices
from osteo._base.numerics import nearest_rotation
from osteo._base.report import Finding
from osteo._base.words import listed
from osteo._model.clip import REST, Clip
from osteo._model.skeleton import Skeleton, parents_first
from osteo._model.track import Track
from osteo._motion.clips import keys
from osteo._motion.matched_body import snap_to_axis

_ON_AXIS = np.cos(np.radians(5))


def mirror_clip(clip: Clip, *, shapes: Iterable[str] | None = None) -> Clip:
    """Returns the clip's mirror image across the skeleton's plane of symmetry, with the same keys.

    Joints are paired by name, or else by position. Their rolls need not be symmetric.

    Args:
        clip: The clip to mirror. A shape's track goes to the name for the other side.
        shapes: The names of the blend shapes that exist. A track whose other side is not among them
            keeps its name. Default: every other side is taken to exist.
    """
    expect.instance("clip", clip, Clip)
    known = None if shapes is None else set(expect.names("shapes", shapes))

    def other_side(name: str) -> str:
        # A lone "L" or "R" is a viseme.
        has_other = len(name) > 1 and (known is None or flipped(name) in known)
        return flipped(name) if has_other else name

    shape_tracks = {other_side(name): track for name, track in clip.shapes.items()}
    if (skeleton := clip.skeleton) is None:
        return keys.remade(clip, {}, shape_tracks)

    plane = _plane(skeleton)
    images, parents = _images(skeleton, plane), skeleton.parents
    reflection = np.eye(3) - 2 * np.outer(plane[1], plane[1])
    fits = np.where(parents < 0, parents[images] < 0, parents[images] == images[parents])
    is_lone = (images == np.arange(len(images))) & ~fits
    for joint in parents_first(parents.tolist()):
        is_lone[joint] |= parents[joint] >= 0 and is_lone[parents[joint]] and images[joint] == joint
    aligned = _alignments(skeleton, images, reflection)

    tracks: keys.Tracks = {channel: {} for channel in clip._tracks}
    for joint, image in enumerate(images.tolist()):
        above = aligned[parents[joint]] if parents[joint] >= 0 else np.eye(3)
        maps = _maps(skeleton, joint, image, reflection, above, aligned[joint])
        for channel, table in clip._tracks.items():
            track = table.get(image)
            if track is None and channel == "rotations" and abs(maps[channel][0, 0]) < 1 - 1e-12:
                track = Track(clip.times[:1], [REST[channel]])
            if track is not None:
                tracks[channel][joint] = track if is_lone[joint] else track._mapped(maps[channel])

    findings = _doubts(skeleton, images, plane[1])
    if len(odd := arrays.where((is_lone | ~fits) & keys.moving_joints(clip))):
        names = listed([skeleton.names[joint] for joint in odd])
        message = f"the skeleton is not symmetric at {names}, so the motion there is not mirrored"
        findings.append(
            Finding(kind="unmirrored_joints", message=message, severity="warning", joints=odd)
        )
    return keys.remade(clip, tracks, shape_tracks, findings)


def _plane(skeleton: Skeleton) -> Doubles:
    """Returns a point of the plane of symmetry, and its unit normal."""
    index = {name: joint for joint, name in enumerate(skeleton.names)}
    pairs = [(j, index[flipped(n)]) for n, j in index.items() if flipped(n) in index]
    if not (pairs := [(a, b) for a, b in pairs if a != b]):
        limbs = Figure(skeleton).limbs
        pairs = [
            (a.joints[0], b.joints[0])
            for a in limbs
            for b in limbs
            if a.side != b.side and a.is_arm == b.is_arm
        ]
    heads = skeleton.heads
    first, second = np.array(pairs, int).reshape(-1, 2).T
    across, middles = heads[first] - heads[second], (heads[first] + heads[second]) / 2
    lengths = np.linalg.norm(across, axis=1)
    if not (apart := lengths > 1e-3 * keys.size_of(skeleton)).any():
        return np.array([heads[skeleton.parents.argmin()], (1, 0, 0)])
    # Each pair proposes a normal, and that which most agree with wins. The tops of the limbs count
    # for more, since they are symmetric even in a rest pose that is not.
    votes = np.where(skeleton.parents[first] == skeleton.parents[second], 3, 1)[apart]
    normals = across[apart] / lengths[apart, None]
    agree = np.abs(normals @ normals.T) > _ON_AXIS
    chosen = agree[(agree @ votes).argmax()]
    normal = np.linalg.eigh(normals[chosen].T @ normals[chosen])[1][:, -1]
    return np.array([np.median(middles[apart][chosen], axis=0), snap_to_axis(normal, _ON_AXIS)])


def _images(skeleton: Skeleton, plane: Doubles) -> Indices:
    """Returns each joint's image. Two paired joints' only unpaired children are paired too."""
    images, parents = joint_images(skeleton, plane), skeleton.parents
    for joint in parents_first(parents.tolist()):
        if images[joint] != joint:
            unpaired = images == np.arange(len(images))
            own, other = (np.flatnonzero(unpaired & (parents == j)) for j in (joint, images[joint]))
            if len(own) == len(other) == 1:
                images[own], images[other] = other, own
    return images


def _doubts(skeleton: Skeleton, images: Indices, normal: Doubles) -> list[Finding]:
    """Warns of a rest pose whose trunk runs across the plane, as when all bones point one way."""
    parents = skeleton.parents
    trunk = [j for j in set(parents[images != np.arange(len(images))]) if j >= 0 and images[j] == j]
    if not trunk or np.ptp(skeleton.heads[trunk] @ normal) < 0.05 * keys.size_of(skeleton):
        return []
    message = "the rest pose is not symmetric, so the mirror image is wrong; retarget it first"
    return [Finding(kind="asymmetric_rest", message=message, severity="warning")]


def _alignments(skeleton: Skeleton, images: Indices, reflection: Doubles) -> Doubles:
    """Returns the (joints, 3, 3) rotations that lay each bone along its image's reflection.

    They are identities in a symmetric rest pose. Each is the orthogonal Procrustes fit of the
    directions to the joint's children, and is as near its parent's as those allow.
    """
    parents, heads = skeleton.parents, skeleton.heads
    aligned, least = np.tile(np.eye(3), (len(parents), 1, 1)), 1e-3 * keys.size_of(skeleton)
    for joint in parents_first(parents.tolist()):
        if (image := images[joint]) == joint:
            continue
        children = np.flatnonzero((parents == joint) & (parents[images] == image))
        own, wanted = heads[children] - heads[joint], heads[images[children]] - heads[image]
        covariance = reflection @ wanted.T @ own
        above = aligned[parents[joint]] if parents[joint] >= 0 else np.eye(3)
        pull = 0.01 * np.abs(covariance).max() + least**2
        aligned[joint] = nearest_rotation(covariance + pull * above)
    return aligned


def _maps(
    skeleton: Skeleton, joint: int, image: int, reflection: Doubles, above: Doubles, own: Doubles
) -> dict[str, Doubles]:
    """Returns, by channel, the linear map from the image's values to the joint's.

    With F the rest frames, M the reflection and A the alignments, a rotation R of the image becomes
    F_joint' A_parent' M F_image R F_image' M A_joint F_joint.
    """
    frame, image_frame = rotations.to_matrix(skeleton.orientations[[joint, image]])
    before = frame.T @ above.T @ reflection @ image_frame
    after = image_frame.T @ reflection @ own @ frame
    # Both are improper, so their negatives are rotations with the same product.
    left, right = rotations.from_matrix([-before, -after])
    turn = rotations.multiply(rotations.multiply(left, np.eye(4)), right).T
    scales, image_scales = skeleton.scales[[joint, image]]
    return {
        "rotations": turn if turn[0, 0] >= 0 else -turn,
        "translations": before * image_scales / scales[:, None],
        "scales": after.T**2,
    }
