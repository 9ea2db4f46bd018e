"""Detects bone tails that point astray. glTF and FBX store none, so importers make them up."""

from __future__ import annotations

import numpy as np

from osteo._anatomy.classify import joint_roles
from osteo._anatomy.role import Role
from osteo._base.arrays import Indices, where
from osteo._base.report import Finding
from osteo._model.skeleton import Skeleton

_AIMED = np.cos(np.radians(40))  # A bone points at a child that is within this angle of its axis.
# A child coincides with its parent within this fraction of the longest such distance.
_COINCIDENT = 1e-3
_LONG_BONES = (Role.UPPER_ARM, Role.LOWER_ARM, Role.UPPER_LEG, Role.LOWER_LEG)


def stray_tails(skeleton: Skeleton) -> Indices:
    """Returns the bones that point at none of their children, if so many discredit all the tails.

    The tails are discredited if most bones are astray, or a third of the limbs' long bones, as when
    one side of the body points backwards. A few others, such as a pelvis or a head, are usual in
    any rig, and then the result is empty.
    """
    roles, heads = joint_roles(skeleton), skeleton.heads
    children = where(skeleton.parents >= 0)
    parents = skeleton.parents[children]
    along, to_child = skeleton.tails[parents] - heads[parents], heads[children] - heads[parents]
    distances = np.linalg.norm(to_child, axis=1)
    is_apart = distances > _COINCIDENT * distances.max(initial=0)
    is_aimed = (along * to_child).sum(axis=1) >= _AIMED * np.linalg.norm(along, axis=1) * distances
    is_bone = skeleton.deform & (roles != Role.CONTROL)
    judged, aimed = np.zeros((2, len(skeleton)), bool)
    judged[parents[is_apart & is_bone[parents] & is_bone[children]]] = True
    aimed[parents[is_apart & is_aimed]] = True
    stray = judged & ~aimed
    # A long bone is judged only if the limb goes on from it: a foot may hang from the root.
    goes_on = np.isin(roles[children], (*_LONG_BONES, Role.HAND, Role.FOOT))
    long = np.zeros(len(skeleton), bool)
    long[parents[is_apart & goes_on & np.isin(roles[parents], _LONG_BONES)]] = True
    long &= judged
    most_are_astray = stray.sum() > max(3, (judged & aimed).sum())
    limbs_are_astray = (stray & long).sum() >= max(2, long.sum() / 3)
    return where(stray & (most_are_astray or limbs_are_astray))


def settle_tails(skeleton: Skeleton, ignore: bool | None) -> tuple[Skeleton, Finding | None]:
    """Returns the skeleton to weight to, and a finding if its tails point astray.

    Tails are guessed anew if `ignore` is true, or if it is `None` and they point astray. Otherwise
    `skeleton` itself is returned.
    """
    stray = np.empty(0, np.int32) if ignore else stray_tails(skeleton)
    finding = None
    if len(stray):
        is_kept = ignore is not None
        outcome = "try Ignore Tails" if is_kept else "all tails were ignored"
        finding = Finding(
            kind="stray_tails",
            message=f"{len(stray)} bones do not point at their children; {outcome}",
            severity="warning" if is_kept else "note",
            joints=stray,
        )
    if ignore or (ignore is None and finding):
        heads, parents = skeleton.heads, skeleton.parents
        skeleton = Skeleton(heads, parents, names=skeleton.names, deform=skeleton.deform)
    return skeleton, finding
