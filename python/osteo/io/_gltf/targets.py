"""What an animation's channel moves, whether it says so plainly or by KHR_animation_pointer."""

from __future__ import annotations

import re

from osteo.io._gltf.document import Json

_POINTER = re.compile(r"/(nodes|meshes)/([0-9]{1,9})/(rotation|translation|scale|weights)")


def target_of(channel: Json) -> Json:
    """Returns the channel's target, with a pointer as a plain path, and a "node" or a "mesh"."""
    target: Json = channel["target"]
    pointer = target.get("extensions", {}).get("KHR_animation_pointer", {}).get("pointer")
    found = _POINTER.fullmatch(str(pointer)) if target["path"] == "pointer" else None
    if not found:
        return target
    return {"node" if found[1] == "nodes" else "mesh": int(found[2]), "path": found[3]}
