"""One small house in each variant of the formats that hold only a mesh, and a small BVH file."""

import struct

import numpy as np

# The house is a square with a triangular roof.
POINTS = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (0.5, 2, 0)]
POLYGONS, TRIANGLES = [(0, 1, 2, 3), (3, 2, 4)], [(0, 1, 2), (0, 2, 3), (3, 2, 4)]


def ply(form):
    header = f"ply\nformat {form} 1.0\ncomment Zoe's\nelement vertex 5\n"
    header += "".join(f"property float {axis}\n" for axis in "xyz")
    header += "".join(f"property uchar {name}\n" for name in ("red", "green", "blue"))
    header += "element face 2\nproperty list uchar int vertex_indices\nend_header\n"
    rows = [("fffBBB", (*p, 255, 128, 0)) for p in POINTS]
    rows += [("B" + "i" * len(face), (len(face), *face)) for face in POLYGONS]
    if form == "ascii":
        return (header + "".join(" ".join(map(str, row)) + "\n" for _, row in rows)).encode()
    order = "<" if "little" in form else ">"
    return header.encode() + b"".join(struct.pack(order + kinds, *row) for kinds, row in rows)


def text_stl():
    corners = ["".join("vertex {} {} {}\n".format(*POINTS[v]) for v in face) for face in TRIANGLES]
    facets = [f"facet normal 0 0 1\nouter loop\n{three}endloop\nendfacet\n" for three in corners]
    return f"solid a\n{facets[0]}endsolid a\nsolid b\n{facets[1]}{facets[2]}endsolid b\n".encode()


def binary_stl():
    facets = [
        struct.pack("<12fH", 0, 0, 1, *np.take(POINTS, face, 0).flat, 0) for face in TRIANGLES
    ]
    return b"solid, as some exporters say".ljust(80) + struct.pack("<I", 3) + b"".join(facets)


OBJ = "".join("v {} {} {} 1 0.5 0\n".format(*point) for point in POINTS)
OBJ += "vt 0 0\nvn 0 0 1\nusemtl Brick\nf 1/1/1 2/1/1 \\\n 3/1/1 4/1/1\nf -2/1/1 -3/1/1 -1/1/1\n"

FILES = {
    "windows.OBJ": OBJ.replace("\n", "\r\n").encode("utf-8-sig"),
    "text.ply": ply("ascii"),
    "windows.PLY": b"\xef\xbb\xbf" + ply("ascii").replace(b"\n", b"\r\n"),
    "little.ply": ply("binary_little_endian"),
    "big.ply": ply("binary_big_endian"),
    "text.stl": text_stl(),
    "windows.STL": text_stl().upper().replace(b"\n", b"\r\n"),
    "binary.stl": binary_stl(),
}

BVH = """HIERARCHY
ROOT rig:Hips
{
  OFFSET 0 0 0
  CHANNELS 3 Zrotation Xrotation Yrotation
  JOINT Upper Back
  {
    OFFSET 0 1 0
    CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
    JOINT Same Place
    {
      OFFSET 0 0 0
      CHANNELS 6 Yrotation Xposition Yposition Zposition Zrotation Xrotation
      End Site
      {
        OFFSET 0 0 0
      }
    }
  }

}
MOTION
Frames: 2
Frame Time: 0.5
0 0 0 0 1 0 0 0 0 0 0 0 0 0 0
90 90 0 0 1 0 0 0 0 0 0 0 0 0 0

"""
