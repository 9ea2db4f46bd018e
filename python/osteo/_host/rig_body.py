"""The body inside a control rig: its deforming bones, as one plain skeleton."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np

from osteo import rotations
from osteo._anatomy import Role
from osteo._anatomy.build import unit
from osteo._anatomy.controls import rigify_twins
from osteo._anatomy.figure import Figure, Segments
from osteo._base.arrays import Doubles, Indices
from osteo._model.skeleton import Skeleton
from osteo.ik._chain import lineage

_LEFT_OUT = (Role.CONTROL, Role.END, Role.TWIST, Role.FACE, Role.EYELID, Role.MOUTH)
_KEPT_BODIES = 4

_bodies: dict[object, RigBody] = {}


class RigBody:
    """A rig's deforming bones, without the face and with one joint for each segment of a limb.

    Args:
        rig: All the rig's bones, with their flags to deform.

    Attributes:
        skeleton: The body. Its joints have the names and the rest frames of their bones.
        figure: What those joints are. It has no limbs if the rig is no body.
        bones: By joint, its bone's index in the rig.
        witnesses: By joint, the bone whose matrix shows its pose. Rigify's deforming limb bones are
            held back from twisting, so their "ORG-" twins are read instead.
        essential: The bones of the trunk and the limbs, and all their ancestors in the rig.
        size: The diagonal of the box around the joints.
    """

    def __init__(self, rig: Skeleton) -> None:
        self.rig, self._whole = rig, (whole := Figure(rig))
        self.bones = _body_bones(whole)
        joint_of = {bone: joint for joint, bone in enumerate(self.bones.tolist())}
        main = [whole.root, *whole.spine, *whole.neck] if whole.limbs else []
        parents = [
            next((joint_of[up] for up in whole.ancestry(bone)[1:] if up in joint_of), -1)
            for bone in joint_of
        ]
        for bone, joint in joint_of.items():
            if main and parents[joint] < 0 and bone not in whole.ancestry(whole.root):
                gaps = np.linalg.norm(rig.heads[main] - rig.heads[bone], axis=1)
                parents[joint] = joint_of[main[int(gaps.argmin())]]
        tails, self.witnesses = rig.tails.copy(), self.bones.copy()
        twins = {deforming: twin for twin, deforming in rigify_twins(rig.names).items()}
        for limb in whole.limbs:
            tails[limb.joints] = limb.points[1:]
            for bone in limb.joints:
                self.witnesses[joint_of[bone]] = twins.get(bone, bone)
            main += [*limb.joints, limb.last]
        self.skeleton = Skeleton(
            rig.heads[self.bones],
            parents,
            names=[rig.names[bone] for bone in joint_of],
            tails=tails[self.bones],
            orientations=rig.orientations[self.bones],
        )
        self.figure = Figure(self.skeleton)
        self.essential = {up for bone in main for up in lineage(rig, bone)}
        self.size = float(np.linalg.norm(np.ptp(rig.heads[self.bones], axis=0)))
        rest = rig.joint_matrices()
        self._offsets = np.linalg.inv(rest[self.witnesses]) @ rest[self.bones]
        self._to_local = np.linalg.inv(rest[self.bones])
        # These are in the frames of the joints that carry them.
        self._corners = {
            limb.last: self._to_local[[*limb.joints, limb.last]]
            @ np.insert(limb.points, 3, 1, axis=1)[..., None]
            for limb in self.figure.limbs
        }
        self._hinges = np.array(
            [
                self._to_local[limb.joints[0], :3, :3] @ limb.hinge_axis()
                for limb in self.figure.limbs
            ]
        )[..., None]

    def has_part(self, bone: int) -> bool:
        """Whether a bone of the rig is a joint of the body, or a further segment of one."""
        return bone in self.bones or any(bone in limb.rigid for limb in self._whole.limbs)

    def nearest(self, bone: int) -> int:
        """Returns the joint of a bone of the rig, or that of its nearest ancestor or neighbour."""
        joints = self.bones.tolist()
        if (above := [up for up in self._whole.ancestry(bone) if up in joints]) and (
            self.rig.deform[bone] or above[0] == bone
        ):
            return int(joints.index(above[0]))
        return self.closest(bone, range(len(joints)))

    def closest(self, bone: int, joints: Sequence[int]) -> int:
        """Returns the one of the joints that lies most like a bone of the rig."""
        gaps = np.linalg.norm(self.skeleton.heads[joints] - self.rig.heads[bone], axis=1)
        gaps += 0.1 * np.linalg.norm(self.skeleton.tails[joints] - self.rig.tails[bone], axis=1)
        return int(joints[gaps.argmin()])

    def misses(self, wanted: Doubles, frames: Doubles) -> Doubles:
        """Returns, by joint, the larger of the distances by which its head and its tail miss."""
        ends = np.stack([self.skeleton.heads, self.skeleton.tails], axis=-1)
        ends = np.concatenate([ends, np.ones((len(ends), 1, 2))], axis=1)
        misses: Doubles = np.linalg.norm((wanted - frames) @ self._to_local @ ends, axis=1).max(
            axis=1
        )
        return misses

    def frames(self, matrices: Doubles) -> Doubles:
        """Returns the joints' matrices, from the (bones, 4, 4) matrices of the rig.

        Each has its bone's scale along the bone as a uniform scale, so that its tail is right.
        """
        frames = matrices[self.witnesses] @ self._offsets
        scales = np.linalg.norm(frames[:, :3, 1], axis=1)[:, None, None]
        frames[:, :3, :3] = scales * rotations.to_matrix(rotations.from_matrix(frames[:, :3, :3]))
        return frames

    def corners(self, limb: Segments, frames: Doubles) -> Doubles:
        """Returns the limb's `points` as posed."""
        posed: Doubles = frames[[*limb.joints, limb.last], :3] @ self._corners[limb.last]
        return posed[..., 0]

    def limb_frames(self, frames: Doubles) -> Doubles:
        """Returns a matrix for each limb, with y from its top to its end and x in its plane."""
        limbs = self.figure.limbs
        top, knee, third, end = np.swapaxes(
            [self.corners(limb, frames)[[0, 1, 2, -1]] for limb in limbs], 0, 1
        )
        hinges = (frames[[limb.joints[0] for limb in limbs], :3, :3] @ self._hinges)[..., 0]
        normals = np.cross(unit(knee - top), unit(third - knee))
        # The hinge decides for a limb that is straight, or that is bent a little the wrong way.
        normals += (0.05 + 2 * np.maximum(-(normals * hinges).sum(axis=1), 0))[:, None] * hinges
        y = unit(end - top)
        x = unit(np.cross(y, normals))
        matrices = np.tile(np.eye(4), (len(limbs), 1, 1))
        matrices[:, :3] = np.stack([x, y, np.cross(x, y), (top + end) / 2], axis=-1)
        return matrices


def body_of(rig: Skeleton, driven: Collection[str]) -> RigBody | None:
    """Returns the body of a rig, if it is one and any of its trunk or limbs is among the `driven`.

    The same rig gives the same object while it is among the latest few.
    """
    if not driven:
        return None
    tables = (rig.heads, rig.tails, rig.orientations, rig.parents, rig.deform)
    key = rig.names, *(table.tobytes() for table in tables)
    if key not in _bodies:
        _bodies[key] = RigBody(rig)
        if len(_bodies) > _KEPT_BODIES:
            del _bodies[next(iter(_bodies))]
    body = _bodies[key]
    is_controlled = body.figure.limbs and any(rig.names[bone] in driven for bone in body.essential)
    return body if is_controlled else None


def _body_bones(whole: Figure) -> Indices:
    is_kept = whole.skeleton.deform & ~np.isin(whole.roles, _LEFT_OUT)
    is_kept |= whole.roles == Role.EYE
    for limb in whole.limbs:
        is_kept[limb.rigid] = False
        is_kept[[whole.root, *whole.spine, *whole.neck, *limb.joints, limb.last]] = True
    return np.flatnonzero(is_kept if is_kept.any() else ~is_kept).astype(np.int32)
