"""Animated objects in Blender, and their keys."""

from support.scenes import bpy, link


def empty(name, location):
    obj = link(name, None)
    obj.location = location
    return obj


def curves(action):
    return (
        action.fcurves
        if bpy.app.version < (4, 4)
        else action.layers[0].strips[0].channelbags[0].fcurves
    )


def keys_of(action):
    return {
        (c.data_path, c.array_index): [p.co.y for p in c.keyframe_points] for c in curves(action)
    }


def animate(obj, path, values):
    for frame, value in enumerate(values, 1):
        setattr(obj, path, value)
        obj.keyframe_insert(path, frame=frame)
