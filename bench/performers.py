"""Frames of motion capture as problems for full-body IK, and how near a solution comes to them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

import osteo
import osteo.io
from osteo._anatomy.humanoid import Body
from osteo._base.arrays import Bools, Doubles
from osteo._motion.standing import infer_t_pose

GOALS = ("hips", "head", "hand.L", "hand.R", "foot.L", "foot.R")
LIMBS = [
    [part + side for part in limb]
    for limb in (("upper_arm", "lower_arm", "hand"), ("upper_leg", "lower_leg", "foot"))
    for side in (".L", ".R")
]


@dataclass
class Performance:
    skeleton: osteo.Skeleton
    parts: dict[str, int]
    skinning: Doubles

    @classmethod
    def load(cls, path: Path, count: int = 60) -> "Performance":
        """Takes frames evenly, but not the first, which may be a calibration pose."""
        clip = osteo.io.load_bvh(path)
        skeleton = clip.skeleton
        assert skeleton is not None
        body, skinning = Body(skeleton), skeleton.skinning_matrices(clip.sample(clip.times))
        if not body.stands(body.parts()):  # The file's rest pose has all its bones on one line.
            skeleton, t_pose = infer_t_pose(skeleton, body.parts(), skinning)
            skinning = skinning @ np.linalg.inv(t_pose)
        frames = np.unique(np.linspace(1, len(skinning) - 1, count).astype(int))
        return cls(skeleton, body.parts(), skinning[frames])

    @property
    def goals(self) -> list[int]:
        return [self.parts[part] for part in GOALS]

    def heads(self, skinning: Doubles | None = None) -> Doubles:
        matrices = self.skinning if skinning is None else skinning
        rest = np.insert(self.skeleton.heads, 3, 1, axis=1)
        return np.asarray((matrices @ rest[..., None])[..., :3, 0])

    def solve(self, *, oriented: bool = False) -> osteo.ik.Result:
        matrices = (self.skinning @ self.skeleton.joint_matrices())[:, self.goals, :3]
        turns = osteo.rotations.from_matrix(matrices[..., :3]) if oriented else None
        effectors = [osteo.ik.Effector(joint, offset=(0, 0, 0)) for joint in self.goals]
        return osteo.ik.FullBody(self.skeleton, effectors).solve(matrices[..., 3], turns)

    def errors(self, skinning: Doubles) -> Doubles:
        """Returns (frames, 4) distances of elbows and knees from the performer's, over the height.

        A person's thigh and shin together are 0.49 of their height (Drillis and Contini 1966).
        """
        leg = self.skeleton.heads[[self.parts[part] for part in LIMBS[2]]]
        height = np.linalg.norm(np.diff(leg, axis=0), axis=1).sum() / 0.49
        middles = [self.parts[limb[1]] for limb in LIMBS]
        gaps = (self.heads(skinning) - self.heads())[:, middles]
        return np.asarray(np.linalg.norm(gaps, axis=-1) / height)

    def backwards(self, skinning: Doubles) -> Bools:
        """Returns (frames, 4): whether each elbow and knee is bent backwards by over 5 degrees."""
        rest, heads, found = self.skeleton.heads, self.heads(skinning), []
        left = rest[self.parts["upper_leg.L"]] - rest[self.parts["upper_leg.R"]]
        forward = np.cross(left, rest[self.parts["head"]] - rest[self.parts["hips"]])
        for index, limb in enumerate(LIMBS):
            top, middle, end = (self.parts[part] for part in limb)
            fold = skinning[:, top, :3, :3] @ forward * (1 if index < 2 else -1)
            upper, lower = heads[:, middle] - heads[:, top], heads[:, end] - heads[:, middle]
            fold -= upper * ((fold * upper).sum(axis=1) / (upper * upper).sum(axis=1))[:, None]
            sines = (fold * lower).sum(axis=1) / np.linalg.norm([fold, lower], axis=-1).prod(axis=0)
            found.append(sines < -np.sin(np.radians(5)))
        return np.transpose(found)
