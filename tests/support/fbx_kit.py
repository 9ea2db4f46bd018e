"""Builds FBX files record by record, and takes binary ones apart. It shares no code with Osteo.

A record is (name, values, children).
"""

import struct
import zlib

import numpy as np
from scipy.spatial.transform import Rotation

from support import shapes

TICKS = 46186158000
CONSTANT, LINEAR, CUBIC, AUTO, TCB, USER = 0x2, 0x4, 0x8, 0x100, 0x200, 0x400
ORDERS = "xyz", "xzy", "yzx", "yxz", "zxy", "zyx"
_ARRAYS = {"int32": b"i", "int64": b"l", "float32": b"f", "float64": b"d"}
_SCALARS = {"Y": "<h", "C": "<?", "I": "<i", "F": "<f", "D": "<d", "L": "<q"}
POINTS, _TRIANGLES = shapes.tube(closed=False)
QUADS = _TRIANGLES.reshape(-1, 6)[:, [0, 1, 2, 5]]
PIVOTS = {
    "RotationPivot": (3, -2, 5),
    "RotationOffset": (1, 4, -2),
    "ScalingPivot": (-6, 1, 2),
    "ScalingOffset": (2, 2, -3),
}
TURNED = {"PreRotation": (20, -35, 50), "PostRotation": (-15, 10, 40)}
GEOMETRIC = {
    "GeometricTranslation": (5, -8, 2),
    "GeometricRotation": (10, 20, 30),
    "GeometricScaling": (1.5, 0.8, 1.2),
}
Z_UP = {"UpAxis": 2, "FrontAxis": 1, "FrontAxisSign": -1}
TUBES = {  # These are arguments of `tube`.
    "plain": {},
    "pivots": {"upper": PIVOTS, "lower": PIVOTS, "mesh": PIVOTS | {"Lcl_Scaling": (2, 2, 2)}},
    "pre-rotations": {"upper": TURNED, "lower": TURNED | {"RotationOrder": 4}},
    "geometric": {"mesh": GEOMETRIC | {"Lcl_Translation": (7, 0, -3), "Lcl_Rotation": (0, 40, 0)}},
    "inches": {"UnitScaleFactor": 2.54},
    "z up": Z_UP,
    "scaled group": {"root": {"Lcl_Scaling": (3, 3, 3), "Lcl_Rotation": (0, 30, 0)}},
    "all": {"upper": PIVOTS | TURNED, "lower": TURNED, "mesh": GEOMETRIC, "UnitScaleFactor": 2.54}
    | Z_UP,
}
MOMENTS = [(None, 0), ("Bend", 0.3), ("Bend", 0.8)]


def record(name, *values, **children):
    return name, list(values), [record(key, value) for key, value in children.items()]


def table(**properties):
    """Returns a table of properties. In their names, `Lcl_` is "Lcl " and `d_` is "d|"."""
    rows = []
    for key, value in properties.items():
        name = key.replace("Lcl_", "Lcl ").replace("d_", "d|")
        if np.ndim(value):
            kinds = (name, "", "A") if "Lcl" in name else ("Vector3D", "Vector", "")
            rows.append(record("P", name, *kinds, *map(float, value)))
        elif isinstance(value, np.int64):
            rows.append(record("P", name, "KTime", "Time", "", value))
        elif isinstance(value, bool):
            rows.append(record("P", name, "bool", "", "", int(value)))
        elif isinstance(value, int):
            kinds = ("int", "Integer") if "Axis" in name else ("enum", "")
            rows.append(record("P", name, *kinds, "", value))
        else:
            rows.append(record("P", name, "double", "Number", "", value))
    return "Properties70", [], rows


def local_matrix(properties):
    """Returns a model's matrix, by the formula in Autodesk's manual."""

    def move(name):
        matrix = np.eye(4)
        matrix[:3, 3] = properties.get(name, 0)
        return matrix

    def turn(name, order="xyz"):
        matrix, angles = np.eye(4), np.array(properties.get(name, (0, 0, 0)))
        ordered = angles[["xyz".index(axis) for axis in order]]
        matrix[:3, :3] = Rotation.from_euler(order, ordered, degrees=True).as_matrix()
        return matrix

    inverse = np.linalg.inv
    return np.linalg.multi_dot(
        [
            *map(move, ("Lcl_Translation", "RotationOffset", "RotationPivot")),
            turn("PreRotation"),
            turn("Lcl_Rotation", ORDERS[properties.get("RotationOrder", 0)]),
            *map(inverse, (turn("PostRotation"), move("RotationPivot"))),
            *map(move, ("ScalingOffset", "ScalingPivot")),
            np.diag([*properties.get("Lcl_Scaling", (1, 1, 1)), 1]),
            inverse(move("ScalingPivot")),
        ]
    )


