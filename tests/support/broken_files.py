"""Damaged and hostile files, each with words that its refusal must have."""

import json
import struct

from support.gltf_kit import skinned_tube


def write(folder):
    """Writes the broken files into `folder`. Returns by file name the words of its refusal."""
    folder.mkdir(parents=True, exist_ok=True)
    whole = skinned_tube().save(folder / "empty.glb").read_bytes()

    def changed(name, edit):
        file = skinned_tube()
        edit(file.tree)
        file.save(folder / name)

    def linked(name, uri):
        tree = skinned_tube().tree | {"buffers": [{"uri": uri, "byteLength": 99999}]}
        (folder / name).write_text(json.dumps(tree))

    def implied(tree):
        del tree["accessors"][1]["bufferView"]
        tree["accessors"][1]["count"] = 16_000_000

    (folder / "empty.glb").write_bytes(b"")
    (folder / "short.glb").write_bytes(whole[:999])
    (folder / "chunk.glb").write_bytes(whole[:12] + struct.pack("<I", 2**31) + whole[16:])
    (folder / "deep.gltf").write_text('{"extras": ' + "[" * 10**6)
    changed("offset.glb", lambda tree: tree["bufferViews"][1].update(byteOffset=10**9))
    changed("billions.glb", lambda tree: tree["accessors"][1].update(count=4 * 10**9))
    changed("implied.glb", implied)
    changed("cycle.glb", lambda tree: tree["nodes"][1].update(children=[0]))
    changed("skins.glb", lambda tree: tree.update(skins=tree["skins"] * 50_000))
    linked("remote.gltf", "https://example.invalid/a.bin")
    linked("outside.gltf", "../a.bin")
    (folder / "index.obj").write_text("v 0 0 0\nf 1 2 4000000000\n")
    (folder / "count.ply").write_text(
        "ply\nformat ascii 1.0\nelement vertex 4000000000\nend_header\n"
    )
    (folder / "huge.stl").write_bytes(bytes(80) + struct.pack("<I", 4 * 10**9))
    return {
        "empty.glb": "is empty",
        "short.glb": "cut short",
        "chunk.glb": "a chunk ends",
        "deep.gltf": "nested too deeply",
        "offset.glb": "bufferViews[1] ends at byte",
        "billions.glb": "accessors[1] ends at byte",
        "implied.glb": "16000000",
        "cycle.glb": "form a cycle",
        "skins.glb": "50,000 skins",
        "remote.gltf": "is remote",
        "outside.gltf": "not in the file's own folder",
        "index.obj": "line 2",
        "count.ply": "too short for 4000000000",
        "huge.stl": "4,000,000,000 triangles",
    }
