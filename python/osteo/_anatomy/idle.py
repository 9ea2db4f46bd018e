"""Decides which controls, roots and end markers should take no weight.

A role alone is not enough, because some artists skin hooves to IK bones and tails to "tail_end".
"""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from osteo._anatomy.classify import joint_roles
from osteo._anatomy.controls import rigify_twins
from osteo._anatomy.names import read_names
from osteo._anatomy.role import Hint, Role
from osteo._base.arrays import Bools, Doubles, Indices, where
from osteo._model.mesh import Mesh
from osteo._model.skeleton import Skeleton, parents_first

# Distances, as fractions of the skeleton's radius.
_COINCIDENT = 0.01
_WELL_OUTSIDE = 0.1
# A root is on the floor if it is this fraction of the way down from the thighs to the ankles.
_ON_THE_FLOOR = 0.85
_BLOCK_ENTRIES = 1 << 20  # The most entries in one block of a table of pairwise distances.

_IS_AUXILIARY = np.isin(np.arange(len(Role)), (Role.ROOT, Role.END, Role.CONTROL))
_FINGERTIP = re.compile(r"tip|hand(thumb|index|middle|ring|pinky)4", re.IGNORECASE)
# The role that a control may stand in for, by the `Hint` in its name.
_STANDS_FOR: dict[int, int] = {
    **dict.fromkeys((Hint.LEG, Hint.FORELEG, Hint.PAW), Role.FOOT),
    Hint.ARM: Role.HAND,
    Hint.SHOULDER: Role.UPPER_ARM,
    Hint.HIP: Role.UPPER_LEG,
    Hint.DIGIT: Role.FINGER,
    Hint.MOUTH: Role.JAW,
}


def idle_joints(skeleton: Skeleton, meshes: Sequence[Mesh]) -> Bools:
    """Returns a mask of the deforming joints that are evidently no part of the body.

    At least one deforming joint is always left out of the mask.
    """
    roles, deform = joint_roles(skeleton), skeleton.deform
    is_auxiliary = _IS_AUXILIARY[roles]
    body, idle = deform & ~is_auxiliary, np.zeros(len(skeleton), bool)
    if not (is_auxiliary & deform).any() or not body.any():
        return idle
    heads = skeleton.heads
    centre = heads[body].mean(axis=0)
    radius = float(np.linalg.norm(heads[body] - centre, axis=1).max())
    roots, ends, controls = (
        where(deform & (roles == role)) for role in (Role.ROOT, Role.END, Role.CONTROL)
    )
    # If a rigger set the deform flags, at least one root, end marker or control has its flag off.
    flags_were_set = bool((is_auxiliary & ~deform).any())
    idle[roots] = _on_the_floor(skeleton, roots)
    idle[controls] = _coincide(heads[controls], heads[body], _COINCIDENT * radius)
    if not flags_were_set:
        idle[ends] = _named_as_markers(skeleton, ends)
        idle[controls] |= ~_stand_in_for_parts(skeleton, controls, body)
        idle[roots] |= _coincide(heads[roots], heads[body], _COINCIDENT * radius)
    doubtful = np.concatenate([controls, roots[:0] if flags_were_set else roots])
    if radius > 0 and len(doubtful := doubtful[~idle[doubtful]]):
        idle[doubtful] = _outside(heads[doubtful], meshes, centre, _WELL_OUTSIDE * radius)
    return idle


def _on_the_floor(skeleton: Skeleton, joints: Indices) -> Bools:
    """Whether each of the joints lies down by the feet. All are false if there are no legs."""
    roles, heads = joint_roles(skeleton), skeleton.heads
    thighs, feet = heads[roles == Role.UPPER_LEG], heads[roles == Role.FOOT]
    if not (len(joints) and len(thighs) and len(feet)):
        return np.zeros(len(joints), bool)
    top = thighs.mean(axis=0)
    down = feet.mean(axis=0) - top
    low: Bools = (heads[joints] - top) @ down > _ON_THE_FLOOR * (down @ down)
    if Role.UPPER_ARM not in roles:  # By shape alone, a lone pair of limbs may be wings.
        low &= [read_names([skeleton.names[j]])[0].meaning == Role.ROOT for j in joints.tolist()]
    return low


def _coincide(points: Doubles, others: Doubles, tolerance: float) -> Bools:
    """Whether each point lies within `tolerance` of one of `others`."""
    found, step = np.zeros(len(points), bool), max(_BLOCK_ENTRIES // len(others), 1)
    for start in range(0, len(points), step):
        gaps = points[start : start + step, None] - others
        found[start : start + step] = np.einsum("ijk,ijk->ij", gaps, gaps).min(1) < tolerance**2
    return found


def _named_as_markers(skeleton: Skeleton, joints: Indices) -> list[bool]:
    """Whether each joint is named as an end marker, which a fingertip resembles in shape alone."""
    names = [skeleton.names[joint] for joint in joints.tolist()]
    return [read_names([name])[0].is_end or bool(_FINGERTIP.search(name)) for name in names]


def _stand_in_for_parts(skeleton: Skeleton, controls: Indices, body: Bools) -> Bools:
    """Whether each control links two body joints, or is named for a part that the body lacks."""
    if not len(controls) or rigify_twins(skeleton.names):  # Rigify has a "DEF-" bone for each part.
        return np.zeros(len(controls), bool)
    parents, is_body = skeleton.parents.tolist(), body.tolist()
    order = parents_first(parents)
    under_body, over_body = [False] * (len(parents) + 1), [False] * (len(parents) + 1)
    for joint in order:
        under_body[joint] = is_body[joint] or under_body[parents[joint]]
    for joint in reversed(order):
        over_body[parents[joint]] |= is_body[joint] or over_body[joint]
    present = {Role.OTHER, Role.ROOT, Role.TWIST, *joint_roles(skeleton)[body].tolist()}
    meanings = [reading.meaning for reading in read_names(skeleton.names)]
    return np.array(
        [
            (under_body[joint] and over_body[joint])
            or _STANDS_FOR.get(meanings[joint], meanings[joint]) not in present
            for joint in controls.tolist()
        ]
    )


def _outside(points: Doubles, meshes: Sequence[Mesh], centre: Doubles, margin: float) -> Bools:
    """Whether each point lies beyond all the vertices, as seen from the body's centre."""
    distances = np.linalg.norm(points - centre, axis=1)
    directions = (points - centre) / np.maximum(distances, margin)[:, None]
    farthest, step = np.full(len(points), -np.inf), max(_BLOCK_ENTRIES // len(points), 1)
    for mesh in meshes:
        for start in range(0, len(mesh.vertices), step):
            along = directions @ mesh.vertices[start : start + step].T
            farthest = np.maximum(farthest, along.max(axis=1))
    beyond: Bools = distances > np.maximum(farthest - directions @ centre, 0) + margin
    return beyond