class Fbx:
    def __init__(self, **settings):
        usual = {"UpAxis": 1, "UpAxisSign": 1, "FrontAxis": 2, "FrontAxisSign": 1, "CoordAxis": 0}
        self.settings = usual | {"CoordAxisSign": 1, "UnitScaleFactor": 1.0, "TimeMode": 6}
        self.settings |= settings
        self.objects, self.connections, self.ids, self.world = [], [], {}, {0: np.eye(4)}

    def add(self, kind, label, subtype, *children, to=None, **leaves):
        """Adds an object. `label` is "Class::name", and `to` a target or (target, property)."""
        id_ = np.int64(5 * 10**12 + len(self.objects))
        self.objects.append((kind, [id_, label, subtype], [*children, *record("", **leaves)[2]]))
        self.ids[label] = id_
        if to is not None:
            self.connect(id_, *(to if isinstance(to, tuple) else [to]))
        return id_

    def connect(self, source, target, *name):
        self.connections.append(
            record("C", "OP" if name else "OO", source, np.int64(target), *name)
        )

    def model(self, name, subtype, parent=0, **properties):
        own = table(**{"RotationActive": True, "InheritType": 1} | properties)
        id_ = self.add("Model", f"Model::{name}", subtype, own, to=parent, Version=232)
        self.world[id_] = self.world[parent] @ local_matrix(properties)
        if subtype == "LimbNode":
            self.add("NodeAttribute", "NodeAttribute::", subtype, to=id_, TypeFlags="Skeleton")
        return id_

    def geometry(self, model, points, faces, *layers):
        corners = np.array([v if i < len(f) - 1 else ~v for f in faces for i, v in enumerate(f)])
        arrays = {"Vertices": np.ravel(points) * 1.0, "PolygonVertexIndex": corners.astype("i4")}
        return self.add("Geometry", "Geometry::", "Mesh", *layers, to=model, **arrays)

    def skin(self, model, geometry, weights):
        """Binds a mesh as the models stand. `weights` has a column for each joint's id."""
        skin = self.add("Deformer", "Deformer::", "Skin", to=geometry, Version=101)
        for joint, column in weights.items():
            cluster = self.add(
                "Deformer",
                "SubDeformer::",
                "Cluster",
                to=skin,
                Indexes=np.flatnonzero(column).astype("i4"),
                Weights=column[column != 0],
                Transform=(np.linalg.inv(self.world[joint]) @ self.world[model]).T.ravel(),
                TransformLink=self.world[joint].T.ravel(),
            )
            self.connect(joint, cluster)

    def channel(self, geometry, name, targets):
        """Adds a blend shape channel. `targets` has a name and offsets for each percent."""
        deformer = self.add("Deformer", "Deformer::morph", "BlendShape", to=geometry)
        label, percents = f"SubDeformer::morph.{name}", np.array(list(targets), float)
        own = table(DeformPercent=0.0)
        channel = self.add(
            "Deformer",
            label,
            "BlendShapeChannel",
            own,
            to=deformer,
            DeformPercent=0.0,
            FullWeights=percents,
        )
        for shape, offsets in targets.values():
            rows = np.flatnonzero(offsets.any(axis=1)).astype("i4")
            self.add(
                "Geometry",
                f"Geometry::{shape}",
                "Shape",
                to=channel,
                Indexes=rows,
                Vertices=offsets[rows].ravel(),
            )
        return channel

    def take(self, name, start, stop):
        span = table(LocalStart=np.int64(start * TICKS), LocalStop=np.int64(stop * TICKS))
        return self.add("AnimationStack", f"AnimStack::{name}", "", span)

    def layer(self, take, **properties):
        return self.add("AnimationLayer", "AnimLayer::Layer", "", table(**properties), to=take)

    def animate(self, layer, target, name, times, values, flags=LINEAR, data=(0, 0, 0, 0), ends=()):
        """Adds a curve for each column of `values`. `ends` are the modes of extrapolation."""
        columns = np.reshape(values, (len(times), -1)).T
        keys = ["X", "Y", "Z"] if len(columns) == 3 else [name]
        firsts = table(**{f"d_{key}": float(c[0]) for key, c in zip(keys, columns, strict=True)})
        node = self.add("AnimationCurveNode", "AnimCurveNode::", "", firsts, to=layer)
        self.connect(node, target, name)
        for key, column in zip(keys, columns, strict=True):
            self.add(
                "AnimationCurve",
                "AnimCurve::",
                "",
                *(
                    record(f"{side}-Extrapolation", Type=ord(mode), Repetition=-1)
                    for side, mode in zip(("Pre", "Post"), ends, strict=False)
                ),
                to=(node, f"d|{key}"),
                KeyTime=(np.array(times) * TICKS).round().astype("i8"),
                KeyValueFloat=column.astype("f4"),
                KeyAttrFlags=np.array([flags], "i4"),
                KeyAttrDataFloat=np.array(data, "f4"),
                KeyAttrRefCount=np.array([len(times)], "i4"),
            )

    def sections(self, version):
        return [
            record("FBXHeaderExtension", FBXHeaderVersion=1003, FBXVersion=version),
            ("GlobalSettings", [], [table(**self.settings)]),
            record("Studio", "a record that no reader knows", Shot=12),
            record("Definitions", Version=100, Count=len(self.objects)),
            ("Objects", [], self.objects),
            ("Connections", [], self.connections),
        ]

    def save(self, path, version=7400, text=False):
        sections = self.sections(version)
        path.write_bytes(as_text(sections).encode() if text else as_binary(sections, version))
        return path


