"""VRM's humanoid: its bones, and the nodes that a file declares to be them."""

from __future__ import annotations

from collections.abc import Container
from contextlib import suppress

from osteo._errors import InputError
from osteo.io._gltf.document import Document, expecting_gltf

ANIMATION = "VRMC_vrm_animation"
_SIDES = ("left", "right")
_ARM, _LEG = ("UpperArm", "LowerArm", "Hand"), ("UpperLeg", "LowerLeg", "Foot")
REQUIRED = ("hips", "spine", "head", *(side + part for side in _SIDES for part in (*_ARM, *_LEG)))
# VRM 0.x names the three bones of a thumb as it does those of a finger.
_OLD_THUMBS = {
    f"{side}Thumb{old}": f"{side}Thumb{new}"
    for side in _SIDES
    for old, new in (("Proximal", "Metacarpal"), ("Intermediate", "Proximal"))
}


def _parents() -> dict[str, str]:
    chains = [["", "hips", "spine", "chest", "upperChest", "neck", "head", "jaw"]]
    for side in _SIDES:
        chains.append(["head", side + "Eye"])
        chains.append(["hips", *(side + part for part in (*_LEG, "Toes"))])
        chains.append(["upperChest", *(side + part for part in ("Shoulder", *_ARM))])
        for finger in ("Thumb", "Index", "Middle", "Ring", "Little"):
            first = (
                ("Metacarpal", "Proximal") if finger == "Thumb" else ("Proximal", "Intermediate")
            )
            chains.append([side + "Hand", *(side + finger + part for part in (*first, "Distal"))])
    return {bone: chain[place] for chain in chains for place, bone in enumerate(chain[1:])}


PARENTS = _parents()  # Each bone of VRM 1.0 has its parent here, and parents come first.


def parent_among(bone: str, present: Container[str]) -> str:
    """Returns the bone's nearest ancestor that is present, or "" if there is none."""
    while (bone := PARENTS[bone]) and bone not in present:
        pass
    return bone


def is_animation(document: Document) -> bool:
    extensions = document.json.get("extensions")
    return isinstance(extensions, dict) and ANIMATION in extensions


def human_bones(document: Document) -> dict[str, int]:
    """Returns the node of each bone that the file declares, by the bone's name in VRM 1.0.

    A fault in a VRM animation's table is an error. An avatar is of use without its table, so its
    faulty entries are only left out.
    """
    if is_animation(document):
        humanoid = document.json["extensions"][ANIMATION].get("humanoid") or {}
        nodes = _renamed({b: entry["node"] for b, entry in humanoid.get("humanBones", {}).items()})
        for node in nodes.values():
            document.item("nodes", node)
        if len(set(nodes.values())) < len(nodes):
            raise InputError("two of its humanBones are the same node")
        return nodes
    with suppress(InputError), expecting_gltf():
        extensions = document.json["extensions"]
        if is_old := "VRMC_vrm" not in extensions:
            entries = {e.get("bone"): e for e in extensions["VRM"]["humanoid"]["humanBones"]}
        else:
            entries = extensions["VRMC_vrm"]["humanoid"]["humanBones"]
        given = {bone: entry.get("node") for bone, entry in entries.items() if entry}
        count = len(document.all("nodes"))
        return _renamed(
            {b: n for b, n in given.items() if type(n) is int and 0 <= n < count}, is_old
        )
    return {}


def _renamed(nodes: dict[str, int], is_old: bool = False) -> dict[str, int]:
    """Returns the known bones under VRM 1.0's names. Some newer files keep the old thumbs too."""
    if is_old or any(side + "ThumbIntermediate" in nodes for side in _SIDES):
        nodes = {_OLD_THUMBS.get(bone, bone): node for bone, node in nodes.items()}
    return {bone: nodes[bone] for bone in PARENTS if bone in nodes}
