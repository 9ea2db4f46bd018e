"""A person whose joints have known roles, with flesh, and the controls that game rigs add."""

import numpy as np

import osteo
from support import shapes

TRUNK = {
    "pelvis": (None, (0, 0.98, 0), "HIPS"),
    "spine_01": ("pelvis", (0, 1.1, 0), "SPINE"),
    "spine_02": ("spine_01", (0, 1.3, 0), "SPINE"),
    "neck": ("spine_02", (0, 1.5, 0), "NECK"),
    "head": ("neck", (0, 1.6, 0.01), "HEAD"),
}
LEFT = {
    "clavicle_l": ("spine_02", (0.03, 1.44, 0.02), "CLAVICLE"),
    "upperarm_l": ("clavicle_l", (0.18, 1.44, 0), "UPPER_ARM"),
    "lowerarm_l": ("upperarm_l", (0.4, 1.26, -0.02), "LOWER_ARM"),
    "hand_l": ("lowerarm_l", (0.6, 1.1, 0), "HAND"),
    "thigh_l": ("pelvis", (0.1, 0.93, 0), "UPPER_LEG"),
    "calf_l": ("thigh_l", (0.11, 0.5, 0.02), "LOWER_LEG"),
    "foot_l": ("calf_l", (0.12, 0.08, 0), "FOOT"),
    "ball_l": ("foot_l", (0.12, 0.02, 0.13), "TOE"),
}


def both_sides(left):
    def other(name):
        return name[:-1] + "r" if name and name.endswith("_l") else name

    right = {other(n): (other(p), (-x, y, z), role) for n, (p, (x, y, z), role) in left.items()}
    return left | right


def person():
    """Returns by name each joint's parent, position and role, for a person facing +Z."""
    return TRUNK | both_sides(LEFT)


def with_controls():
    """Returns `person` with a game engine's controls: a root on the floor, and IK targets on it."""
    joints = {"root": (None, (0, 0, 0), "ROOT")} | person()
    joints["pelvis"] = ("root", *TRUNK["pelvis"][1:])
    for part in ("foot", "hand"):
        joints[f"ik_{part}_root"] = ("root", (0, 0, 0), "CONTROL")
        joints |= both_sides({f"ik_{part}_l": (f"ik_{part}_root", LEFT[f"{part}_l"][1], "CONTROL")})
    return joints


def skeleton(joints, *, named=True, **options):
    names = list(joints)
    parents = [names.index(parent) if parent else -1 for parent, _, _ in joints.values()]
    heads = [head for _, head, _ in joints.values()]
    return osteo.Skeleton(heads, parents, names=names if named else None, **options)


def flesh():
    """Returns a mesh with a tube around each bone of `person`."""
    bones, tubes = skeleton(person()), []
    for head, tail in zip(bones.heads, bones.tails, strict=True):
        length = np.linalg.norm(tail - head)
        along = (tail - head) / length
        across = np.cross(along, (0.3, 0.1, 1))
        across /= np.linalg.norm(across)
        vertices, faces = shapes.tube(0.05, length, 7, 8)
        tubes.append((head + vertices @ [across, along, np.cross(across, along)], faces))
    return shapes.joined(*tubes)
