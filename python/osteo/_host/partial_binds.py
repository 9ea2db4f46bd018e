"""Binds that keep part of the weights that a mesh has: some joints, or some vertices.

A host packs its stored weights with `influence_table`, says what to keep with `existing_weights`,
and passes the result to `jobs.auto_weights_work` as `existing`. It then writes `written_joints` on
the chosen vertices. For an imported rig, `settle_tails` first decides whether the tails count.
"""

from __future__ import annotations

import numpy as np

from osteo._anatomy.tails import settle_tails
from osteo._base.arrays import Bools, Floats, Indices
from osteo._model.weights import Weights
from osteo._weights.existing import Existing, Role

__all__ = [
    "Existing",
    "existing_weights",
    "influence_table",
    "keep_locked",
    "overweight_vertices",
    "settle_tails",
    "written_joints",
]

_MAX_EVEN_SUM = 1.05


def influence_table(
    vertices: Indices, joints: Indices, values: Floats, vertex_count: int
) -> tuple[Indices, Floats]:
    """Packs entries that are sorted by vertex into (vertices, k) joints and values.

    The values are not normalised. An entry with joint -1 or with no weight is dropped.
    """
    wanted = (joints >= 0) & (values > 0)
    vertices, joints, values = vertices[wanted], joints[wanted], values[wanted]
    slots = np.arange(len(vertices)) - np.searchsorted(vertices, vertices)
    shape = vertex_count, slots.max(initial=0) + 1
    table = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
    table[0][vertices, slots], table[1][vertices, slots] = joints, values
    return table


def existing_weights(
    joints: Indices, values: Floats, *, chosen: Bools, free: Bools, locked: Bools, make_room: bool
) -> Existing:
    """Describes what a bind must keep of one mesh's weights.

    Args:
        joints: (vertices, k), as stored. k may be 0 if nothing is to be kept.
        values: (vertices, k), the weights of those joints.
        chosen: By vertex, whether to weight it. The chosen vertices blend into the others.
        free: By joint, whether to replace its weights.
        locked: By joint, whether its weights must stay exactly.
        make_room: Scale the joints that are neither free nor locked, so that rows sum to 1.
    """
    # A joint with no weight yet does not compete, so that a new mesh can go wholly to a few joints.
    competes = np.isin(np.arange(len(free)), joints[values > 0]) & ~locked
    others = np.where(competes, Role.YIELDING if make_room else Role.UNTOUCHED, Role.LOCKED)
    return Existing(joints, values, np.where(free, Role.FREE, others).astype(np.uint8), chosen)


def written_joints(existing: Existing) -> list[int]:
    """Returns the joints whose weights the host must replace with those of the result."""
    return [int(j) for j in np.flatnonzero(np.isin(existing.roles, (Role.FREE, Role.YIELDING)))]


def overweight_vertices(existing: Existing, solved: Weights) -> Indices:
    """Returns the chosen vertices whose weights sum to well over 1, for want of `make_room`."""
    if not (existing.roles == Role.UNTOUCHED).any():
        return np.empty(0, np.int32)
    overweight = existing.chosen & (solved.values.sum(axis=1) > _MAX_EVEN_SUM)
    return np.flatnonzero(overweight).astype(np.int32)


def keep_locked(new: Weights, joints: Indices, values: Floats, locked: Bools) -> Weights:
    """Returns the stored weights of the locked joints, with the new weights scaled to the rest.

    `joints` and `values` are the stored (vertices, k) table, and `locked` is by joint.
    """
    return Weights(
        np.hstack([joints, new.joints]),
        np.hstack([values * locked[joints], new.values * ~locked[new.joints]]),
        joint_count=len(locked),
        locked=locked,
    )
