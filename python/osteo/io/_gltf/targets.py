"""What an animation's channel moves, whether it says so plainly or by KHR_animation_pointer."""

from __future__ import annotations

import re

from osteo.io._gltf.document import Json

_POINTER = re.compile(
    r"/(nodes|meshes)/([0-9]{1,9})/(rotation|translation|scale|weights)((?<=weights)/[0-9]{1,9})?"
)


def target_of(channel: Json) -> Json:
    """Returns the channel's target, with a pointer as a plain path, and a "node" or a "mesh".

    A pointer to a single morph weight also gives that weight's index, as "element".
    """
    target: Json = channel["target"]
    pointer = target.get("extensions", {}).get("KHR_animation_pointer", {}).get("pointer")
    found = _POINTER.fullmatch(str(pointer)) if target["path"] == "pointer" else None
    if not found:
        return target
    element = {"element": int(found[4][1:])} if found[4] else {}
    return {"node" if found[1] == "nodes" else "mesh": int(found[2]), "path": found[3], **element}


def set_element(channel: Json, element: int) -> None:
    """Makes a channel that points at a single morph weight point at another of the same array."""
    extension = channel["target"]["extensions"]["KHR_animation_pointer"]
    extension["pointer"] = f"{extension['pointer'].rpartition('/')[0]}/{element}"
