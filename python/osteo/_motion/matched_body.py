"""A skeleton whose body parts are known, and helpers for its directions."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from osteo import rotations
from osteo._anatomy import Role
from osteo._anatomy.build import unit
from osteo._anatomy.figure import Figure
from osteo._anatomy.humanoid import ARM, LEG, SIDES, Body, Parts
from osteo._base.arrays import Doubles
from osteo._errors import InputError
from osteo._model.pose import Pose
from osteo._model.skeleton import Skeleton, with_parents

# The limbs in the order of `MatchedBody.points`, and the corners of each.
LIMBS = [(limb, side) for limb in (LEG, ARM) for side in SIDES]
TOP, MIDDLE, END, TIP = range(4)

_SNAP_COSINE = np.cos(np.radians(25))


class MatchedBody:
    """A skeleton with a joint for each of the required body parts.

    Attributes:
        original: The skeleton as it was given.
        skeleton: The same joints, reparented so that each part descends from the part before it. In
            the original, a foot that is an IK control does not descend from its shin.
        root: The lowest common ancestor of the hips and the chest.
        floor_root: The joint above that one which carries the body's travel, or -1.
        hips: The midpoint of the thighs' heads at rest, in model space.
        axes: The body's left, up and forward directions at rest, as columns in model space.
        corners: (4, 4, 3): the top, middle, end and tip of each of the `LIMBS` at rest. A tip is
            the toes, or else the end again.
        carriers: (4, 4): the joint that carries each of those points.
        legs: The indices of the limbs that the body stands on.
        contact: Which corner of a leg is held when it is planted: the ankle, or the paw.
        floor: The height along up at which the body stands at rest. Its mesh's `vertices` may tell.
    """

    def __init__(
        self,
        figure: Figure,
        parts: Parts,
        *,
        on_four_legs: bool = False,
        vertices: Doubles | None = None,
    ) -> None:
        original = figure.skeleton
        self.original, self.parts, self.body = original, parts, Body(figure.linked)
        body = self.body
        for side in SIDES:
            for chain in (
                ("chest", "shoulder" + side, *(part + side for part in ARM)),
                ("hips", *(part + side for part in (*LEG, "toes"))),
            ):
                self._link_chain([parts[part] for part in chain if part in parts])
        self._link_twist_joints(figure)
        self.root = body.common_ancestor(parts["hips"], parts["chest"])
        if self.root < 0:
            raise InputError(
                f"{original.names[parts['hips']]!r} and {original.names[parts['chest']]!r} "
                "have no joint above them both"
            )
        is_above = figure.limbs and figure.floor_root in body.ancestry(self.root)[1:]
        self.floor_root = figure.floor_root if is_above else -1
        self.skeleton = with_parents(original, body.parents)
        self.on_four_legs, self.legs = on_four_legs, list(range(4 if on_four_legs else 2))
        self.contact = TIP if on_four_legs else END
        self.carriers, self.corners = map(
            np.array, zip(*(self._corners(*own) for own in LIMBS), strict=True)
        )

        self.hips, shoulders = (
            self.corners[:2, TOP].mean(axis=0),
            self.corners[2:, TOP].mean(axis=0),
        )
        segments = np.linalg.norm(np.diff(self.corners[:2, : self.contact + 1], axis=1), axis=2)
        self.leg_length = float(segments.sum(axis=1).mean())
        up = figure.axes[:, 1] if on_four_legs else shoulders - self.corners[:2, END].mean(axis=0)
        self.axes = body_axes(self.across(original.heads), snap_to_axis(up))
        if not (
            self.leg_length > 0 and np.isfinite(self.axes).all() and np.linalg.det(self.axes) > 0.5
        ):
            raise InputError("the matched joints have no length or no width between them")
        lowest = float((self.corners[self.legs, END:] @ self.up).min())
        # A model stands on the origin's level if that is a little below its lowest joint.
        is_on_origin = -0.03 < lowest / self.leg_length < 0.3
        has_toes = (self.carriers[:2, TIP] != self.carriers[:2, END]).all()
        self.floor = (
            min(lowest, 0)
            if is_on_origin
            else lowest - (0.03 if has_toes else 0.09) * self.leg_length
        )
        if vertices is not None and len(vertices) and not is_on_origin:
            bottom = float((vertices @ self.up).min())
            if 0 <= lowest - bottom < 0.3 * self.leg_length:
                self.floor = bottom

    @property
    def up(self) -> Doubles:
        return self.axes[:, 1]

    def points(self, skinning: Doubles) -> Doubles:
        """Returns (frames, 4, 4, 3): the `corners`, posed by (frames, joints, 4, 4) matrices."""
        return self._carried(skinning[:, self.carriers, :3])

    def posed_points(self, pose: Pose) -> Doubles:
        """Does as `points` for poses, and leaves the fingers and the face out of the work."""
        joints, trunk = self._carrying
        skinning = trunk.skinning_matrices(poses_of(pose, joints))
        return self._carried(skinning[:, np.searchsorted(joints, self.carriers), :3])

    def posed_head(self, pose: Pose, joint: int) -> Doubles:
        joints = self.body.ancestry(joint)
        return part_of(self.skeleton, joints).joint_matrices(poses_of(pose, joints))[:, 0, :3, 3]

    def is_hocked(self, limb: int) -> bool:
        """Whether a leg's foot is a long and steep third segment, as on a dog."""
        foot = self.corners[limb, END] - self.corners[limb, TIP]
        return bool(foot @ self.up > max(0.72 * np.linalg.norm(foot), 0.18 * self.leg_length))

    def across(self, heads: Doubles) -> Doubles:
        """Returns a vector from the body's right side to its left, given the joints' heads."""
        joints = [
            [self.parts[part + side] for part in ("upper_leg", "upper_arm")] for side in SIDES
        ]
        direction: Doubles = (heads[joints[0]] - heads[joints[1]]).sum(axis=0)
        return direction

    @cached_property
    def _carrying(self) -> tuple[list[int], Skeleton]:
        """The carriers and the joints above them, in order, and a skeleton of those alone."""
        joints = sorted({up for joint in self.carriers.flat for up in self.body.ancestry(joint)})
        return joints, part_of(self.skeleton, joints)

    def _carried(self, matrices: Doubles) -> Doubles:
        corners = np.insert(self.corners, 3, 1, axis=2)
        posed: Doubles = np.einsum("flcij,lcj->flci", matrices, corners)
        return posed

    def _corners(self, limb: Sequence[str], side: str) -> tuple[list[int], list[Doubles]]:
        """If the limb has no hand or foot, it ends at the tail of its lower bone."""
        heads, tails = self.original.heads, self.original.tails
        upper, lower = (self.parts[part + side] for part in limb[:2])
        end = self.parts.get(limb[2] + side)
        tip = self.parts.get("toes" + side, end) if limb is LEG and end is not None else end
        joints = [upper, lower, *(lower if own is None else own for own in (end, tip))]
        return joints, [*heads[joints[:2]], *(tails if end is None else heads)[joints[2:]]]

    def _link_chain(self, joints: list[int]) -> None:
        """Reparents the joints where needed, so that each descends from the one before."""
        for above, below in pairwise(joints):
            if below in self.body.ancestry(above):
                names = self.original.names
                raise InputError(
                    f"the match has {names[below]!r} below {names[above]!r}, but it is above"
                )
            if above not in self.body.ancestry(below):
                self.body.parents[below] = above

    def _link_twist_joints(self, figure: Figure) -> None:
        """Hangs twist joints from their long bone, where 3ds Max's Biped hangs them beside it."""
        body, twists = self.body, np.flatnonzero(figure.roles == Role.TWIST).tolist()
        for limb, side in LIMBS:
            joints = [self.parts[part + side] for part in limb if part + side in self.parts]
            for top, bottom in pairwise(joints):
                bone = body.heads[bottom] - body.heads[top]
                for joint in twists:
                    if body.parents[joint] != body.parents[top] or joint in joints:
                        continue
                    offsets = body.heads[[joint, *body.children[joint]]] - body.heads[top]
                    is_in_line = np.abs(np.cross(offsets, bone)).max() < 0.05 * bone @ bone
                    if is_in_line and 0.1 * bone @ bone < (offsets @ bone).max() < bone @ bone:
                        body.parents[joint] = top


