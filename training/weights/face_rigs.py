"""Gives a character a generated head with a face rig. Few artists' characters have one."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from osteo._anatomy import Role, joint_roles
from osteo._base.arrays import Doubles, Indices
from training.corpus import Character
from training.primitives import ball, grid_faces
from training.weights.accessories import unit, with_part
from training.weights.head_shape import NECK_BASE, Proportions, surface_net

_NECK, _HEAD = 0, 1
_SIDES = ((".L", np.array([1, 1, 1])), (".R", np.array([-1, 1, 1])))


def _smoothstep(values: Doubles, start: Doubles | float, end: Doubles | float) -> Doubles:
    fraction = np.clip((values - start) / (end - start), 0, 1)
    smooth: Doubles = fraction * fraction * (3 - 2 * fraction)
    return smooth


class _Face:
    """A generated head with its rig, in the head's own frame.

    Its first two joints stand for the character's neck and head.
    """

    def __init__(self, rng: Generator) -> None:
        self.rng, self.shape = rng, Proportions.random(rng)
        self.vertices, self.faces = surface_net(self.shape, rng.uniform(0.13, 0.2))
        self.names, self.parents = ["neck", "head"], [-1, _NECK]
        self.heads = [np.array([0, -1.9, -0.3]), rng.normal((0, -0.75, -0.25), (0, 0.2, 0.1))]
        _, y, z = self.vertices.T
        height = y + 0.55 * np.clip(z + 0.3, -0.5, 1.2)
        on_head = _smoothstep(height, rng.uniform(-1.75, -1.4), -1)
        self.weights = [1 - on_head, on_head]
        # By vertex: true for skin and lashes, false for teeth and eyeballs.
        self.soft = np.ones(len(y), bool)
        self.has_link_joints = rng.random() < 0.4

    def add_joint(self, name: str, parent: int, head: Doubles, fraction: Doubles | float) -> int:
        """Adds a joint that takes `fraction` of the weight on `parent`. Returns its index."""
        taken = self.weights[parent] * fraction
        self.weights[parent] = self.weights[parent] - taken
        self.names.append(name)
        self.parents.append(parent)
        self.heads.append(head)
        self.weights.append(taken)
        return len(self.names) - 1

    def add_part(self, points: Doubles, faces: Indices, joint: int, soft: bool = False) -> Doubles:
        """Adds a mesh that is rigid on `joint`. Returns by vertex 1 on the new mesh, and else 0."""
        count = len(self.vertices)
        self.faces = np.vstack([self.faces, faces + count])
        self.vertices = np.vstack([self.vertices, points])
        self.soft = np.append(self.soft, np.full(len(points), soft))
        self.weights = [
            np.append(own, np.full(len(points), j == joint)) for j, own in enumerate(self.weights)
        ]
        return (np.arange(len(self.vertices)) >= count).astype(float)

    def add_jaw(self) -> int:
        shape, (x, y, z) = self.shape, self.vertices.T
        back = np.clip((shape.mouth[2] - 0.9 - z) / 0.5, 0, 1)
        line = shape.mouth[1] + back * (shape.hinge[1] - shape.mouth[1])
        corner = shape.mouth_width * np.where(z > shape.mouth[2] - 0.2, 0.7, 1)
        blur = 0.004 + 0.7 * np.maximum(np.abs(x) - corner, 0) + 0.2 * back
        fraction = _smoothstep(line - y, -blur, blur) * _smoothstep(
            z, -0.15, self.rng.uniform(0.4, 0.8)
        )
        return self.add_joint("jaw", _HEAD, shape.hinge, fraction)

    def add_mouth_parts(self, jaw: int) -> None:
        rng, mouth, width = self.rng, self.shape.mouth, self.shape.mouth_width
        angles = np.linspace(-1.4, 1.4, rng.integers(6, 13))[:, None]
        arch = np.hstack([np.sin(angles) * width * 1.05, 0 * angles, 0.55 * np.cos(angles) - 0.72])
        height, apart, bite = rng.uniform(0.07, 0.18), rng.random() < 0.3, rng.uniform(0.7, 1.05)
        sides = rng.choice([2, 4])  # A game's teeth are often two bare strips.
        for joint, sign in ((_HEAD, 1), (jaw, -1)):
            middles = (
                mouth + arch * (1 + 0.04 * sign, 1, 1) + (0, sign * height * bite, 0.02 * sign)
            )
            if apart:
                for middle in middles:
                    points, faces = ball(4, 5, 0.4)
                    self.add_part(middle + points * (0.045, height, 0.045), faces, joint)
                continue
            outward = 0.05 * unit(arch + (0, 0, 0.72))
            rise = np.array([0, height, 0])
            section = [outward + rise, outward - rise, -outward - rise, rise - outward][:sides]
            points = np.stack([middles + corner for corner in section], axis=1).reshape(-1, 3)
            self.add_part(points, grid_faces(len(middles), sides, around=sides == 4), joint)
        points, faces = ball(9, 8, 0.7)
        points = mouth + (0, -0.08, -0.62) + points[:, ::-1] * (0.7 * width, 0.08, 0.38)
        tongue, parent = self.add_part(points, faces, jaw), jaw
        chain = np.linspace(-1, -0.4, rng.integers(1, 5)) if rng.random() < 0.55 else ()
        for number, depth in enumerate(chain if jaw != _HEAD else ()):
            start = mouth + (0, -0.08, depth)
            beyond = _smoothstep(self.vertices[:, 2] - start[2], -0.1, 0.1) if number else 1
            above = self._link(parent, self.shape.chin, "tongue_base") if not number else parent
            parent = self._add_below(f"tongue{number}", parent, above, start, tongue * beyond)

    def add_eyes(self, with_joints: bool, with_lids: bool) -> None:
        rng, radius = self.rng, self.shape.eye_radius
        sweep, central, lashes = rng.uniform(1.6, 2.2), rng.random() < 0.7, rng.random() < 0.7
        points, faces = ball(int(rng.integers(7, 12)), int(rng.integers(7, 12)), 1)
        angles = np.linspace(-1, 1, 9)[:, None]
        for side, flip in _SIDES:
            centre = self.shape.eye * flip
            eyeball = self.add_part(centre + 0.97 * radius * points[:, ::-1], faces, _HEAD)
            above = self._link(_HEAD, centre + rng.normal((0, 0.9, -0.2), 0.3), "face_base")
            if with_joints:
                self._add_below("eye" + side, _HEAD, above, centre, eyeball)
            for word, sign in (("upper", 1), ("lower", -1)):
                rim = np.hstack([np.sin(angles), 0.36 * sign * np.cos(angles), np.cos(angles)])
                if lashes:
                    strip = np.stack([1.2 * rim, 1.6 * rim + (0, 0.1 * sign, 0)], 1).reshape(-1, 3)
                    self.add_part(
                        centre + radius * strip, grid_faces(9, 2, around=False), _HEAD, True
                    )
                if not with_lids:
                    continue
                x, y, z = ((self.vertices - centre) / radius).T
                fraction = _smoothstep(
                    np.hypot(x, sign * y * (1.25 - 0.2 * sign)), 0.8 * sweep, 0.75
                )
                fraction *= (
                    _smoothstep(sign * y, -0.05, 0.12)
                    * _smoothstep(z, -0.1, 0.5)
                    * (z < 2.2)
                    * self.soft
                )
                head = centre + (not central) * radius * np.array([0, 0.55 * sign, 1.05])
                self._add_below(f"eyelid_{word}{side}", _HEAD, above, head, fraction)

    def add_expressions(self, jaw: int) -> None:
        rng, mouth, width = self.rng, self.shape.mouth, self.shape.mouth_width
        places = [
            ("lip_upper", _HEAD, mouth + (0, 0.09, 0), 0.2),
            ("lip_lower", jaw, mouth - (0, 0.09, 0), 0.2),
        ]
        paired = (
            ("lip_upper", _HEAD, mouth + (0.6 * width, 0.08, -0.05), 0.16),
            ("lip_lower", jaw, mouth + (0.6 * width, -0.08, -0.05), 0.16),
            ("lip_corner", _HEAD, mouth + (width + 0.03, 0.02, -0.14), 0.2),
            ("cheek", _HEAD, np.array([0.62, -0.55, 0.85]), 0.33),
            ("brow_inner", _HEAD, np.array([0.22, 0.25, 1.1]), 0.22),
            ("brow_outer", _HEAD, np.array([0.6, 0.27, 0.9]), 0.25),
            ("nostril", _HEAD, np.array([0.12, -0.58, 1.25]), 0.16),
        )
        for name, parent, place, reach in paired:
            if rng.random() < 0.7:
                places += [(name + side, parent, place * flip, reach) for side, flip in _SIDES]
        strength, spread, sunk = rng.uniform(0.75, 1), rng.uniform(0.85, 1.3), rng.uniform(0, 0.08)
        for name, parent, place, reach in places:
            distances = np.linalg.norm(self.vertices - place, axis=1)
            spot = self.vertices[np.where(self.soft, distances, np.inf).argmin()]
            distances = np.linalg.norm(self.vertices - spot, axis=1) / (reach * spread)
            via = self.shape.chin if parent != _HEAD else spot + rng.normal((0, 0.1, -0.1), 0.1)
            above = self._link(parent, via, "face_base")
            fraction = strength * np.exp(-(distances**2.5)) * self.soft
            self._add_below(name, parent, above, spot - (0, 0, sunk), fraction)

    def _link(self, parent: int, place: Doubles, name: str) -> int:
        """Returns a face joint's parent: `parent`, or in some rigs a new unweighted child of it."""
        return self.add_joint(name, parent, place, 0) if self.has_link_joints else parent

    def _add_below(
        self, name: str, weight_source: int, parent: int, head: Doubles, fraction: Doubles
    ) -> int:
        joint = self.add_joint(name, weight_source, head, fraction)
        self.parents[joint] = parent
        return joint


