"""Lays out the bones of a face that has no tails. A jaw's hinge is deep in the head, and both lids
turn about the eye's centre, so their places alone do not say what they move."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from osteo._anatomy.classify import joint_roles
from osteo._anatomy.role import Role
from osteo._anatomy.vocabulary import LOWER
from osteo._base.arrays import Doubles, Indices, where
from osteo._base.words import words_of
from osteo._model.skeleton import Skeleton

# As shares of the distance between the eyes: an eyeball's radius, how near to its centre the joint
# of a lid must be, and the length of the jaw.
_BALL, _CENTRAL, _JAW = 0.2, 0.07, 1.3
_JAW_OF_TRUNK = 0.15  # As a share of the distance from the hips to the head.
# Along the head's axes (across, up, forward): the arc of an upper lid, and the way to the chin.
_LID = np.array([[-0.7, 0.3, 0.65], [0, 0.5, 0.87], [0.7, 0.3, 0.65]])
_CHIN = np.array([[0, 0, 0], [0, -0.6, 0.8]])


def face_bones(skeleton: Skeleton) -> dict[int, Doubles]:
    """By joint, the points that its bone runs through, for an upright body with guessed tails."""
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
        ahead = heads[eyes].mean(axis=0) - skull
    elif len(feet) and len(toes):
        ahead = toes.mean(axis=0) - feet.mean(axis=0)
    else:
        ahead = (heads[jaws] - skull).sum(axis=0)
    axes = _head_axes(rise, ahead)
    if axes is None or _is_on_four_legs(skeleton, axes[1]):
        return {}

    apart = float(np.linalg.norm(heads[eyes[0]] - heads[eyes[1]])) if len(eyes) == 2 else 0.0
    bones = {
        lid: heads[lid] + _BALL * apart * (_LID * (1, sign, 1)) @ axes
        for lid, sign in _central_lids(skeleton, eyes, apart)
    }
    if len(jaws) == 1 and skeleton.deform[jaws[0]] and jaws[0] not in skeleton.parents:
        length = max(_JAW * apart, _JAW_OF_TRUNK * float(np.linalg.norm(rise)))
        bones[int(jaws[0])] = heads[jaws[0]] + length * _CHIN @ axes
    return bones


def undeforming_face_parts(skeleton: Skeleton) -> list[int]:
    """The eyes and teeth of Rigify's older face, which leaves them without a deforming bone."""
    if "DEF-lid.T.L" not in skeleton.names:
        return []
    index = {name: joint for joint, name in enumerate(skeleton.names)}
    parts = (
        part for part in ("eye.L", "eye.R", "teeth.T", "teeth.B") if f"DEF-{part}" not in index
    )
    joints = (index.get(f"ORG-{part}") for part in parts)
    return [joint for joint in joints if joint is not None and not skeleton.deform[joint]]


def _head_axes(up: Doubles, ahead: Doubles) -> Doubles | None:
    """Across, up and forward, as rows; or None if `ahead` is too near to `up` to tell."""
    across = np.cross(up, ahead)
    if np.linalg.norm(across) <= 0.2 * np.linalg.norm(up) * np.linalg.norm(ahead):
        return None
    axes = np.array([across, up, np.cross(across, up)])
    scaled: Doubles = axes / np.linalg.norm(axes, axis=1, keepdims=True)
    return scaled


def _is_on_four_legs(skeleton: Skeleton, up: Doubles) -> bool:
    """Whether its thighs run across its trunk. With no legs, only arms show that it is upright."""
    roles = joint_roles(skeleton)
    hips, knees = (skeleton.heads[roles == role] for role in (Role.UPPER_LEG, Role.LOWER_LEG))
    if not len(hips) or not len(knees):
        return Role.UPPER_ARM not in roles.tolist()
    thigh = hips.mean(axis=0) - knees.mean(axis=0)
    return bool(thigh @ up < 0.7 * np.linalg.norm(thigh))


def _central_lids(skeleton: Skeleton, eyes: Indices, apart: float) -> Iterator[tuple[int, int]]:
    """Each lid at an eye's centre, with 1 for an upper one and -1 for a lower. A lid is a lower one
    if its name says so, or if it is the second by name of two that do not say."""
    heads, lids = skeleton.heads, where((joint_roles(skeleton) == Role.EYELID) & skeleton.deform)
    for eye in eyes:
        own = lids[np.linalg.norm(heads[lids] - heads[eye], axis=1) < _CENTRAL * apart].tolist()
        lower = [lid for lid in own if not LOWER.isdisjoint(words_of(skeleton.names[lid]))]
        lower = lower or sorted(own, key=skeleton.names.__getitem__)[1:2]
        yield from ((lid, -1 if lid in lower else 1) for lid in own)
