"""An FBX file that has been read: what its document is made from, and is written back to."""

from __future__ import annotations

from pathlib import Path

from osteo._base import text as encodings
from osteo._base.arrays import Doubles
from osteo._base.files import read_bytes
from osteo._errors import InputError
from osteo.io._fbx import binary, records, text
from osteo.io._fbx.binds import Skeletons
from osteo.io._fbx.geometry import Geometry
from osteo.io._fbx.nodes import Nodes
from osteo.io._fbx.records import File
from osteo.io._fbx.scene import Scene
from osteo.io._fbx.space import Space

TAKE_KEY = "fbx_take"  # An animation of the document that is a take of the file has this key.


class Source:
    """A file's scene. The document's first nodes are `nodes.all`, in order.

    Attributes:
        meshes: By node, the geometry of each model that shows faces.
        has_takes: Whether the document has been given the file's takes.
    """

    def __init__(self, path: Path) -> None:
        if path.is_file() and path.stat().st_size > records.MAX_BYTES:
            raise InputError(f"it is larger than the limit of {records.MAX_BYTES:,} bytes")
        data = read_bytes(path)
        self.size, self.has_takes = len(data), False
        self.scene = scene = Scene(_decode(data))
        self.space, self.nodes = Space.of(scene), Nodes(scene)
        self.meshes: dict[int, Geometry] = {}
        shared: dict[object, Geometry] = {}
        for index, node in enumerate(self.nodes.all):
            for element in scene.sources(node.element, "Geometry", "Mesh")[:1]:
                if element not in shared:
                    shared[element] = Geometry(scene, element, node.element.name)
                if len(shared[element].triangles[0]):
                    self.meshes[index] = shared[element]
        self.skeletons = Skeletons(scene, self.nodes, self.meshes)

    def to_vertices(self, node: int) -> Doubles:
        """Returns the matrix from a model's control points to the document's vertices."""
        matrix = self.nodes.all[node].geometric.copy()
        matrix[:3] *= self.space.metres
        return matrix


def encode(file: File) -> list[bytes | memoryview]:
    return text.encode(file) if file.is_text else binary.encode(file)


def _decode(data: bytes) -> File:
    if not data:
        raise InputError("the file is empty")
    if data.startswith(binary.MAGIC):
        return binary.decode(data)
    if data.startswith(b"Kaydara FBX"):
        raise InputError("its header is damaged, as when a binary file is copied as text")
    if data.startswith(b"version https://git-lfs"):
        raise InputError("it is only a Git LFS pointer; fetch the file with git lfs pull")
    return text.decode(*encodings.decode_for_editing(data))