def part_of(skeleton: Skeleton, joints: list[int]) -> Skeleton:
    """Returns a skeleton of some of the joints, which must include all that are above them."""
    return Skeleton(
        skeleton.heads[joints],
        [-1 if parent < 0 else joints.index(parent) for parent in skeleton.parents[joints]],
        tails=skeleton.tails[joints],
        orientations=skeleton.orientations[joints],
        scales=skeleton.scales[joints],
    )


def poses_of(pose: Pose, joints: list[int]) -> Pose:
    """Returns a copy of a row of poses, for some of their joints."""
    return Pose._around(part.take(joints, axis=1) for part in pose._parts)


def snap_to_axis(direction: Doubles, least: float = _SNAP_COSINE) -> Doubles:
    """Returns the unit direction, or the nearest axis if their cosine is at least `least`."""
    direction, axis = unit(direction), np.abs(direction).argmax()
    return (
        np.eye(3)[axis] * np.sign(direction[axis]) if abs(direction[axis]) >= least else direction
    )


def body_axes(left: Doubles, up: Doubles) -> Doubles:
    """Returns orthonormal left, up and forward axes as columns, keeping `up` exactly."""
    near = snap_to_axis(left - (left @ up) * up)
    near = unit(near - (near @ up) * up)
    return np.column_stack([near, up, np.cross(near, up)])


def shortest_arc(start: Doubles, end: Doubles) -> Doubles:
    """Returns the shortest-arc rotation matrices that take directions `start` to `end`."""
    start, end = np.broadcast_arrays(unit(start), unit(end))
    axis = np.cross(start, end)
    sine, cosine = (
        np.linalg.norm(axis, axis=-1, keepdims=True),
        (start * end).sum(axis=-1, keepdims=True),
    )
    axis = np.where(sine > 1e-9, axis, np.cross(start, np.eye(3)[np.abs(start).argmin(axis=-1)]))
    return rotations.to_matrix(rotations.from_vector(unit(axis) * np.arctan2(sine, cosine)))
