"""Reads FBX files with ufbx, for `fbx_oracles`. It runs in a process of its own.

The module's objects do not keep their scene alive, so every one is held until the process ends.
"""

import os
import pickle
import sys

import numpy as np
import ufbx

HELD = []


def hold(thing):
    HELD.append(thing)
    return thing


def each(things):
    return [hold(things[index]) for index in range(len(hold(things)))]


def matrix(columns):
    return np.vstack([np.array(columns).T, (0, 0, 0, 1)])


def posed_points(scene, to_metres):
    """Returns each mesh's deformed control points by its node's name, in metres and with Y up."""
    points = {}
    for node in each(scene.nodes):
        if (mesh := hold(node.mesh)) is not None and mesh.num_faces:
            own = np.array(each(hold(mesh.skinned_position).values))
            placed = matrix(node.geometry_to_world) if mesh.skinned_is_local else np.eye(4)
            points.setdefault(node.name, []).append(
                (own @ placed[:3, :3].T + placed[:3, 3]) @ to_metres
            )
    return points


def textures(material):
    found = {}
    for entry in each(material.textures):
        texture = hold(entry.texture)
        found[entry.material_prop] = texture.relative_filename, bytes(texture.content)
    return found


def read(path, moments):
    scene = hold(ufbx.load_file(path))
    settings = hold(scene.settings)
    to_metres = np.zeros((3, 3))
    for column, axis in enumerate(hold(settings.axes)):
        to_metres[axis // 2, column] = settings.unit_meters * (-1) ** axis
    takes = {stack.name: stack for stack in each(scene.anim_stacks)}
    posed = []
    for take, time in moments:
        anim = hold(takes[take].anim if take else ufbx.create_anim(scene))
        evaluated = hold(ufbx.evaluate_scene(scene, anim, time, evaluate_skinning=True))
        posed.append(posed_points(evaluated, to_metres))
    return {
        "posed": posed,
        "takes": {name: (stack.time_begin, stack.time_end) for name, stack in takes.items()},
        "fps": settings.frames_per_second,
        "unit": settings.unit_meters,
        "nodes": {
            node.name: (
                hold(node.parent).name,
                matrix(node.node_to_parent),
                hold(node.bone) is not None,
            )
            for node in each(scene.nodes)
            if not node.is_root
        },
        "bind_poses": sum(pose.is_bind_pose for pose in each(scene.poses)),
        "materials": {material.name: textures(material) for material in each(scene.materials)},
        "faces": [(mesh.num_faces, mesh.num_triangles) for mesh in each(scene.meshes)],
        "smoothing": [each(mesh.edge_smoothing) for mesh in each(scene.meshes)],
        "shapes": [channel.name for channel in each(scene.blend_channels)],
    }


if __name__ == "__main__":
    sys.stdout.buffer.write(pickle.dumps(read(*pickle.load(sys.stdin.buffer))))
    sys.stdout.flush()
    os._exit(0)
