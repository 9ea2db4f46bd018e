"""Lays out the bones of a face whose skeleton has no tails.

A jaw's hinge is deep in the head, and both eyelids turn about the eye's centre, so the positions of
those joints alone do not say what they move.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from osteo._anatomy.classify import joint_roles
from osteo._anatomy.role import Role
from osteo._anatomy.vocabulary import LOWER
from osteo._base.arrays import Doubles, Indices, where
from osteo._base.words import words_of
from osteo._model.skeleton import Skeleton

# As fractions of the distance between the eyes: an eyeball's radius, how near to the eye's centre
# an eyelid's joint must be, and the length of the jaw.
_EYEBALL_RADIUS, _LID_TOLERANCE, _JAW_LENGTH = 0.2, 0.07, 1.3
_JAW_OF_TRUNK = 0.15  # The jaw's least length, as a fraction of the distance from hips to head.
# Polylines in the head's axes (across, up, forward): an upper eyelid's arc, and hinge to chin.
_LID = np.array([[-0.7, 0.3, 0.65], [0, 0.5, 0.87], [0.7, 0.3, 0.65]])
_CHIN = np.array([[0, 0, 0], [0, -0.6, 0.8]])


def face_bones(skeleton: Skeleton) -> dict[int, Doubles]:
    """Returns by joint a polyline in model space, for the bones of the jaw and the eyelids.

    The result is empty unless the body is upright and its tails were guessed.
    """
    roles, heads = joint_roles(skeleton), skeleton.heads
    present = set(roles.tolist())
    if not skeleton._tails_are_guessed or present.isdisjoint((Role.JAW, Role.EYELID)):
        return {}
    skulls, eyes, jaws = (where(roles == role) for role in (Role.HEAD, Role.EYE, Role.JAW))
    trunk = where((roles >= Role.HIPS) & (roles <= Role.NECK))
    if not len(skulls) or not len(trunk):
        return {}
    skull = heads[skulls[0]]
    rises = skull - heads[trunk]
    rise = rises[np.linalg.norm(rises, axis=1).argmax()]
    feet, toes = heads[roles == Role.FOOT], heads[roles == Role.TOE]
    if len(eyes) == 2:
        forward = heads[eyes].mean(axis=0) - skull
    elif len(feet) and len(toes):
        forward = toes.mean(axis=0) - feet.mean(axis=0)
    else:
        forward = (heads[jaws] - skull).sum(axis=0)
    axes = _head_axes(rise, forward)
    if axes is None or _is_on_four_legs(skeleton, axes[1]):
        return {}

    eye_distance = float(np.linalg.norm(heads[eyes[0]] - heads[eyes[1]])) if len(eyes) == 2 else 0.0
    bones = {
        lid: heads[lid] + _EYEBALL_RADIUS * eye_distance * (_LID * (1, sign, 1)) @ axes
        for lid, sign in _central_lids(skeleton, eyes, eye_distance)
    }
    if len(jaws) == 1 and skeleton.deform[jaws[0]] and jaws[0] not in skeleton.parents:
        length = max(_JAW_LENGTH * eye_distance, _JAW_OF_TRUNK * float(np.linalg.norm(rise)))
        bones[int(jaws[0])] = heads[jaws[0]] + length * _CHIN @ axes
    return bones


def undeforming_face_parts(skeleton: Skeleton) -> list[int]:
    """Returns the eye and teeth joints that Rigify's older face leaves without deforming bones."""
    if "DEF-lid.T.L" not in skeleton.names:
        return []
    index = {name: joint for joint, name in enumerate(skeleton.names)}
    parts = (
        part for part in ("eye.L", "eye.R", "teeth.T", "teeth.B") if f"DEF-{part}" not in index
    )
    joints = (index.get(f"ORG-{part}") for part in parts)
    return [joint for joint in joints if joint is not None and not skeleton.deform[joint]]


def _head_axes(up: Doubles, forward: Doubles) -> Doubles | None:
    """Returns across, up and forward as rows, or `None` if `forward` is nearly along `up`."""
    across = np.cross(up, forward)
    if np.linalg.norm(across) <= 0.2 * np.linalg.norm(up) * np.linalg.norm(forward):
        return None
    axes = np.array([across, up, np.cross(across, up)])
    scaled: Doubles = axes / np.linalg.norm(axes, axis=1, keepdims=True)
    return scaled


def _is_on_four_legs(skeleton: Skeleton, up: Doubles) -> bool:
    """Whether the thighs run across the trunk. A legless body is upright only with arms."""
    roles = joint_roles(skeleton)
    hips, knees = (skeleton.heads[roles == role] for role in (Role.UPPER_LEG, Role.LOWER_LEG))
    if not len(hips) or not len(knees):
        return Role.UPPER_ARM not in roles.tolist()
    thigh = hips.mean(axis=0) - knees.mean(axis=0)
    return bool(thigh @ up < 0.7 * np.linalg.norm(thigh))


def _central_lids(
    skeleton: Skeleton, eyes: Indices, eye_distance: float
) -> Iterator[tuple[int, int]]:
    """Yields each eyelid joint at an eye's centre, with 1 for an upper lid or -1 for a lower.

    A lid is a lower one if its name says so. If no name says so, the second lid by name is.
    """
    heads, lids = skeleton.heads, where((joint_roles(skeleton) == Role.EYELID) & skeleton.deform)
    for eye in eyes:
        own = lids[
            np.linalg.norm(heads[lids] - heads[eye], axis=1) < _LID_TOLERANCE * eye_distance
        ].tolist()
        lower = [lid for lid in own if not LOWER.isdisjoint(words_of(skeleton.names[lid]))]
        lower = lower or sorted(own, key=skeleton.names.__getitem__)[1:2]
        yield from ((lid, -1 if lid in lower else 1) for lid in own)
