"""Small VRM files, and a player of VRM animations that follows the specification's formulas."""

import numpy as np
from scipy.spatial.transform import Rotation

from support import shapes
from support.gltf_kit import File, nonsense

# Each bone has its parent, and its place in a T-pose that faces +Z.
BONES = {
    "hips": (None, (0, 1, 0)),
    "spine": ("hips", (0, 1.1, 0)),
    "chest": ("spine", (0, 1.3, 0)),
    "neck": ("chest", (0, 1.45, 0)),
    "head": ("neck", (0, 1.55, 0)),
}
for _side, _x in (("left", 1), ("right", -1)):
    for _above, _limb in (
        ("chest", {"UpperArm": (0.2, 1.4, 0), "LowerArm": (0.5, 1.4, 0), "Hand": (0.75, 1.4, 0)}),
        ("hips", {"UpperLeg": (0.1, 0.95, 0), "LowerLeg": (0.1, 0.5, 0), "Foot": (0.1, 0.08, 0)}),
        (_side + "Foot", {"Toes": (0.1, 0.02, 0.12)}),
        (_side + "Hand", {"ThumbMetacarpal": (0.77, 1.4, 0.03), "ThumbProximal": (0.8, 1.4, 0.06)}),
        ("head", {"Eye": (0.03, 1.6, 0.08)}),
    ):
        for _part, _place in _limb.items():
            BONES[_side + _part] = _above, np.multiply(_place, (_x, 1, 1))
            _above = _side + _part


def bare_nodes(*, half_turn=False, named=True):
    """Returns a file whose first nodes are the bones, each turned at random at rest."""
    file, names, random = File(), list(BONES), np.random.default_rng(0)
    turns = {None: Rotation.identity()} | {
        n: Rotation.from_quat(random.normal(size=4)) for n in names
    }
    for index, (name, (parent, place)) in enumerate(BONES.items()):
        offset = np.subtract(place, BONES[parent][1] if parent else 0)
        offset = offset * ((-1, 1, -1) if half_turn else 1)
        file.add(
            "nodes",
            name=name if named else f"bone{index}",
            translation=turns[parent].inv().apply(offset).tolist(),
            rotation=(turns[parent].inv() * turns[name]).as_quat().tolist(),
        )
        if parent:
            file.tree["nodes"][names.index(parent)].setdefault("children", []).append(index)
    return file


def avatar(version=1, *, named=True):
    """Returns a VRM whose skin lists the bones backwards, and was bound with the left arm down."""
    file, mesh = bare_nodes(half_turn=version == 0, named=named), shapes.tube()
    nodes = {name: node for node, name in enumerate(BONES)}
    arm = file.tree["nodes"][nodes["leftUpperArm"]]
    level = arm["rotation"]
    arm["rotation"] = (Rotation.from_quat(level) * Rotation.from_euler("z", 0.5)).as_quat()
    joints = list(nodes.values())[::-1]
    file.add_skin(joints, [file.world(node) for node in joints])
    arm["rotation"] = level
    slots, weights = nonsense(len(mesh[0]))
    slots[:, 0] = np.arange(len(slots)) % len(joints)
    file.add_mesh(mesh, slots, weights, skin=0)
    if version == 0:
        old = [
            n.replace("Proximal", "Intermediate").replace("Metacarpal", "Proximal") for n in nodes
        ]
        return declare(file, "VRM", [{"bone": name, "node": i} for i, name in enumerate(old)])
    return declare(file, "VRMC_vrm", {name: {"node": node} for name, node in nodes.items()})


def declare(file, extension, bones):
    file.tree["extensionsUsed"] = [extension]
    file.tree["extensions"] = {extension: {"specVersion": "1.0", "humanoid": {"humanBones": bones}}}
    return file


def animate(file, keys, **settings):
    """Adds an animation with keys at 0, 1 and 2 s, given by node and path."""
    times = file.add_array([0, 1, 2], min=[0], max=[2])
    samplers = [{"input": times, "output": file.add_array(values)} for values in keys.values()]
    channels = [{"sampler": i, "target": {"node": n, "path": p}} for i, (n, p) in enumerate(keys)]
    file.add("animations", samplers=samplers, channels=channels, **settings)
    return file


def wriggle(file):
    """Returns keys that move the hips, and turn every bone but the eyes."""
    random, keys = np.random.default_rng(1), {}
    for node in (node for node, name in enumerate(BONES) if "Eye" not in name):
        rest = Rotation.from_quat(file.tree["nodes"][node]["rotation"])
        keys[node, "rotation"] = (
            rest * Rotation.from_rotvec(random.normal(0, 0.2, (3, 3)))
        ).as_quat()
    return keys | {(0, "translation"): [(0, 1, 0), (0.1, 0.9, 0.3), (0, 0.95, 0.7)]}


def animation():
    """Returns a .vrma with bones that are turned at rest, an expression and a gaze."""
    file = bare_nodes(named=False)
    bones = {name: {"node": node} for node, name in enumerate(BONES) if "Eye" not in name}
    happy, gaze = file.add("nodes"), file.add("nodes")
    declare(file, "VRMC_vrm_animation", bones).tree["extensions"]["VRMC_vrm_animation"] |= {
        "expressions": {"preset": {"happy": {"node": happy}}},
        "lookAt": {"node": gaze},
    }
    return animate(
        file, wriggle(file) | {(happy, "translation"): np.diag([0.5, 7, 7]) + [0.75, 0, 0]}
    )


def keys_of(file):
    """Returns the values of the first animation's keys, by node and path."""
    samplers = file.tree["animations"][0]["samplers"]
    return {
        (c["target"]["node"], c["target"]["path"]): file.array(samplers[c["sampler"]]["output"])
        for c in file.tree["animations"][0]["channels"]
    }


def posed(file, keys, frame):
    """Returns the bones' world matrices at one key. A channel with two keys must be constant."""
    copy = File()
    copy.tree["nodes"] = [dict(node) for node in file.tree["nodes"]]
    for (node, path), values in keys.items():
        copy.tree["nodes"][node][path] = values[min(frame, len(values) - 1)]
    return np.array([copy.world(node) for node in range(len(BONES))])


def play(motion, model, *, half_turn=False):
    """Returns the keys that a player gives the nodes of `avatar()` for a .vrma."""

    def rests(file, node):
        local = Rotation.from_quat(file.tree["nodes"][node].get("rotation", (0, 0, 0, 1)))
        return Rotation.from_matrix(file.world(node)[:3, :3]), local

    bones = motion.tree["extensions"]["VRMC_vrm_animation"]["humanoid"]["humanBones"]
    facing, given, keys = Rotation.from_euler("y", np.pi * half_turn), keys_of(motion), {}
    for name, entry in bones.items():
        world, local = rests(motion, entry["node"])
        turn = Rotation.from_quat(given[entry["node"], "rotation"])
        normalised = facing * world * local.inv() * turn * world.inv() * facing.inv()
        world, local = rests(model, node := list(BONES).index(name))
        keys[node, "rotation"] = (local * world.inv() * normalised * world).as_quat()
    hips = bones["hips"]["node"]
    scale = model.world(0)[1, 3] / motion.world(hips)[1, 3]
    return keys | {(0, "translation"): scale * facing.apply(given[hips, "translation"])}