def _random_face(rng: Generator) -> _Face:
    face = _Face(rng)
    jaw = face.add_jaw() if rng.random() < 0.85 else _HEAD
    if rng.random() < 0.85:
        face.add_mouth_parts(jaw)
    with_eyes = rng.random() < 0.8
    face.add_eyes(with_eyes, with_eyes and rng.random() < 0.75)
    if jaw != _HEAD and rng.random() < 0.6:
        face.add_expressions(jaw)
    return face


def can_take_face_rig(character: Character) -> bool:
    """Whether the character has two arms, and one deforming head on a deforming neck."""
    roles = joint_roles(character.skeleton())
    skulls = np.flatnonzero(roles == Role.HEAD)
    if len(skulls) != 1 or (roles == Role.UPPER_ARM).sum() < 2:
        return False
    neck = character.parents[skulls[0]]
    return bool(roles[neck] == Role.NECK and character.deform[[skulls[0], neck]].all())


def with_face_rig(character: Character, rng: Generator) -> Character:
    """Replaces the character's head with a generated one, if `can_take_face_rig` allows.

    The old head's joint should have no descendants.
    """
    if not can_take_face_rig(character):
        return character
    skeleton = character.skeleton()
    roles, heads = joint_roles(skeleton), character.heads
    skull, arms = int((roles == Role.HEAD).argmax()), np.flatnonzero(roles == Role.UPPER_ARM)
    neck = character.parents[skull]
    face = _random_face(rng)
    up = unit(heads[skull] - heads[arms].mean(axis=0))
    forward = unit(np.cross(heads[arms[0]] - heads[arms[-1]], up))
    feet, toes = heads[roles == Role.FOOT], heads[roles == Role.TOE]
    if len(feet) and len(toes) and forward @ (toes.mean(axis=0) - feet.mean(axis=0)) < 0:
        forward = -forward
    axes = (
        np.array([np.cross(up, forward), up, forward]) * character.size * rng.uniform(0.04, 0.065)
    )
    origin = heads[skull] - face.heads[_HEAD] @ axes

    added = np.arange(len(face.names) - 2) + len(heads)
    joints = np.concatenate([[neck, skull], added])
    weights = np.zeros((len(face.vertices), len(heads) + len(added)), np.float32)
    weights[:, joints] = np.transpose(face.weights)
    height = (character.vertices - origin) @ np.linalg.pinv(axes)[:, 1]
    gone = (character.weights[:, skull] > 0.1) | (
        (character.weights[:, neck] > 0.3) & (height > NECK_BASE + 0.3)
    )
    kept = character.faces[~gone[character.faces].any(axis=1)]
    if not len(kept):
        return character
    body = replace(
        character,
        faces=kept,
        weights=np.pad(character.weights, ((0, 0), (0, len(added)))),
        heads=np.vstack([heads, origin + np.reshape(face.heads[2:], (-1, 3)) @ axes]),
        parents=np.append(character.parents, joints[face.parents[2:]]).astype(np.int32),
        names=(*skeleton.names, *face.names[2:]),
        tails=None,
    )
    whole = with_part(body, origin + face.vertices @ axes, face.faces, weights)
    if rng.random() < 0.3:
        return whole
    # One triangle joins the neck to the body, since most heads are on the body's shell.
    low = face.faces[face.vertices[face.faces[:, 0], 1].argmin()] + len(body.vertices)
    distances = np.linalg.norm(body.vertices[kept[:, 0]] - whole.vertices[low[0]], axis=1)
    return replace(whole, faces=np.vstack([whole.faces, [*low[:2], kept[distances.argmin(), 0]]]))
