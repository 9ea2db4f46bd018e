"""Writes and reads glTF for tests. It shares no code with Osteo, so it shares no mistake either."""

import base64
import json
import struct
from pathlib import Path
from urllib.parse import unquote

import numpy as np
from scipy.spatial.transform import Rotation

import osteo.io
from support import shapes

TYPES = {5120: "i1", 5121: "u1", 5122: "i2", 5123: "u2", 5125: "u4", 5126: "f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


class File:
    """A glTF file, with its JSON in `tree` and all its buffers joined in `data`."""

    def __init__(self, path=None):
        self.tree, self.data = {"asset": {"version": "2.0"}}, bytearray()
        if path is None:
            return
        raw = Path(path).read_bytes()
        if raw[:4] == b"glTF":
            length, text = struct.unpack_from("<II", raw, 8)
            assert length == len(raw)
            self.tree, self.data = json.loads(raw[20 : 20 + text]), bytearray(raw[28 + text :])
            return
        self.tree = json.loads(raw)
        starts = []
        for buffer in self.tree["buffers"]:
            starts.append(len(self.data))
            if buffer["uri"].startswith("data:"):
                self.data += base64.b64decode(buffer["uri"].partition(",")[2])
            else:
                self.data += Path(path).with_name(unquote(buffer["uri"])).read_bytes()
        for view in self.tree["bufferViews"]:
            view.update(byteOffset=view.get("byteOffset", 0) + starts[view["buffer"]], buffer=0)

    def add(self, kind, **item):
        self.tree.setdefault(kind, []).append(item)
        return len(self.tree[kind]) - 1

    def add_view(self, data, **settings):
        self.data += bytes(-len(self.data) % 4)
        place = {"byteOffset": len(self.data), "byteLength": len(data)}
        self.data += data
        return self.add("bufferViews", buffer=0, **place, **settings)

    def add_array(self, values, dtype="f4", **settings):
        values = np.asarray(values).astype(dtype).reshape(len(values), -1)
        if "bufferView" not in settings:
            settings["bufferView"] = self.add_view(values.tobytes())
        return self.add(
            "accessors",
            componentType=next(code for code, name in TYPES.items() if name == dtype),
            type=next(name for name, width in WIDTHS.items() if width == values.shape[1]),
            count=len(values),
            **settings,
        )

    def add_skin(self, joints, binds):
        inverses = np.linalg.inv(binds).transpose(0, 2, 1)
        return self.add("skins", joints=joints, inverseBindMatrices=self.add_array(inverses))

    def add_mesh(self, mesh, joints=None, weights=None, **node):
        """Adds a mesh and its node, and returns the primitive.

        `joints` and `weights` are (vertices, a multiple of 4).
        """
        vertices = np.float32(mesh[0])
        bounds = {"min": vertices.min(axis=0).tolist(), "max": vertices.max(axis=0).tolist()}
        attributes = {"POSITION": self.add_array(vertices, **bounds)}
        for first in range(0, 0 if joints is None else np.shape(joints)[1], 4):
            columns = np.s_[:, first : first + 4]
            attributes[f"JOINTS_{first // 4}"] = self.add_array(np.array(joints)[columns], "u1")
            attributes[f"WEIGHTS_{first // 4}"] = self.add_array(np.array(weights)[columns])
        primitive = {"attributes": attributes, "indices": self.add_array(np.ravel(mesh[1]), "u2")}
        self.add("nodes", mesh=self.add("meshes", primitives=[primitive]), **node)
        return primitive

    def save(self, path):
        if "scenes" not in self.tree:
            children = {c for node in self.tree["nodes"] for c in node.get("children", [])}
            self.add("scenes", nodes=sorted(set(range(len(self.tree["nodes"]))) - children))
        self.data += bytes(-len(self.data) % 4)
        self.tree["buffers"] = [{"byteLength": len(self.data)}]
        if path.suffix == ".gltf":
            self.tree["buffers"][0]["uri"] = "the%20d%C3%A1ta.bin"
            path.with_name("the dáta.bin").write_bytes(self.data)
            path.write_text(json.dumps(self.tree))
            return path
        text = json.dumps(self.tree).encode()
        text += b" " * (-len(text) % 4)
        body = struct.pack("<I", len(text)) + b"JSON" + text
        body += struct.pack("<I", len(self.data)) + b"BIN\0" + self.data
        path.write_bytes(b"glTF" + struct.pack("<II", 2, 12 + len(body)) + body)
        return path

    def view(self, index):
        view = self.tree["bufferViews"][index]
        return bytes(self.data[view.get("byteOffset", 0) :][: view["byteLength"]])

    def array(self, index):
        """Returns an accessor's values as stored: normalised integers stay integers."""
        accessor = self.tree["accessors"][index]
        dtype, width = np.dtype(TYPES[accessor["componentType"]]), WIDTHS[accessor["type"]]

        def rows(holder, kind, count, columns):
            view = self.tree["bufferViews"][holder["bufferView"]]
            strides = view.get("byteStride", columns * kind.itemsize), kind.itemsize
            data, start = self.view(holder["bufferView"]), holder.get("byteOffset", 0)
            assert (start + view.get("byteOffset", 0)) % kind.itemsize == 0
            return np.ndarray((count, columns), kind, data, start, strides).copy()

        values = np.zeros((accessor["count"], width), dtype)
        if "bufferView" in accessor:
            values = rows(accessor, dtype, *values.shape)
        if patch := accessor.get("sparse"):
            kind = np.dtype(TYPES[patch["indices"]["componentType"]])
            places = rows(patch["indices"], kind, patch["count"], 1)[:, 0]
            values[places] = rows(patch["values"], dtype, patch["count"], width)
        return values

    def skinned(self):
        """Returns each skinned primitive, with its skin."""
        return [
            (primitive, self.tree["skins"][node["skin"]])
            for node in self.tree["nodes"]
            if "skin" in node
            for primitive in self.tree["meshes"][node["mesh"]]["primitives"]
        ]

    def sets(self, primitive, name):
        keys = sorted(key for key in primitive["attributes"] if key.startswith(name))
        return np.hstack([self.array(primitive["attributes"][key]) for key in keys])

    def dense(self, primitive, skin):
        """Checks a primitive's weights against glTF's rules, and returns them by slot of the
        skin."""
        slots, values = self.sets(primitive, "JOINTS"), self.sets(primitive, "WEIGHTS")
        total = 1 if values.dtype.kind == "f" else np.iinfo(values.dtype).max
        if total == 1:
            assert (np.abs(values.cumsum(axis=1)[:, -1] - 1) <= 2e-7 * (values > 0).sum(1)).all()
        else:
            assert (values.sum(axis=1) == total).all()
            assert self.tree["accessors"][primitive["attributes"]["WEIGHTS_0"]]["normalized"]
        assert not slots[values == 0].any()
        assert (np.diff(values.astype(float), axis=1) <= 0).all()
        dense = np.zeros((len(slots), len(skin["joints"])))
        np.add.at(dense, (np.arange(len(slots))[:, None], slots), values / total)
        assert np.count_nonzero(dense) == np.count_nonzero(values)
        return dense

    def world(self, index):
        node, matrix = self.tree["nodes"][index], np.eye(4)
        matrix[:3, :3] = Rotation.from_quat(node.get("rotation", [0, 0, 0, 1])).as_matrix()
        matrix[:3, :3] *= node.get("scale", 1)
        matrix[:3, 3] = node.get("translation", 0)
        above = [i for i, n in enumerate(self.tree["nodes"]) if index in n.get("children", [])]
        return self.world(above[0]) @ matrix if above else matrix

    def shown(self):
        """Returns the skinned vertices in world space, as a viewer places them."""
        parts = []
        for primitive, skin in self.skinned():
            inverses = self.array(skin["inverseBindMatrices"]).reshape(-1, 4, 4).transpose(0, 2, 1)
            matrices = np.array([self.world(node) for node in skin["joints"]]) @ inverses
            blend = np.einsum("nj,jab->nab", self.dense(primitive, skin), matrices)
            points = self.array(primitive["attributes"]["POSITION"])
            parts.append(np.einsum("nab,nb->na", blend[:, :3, :3], points) + blend[:, :3, 3])
        return np.vstack(parts)

    def apart_from_weights(self):
        """Returns the JSON without joints and weights, and with bytes for accessors and views."""

        def spell(value, key, holder):
            if isinstance(value, list):
                return [spell(item, key, holder) for item in value]
            if isinstance(value, dict):
                kept = [k for k in value if not k.startswith(("JOINTS_", "WEIGHTS_"))]
                return {k: spell(value[k], k, key) for k in kept}
            if holder in ("attributes", "targets") or key in fields:
                return self.array(value).tobytes()
            return self.view(value) if key == "bufferView" else value

        fields = ("indices", "inverseBindMatrices", "input", "output")
        storage = ("accessors", "bufferViews", "buffers")
        return {
            key: spell(value, key, "") for key, value in self.tree.items() if key not in storage
        }

    def dead_bytes(self):
        """Returns how many bytes of the buffer no primitive or skin reads."""
        primitives = [p for mesh in self.tree["meshes"] for p in mesh["primitives"]]
        used = {index for p in primitives for index in (*p["attributes"].values(), p["indices"])}
        used |= {skin["inverseBindMatrices"] for skin in self.tree["skins"]}
        return len(self.data) - sum(self.array(index).nbytes for index in used)


def translation(x, y, z):
    matrix = np.eye(4)
    matrix[:3, 3] = x, y, z
    return matrix


def two_joints():
    """Returns a file whose nodes 0 and 1 are the joints A and B of skin 0."""
    file = File()
    file.add("nodes", name="A", children=[1])
    file.add("nodes", name="B", translation=[0, 1, 0])
    file.add_skin([0, 1], [np.eye(4), translation(0, 1, 0)])
    return file


def nonsense(count, sets=1):
    """Returns valid joints and weights that put alternate vertices on slots 0 and 1."""
    joints, weights = np.zeros((2, count, 4 * sets))
    joints[::2, 0], weights[:, 0] = 1, 1
    return joints, weights


def skinned_tube(sets=1):
    file, mesh = two_joints(), shapes.tube()
    file.add_mesh(mesh, *nonsense(len(mesh[0]), sets), skin=0, name="Tube")
    return file


def rebind(source, output, refine=True, **options):
    """Rebinds a file through Osteo's Python API, and returns the saved `File`."""
    asset = osteo.io.load(source, skeleton=options.pop("skeleton", None))
    for character in asset.characters:
        character.weights = osteo.auto_weights(character.meshes, character.skeleton, refine=refine)
    asset.save(output, **options)
    return File(output)