def tube(root=None, upper=None, lower=None, mesh=None, skinned=True, **settings):
    """Returns a tube of quads, 200 units long, on joints A and B with an end joint C.

    Its weights are smooth but wrong. The take "Bend" turns both joints and bulges it.
    """
    fbx = Fbx(**settings)
    group = fbx.model("Group", "Null", **root or {})
    a = fbx.model("A", "LimbNode", group, **upper or {})
    lower = {"Lcl_Translation": (0, 100, 0)} | (lower or {})
    b = fbx.model("B", "LimbNode", a, **lower)
    fbx.model("C", "LimbNode", b, Lcl_Translation=(0, 100, 0))
    skin = fbx.model("Tube", "Mesh", group, **mesh or {})
    geometry = fbx.geometry(skin, 100 * POINTS, QUADS)
    if skinned:
        fbx.skin(skin, geometry, {a: 1 - POINTS[:, 1] / 2, b: POINTS[:, 1] / 2})
    bulge = fbx.channel(geometry, "Bulge", {100: ("Bulge", POINTS * (50, 0, 50))})
    layer = fbx.layer(fbx.take("Bend", 0, 1))
    fbx.animate(layer, a, "Lcl Rotation", [0, 0.5, 1], [(0, 0, 0), (9, 20, -5), (10, 50, -20)])
    fbx.animate(layer, a, "Lcl Translation", [0, 1], [(0, 0, 0), (30, 5, 0)])
    fbx.animate(layer, b, "Lcl Rotation", [0, 0.5, 1], [(0, 0, 0), (40, 10, 5), (80, -30, 20)])
    fbx.animate(layer, bulge, "DeformPercent", [0, 1], [0, 100])
    return fbx


def as_binary(sections, version):
    header = struct.Struct("<QQQB" if version >= 7500 else "<IIIB")

    def value(one):
        if isinstance(one, np.ndarray):
            packed = zlib.compress(one.tobytes())
            return _ARRAYS[one.dtype.name] + struct.pack("<III", one.size, 1, len(packed)) + packed
        if isinstance(one, str):
            text = "\0\1".join(one.split("::")[::-1]).encode()
            return b"S" + struct.pack("<I", len(text)) + text
        if isinstance(one, bytes):
            return b"R" + struct.pack("<I", len(one)) + one
        code = "L" if isinstance(one, np.int64) else "I" if isinstance(one, int) else "D"
        return code.encode() + struct.pack(_SCALARS[code], one)

    def encoded(records, at):
        data = b""
        for name, values, children in records:
            body = name.encode() + b"".join(map(value, values))
            inner = encoded(children, at + len(data) + header.size + len(body)) if children else b""
            end = at + len(data) + header.size + len(body) + len(inner)
            data += header.pack(end, len(values), len(body) - len(name), len(name)) + body + inner
        return data + bytes(header.size)

    start = b"Kaydara FBX Binary  \0\x1a\0" + struct.pack("<I", version)
    return start + encoded(sections, len(start)) + bytes(160)


def as_text(records, indent=""):
    text = "" if indent else "; FBX 7.4.0 project file\n"
    for name, values, children in records:
        if values and isinstance(values[0], np.ndarray):
            numbers = values[0].view("i4") if name == "KeyAttrDataFloat" else values[0]
            body = ",".join(map(str, numbers.tolist()))
            text += f"{indent}{name}: *{len(numbers)} {{\n{indent}\ta: {body}\n{indent}}} \n"
            continue
        words = ", ".join(f'"{one}"' if isinstance(one, str) else str(one) for one in values)
        inner = f" {{\n{as_text(children, indent + chr(9))}{indent}}}" if children else ""
        text += f"{indent};{name} follows\n" * (name == "C") + f"{indent}{name}: {words}{inner}\n"
    return text


def unpacked(array, dtype):
    """Returns the numbers of an array from `records_of`, which may be compressed."""
    return np.frombuffer(zlib.decompress(array) if array[:1] == b"x" else array, dtype)


def records_of(path):
    """Returns a binary file's sections by name, with strings and arrays as bytes."""
    data = path.read_bytes()
    header = struct.Struct("<QQQB" if struct.unpack_from("<I", data, 23)[0] >= 7500 else "<IIIB")

    def read(at, stop):
        found = []
        while at < stop and (fields := header.unpack_from(data, at))[0]:
            end, count, _, length = fields
            at += header.size + length
            name, values = data[at - length : at].decode(), []
            for _ in range(count):
                code = chr(data[at])
                start = at + (1 if code in _SCALARS else 5 if code in "SR" else 13)
                if code in _SCALARS:
                    at = start + struct.calcsize(_SCALARS[code])
                    values.append(struct.unpack(_SCALARS[code], data[start:at])[0])
                else:
                    at = start + struct.unpack_from("<I", data, start - 4)[0]
                    values.append(data[start:at])
            found.append((name, values, read(at, end)))
            at = end
        return found

    return {name: children for name, _, children in read(27, len(data))}
