"""A glTF file in memory: its JSON, and the bytes of each buffer view."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from osteo._base.arrays import Doubles, Indices
from osteo._base.files import is_within
from osteo._base.report import Finding
from osteo._errors import InputError

if TYPE_CHECKING:
    from osteo.io._fbx.source import Source

Json: TypeAlias = dict[str, Any]


@dataclass
class Document:
    """A glTF file's JSON, and the bytes of its buffer views.

    Buffers are laid out afresh on saving, so a view's buffer and offset in the JSON may be stale.
    """

    path: Path
    json: Json
    views: list[memoryview] = field(default_factory=list)
    extra_chunks: bytes = b""  # The chunks of a .glb after its JSON and BIN chunks.
    findings: list[Finding] = field(default_factory=list)
    allow_outside: bool = False
    allowance: float = math.inf  # How many more numbers may be read from the document.
    fbx: Source | None = None  # The FBX file that the document shows, until it is expanded.
    # By skin, the matrix from its vertices to the world in the bind pose, where a file states it.
    bind_placements: dict[int, Doubles] = field(default_factory=dict)
    # By mesh and primitive, the polygon that each triangle was cut from, where that is known.
    polygons: dict[tuple[int, int], Indices] = field(default_factory=dict)
    # The meshes that Blender's scene hid, which glTF cannot, and whether renders showed each.
    hidden_meshes: dict[str, bool] = field(default_factory=dict)
    up_axis: Literal["y", "z"] = "y"  # The up axis of an FBX file that is made of the document.

    def may_read(self, path: Path) -> bool:
        return self.allow_outside or is_within(path, self.path.parent)

    def spend(self, numbers: int, what: str) -> None:
        """Takes `numbers` from the allowance, or raises `InputError` if too little is left.

        Compression, and accessors with no data, let a tiny file ask for any amount of memory.
        """
        if numbers > self.allowance:
            raise InputError(
                f"{what} asks for {numbers:,} numbers, far more than a file of this size can hold"
            )
        self.allowance -= numbers

    def drop_extension(self, name: str) -> None:
        for key in ("extensionsUsed", "extensionsRequired"):
            self.json[key] = [other for other in self.json.get(key, []) if other != name]
            if not self.json[key]:
                del self.json[key]

    def all(self, kind: str) -> list[Json]:
        """Returns a top-level list, such as "nodes", or an empty one if the file leaves it out."""
        items: list[Json] = self.json.get(kind, [])
        return items

    def item(self, kind: str, index: object) -> Json:
        """Returns the item that an index in the file refers to, after checking the index."""
        items = self.all(kind)
        if type(index) is not int or not 0 <= index < len(items):
            raise InputError(f"it refers to {kind}[{index!r}], but has {len(items)} {kind}")
        return items[index]

    def add(self, kind: str, item: Json) -> int:
        self.json.setdefault(kind, []).append(item)
        return len(self.json[kind]) - 1

    def keep_only(self, kind: str, wanted: Callable[[Json], bool]) -> None:
        """Filters a top-level list. Nothing may refer to the list's items by index."""
        self.json[kind] = list(filter(wanted, self.all(kind)))
        if not self.json[kind]:
            del self.json[kind]

    def add_view(self, data: bytes, **settings: int) -> int:
        self.views.append(memoryview(data))
        return self.add("bufferViews", {"buffer": 0, "byteLength": len(data), **settings})

    def extensions(self) -> list[str]:
        return [*self.json.get("extensionsUsed", []), *self.json.get("extensionsRequired", [])]

    def primitives(self) -> Iterator[Json]:
        for mesh in self.all("meshes"):
            yield from mesh.get("primitives", [])

    def copy(self) -> Document:
        """Returns a copy to edit. Views are shared until they are written to."""
        views = [view.toreadonly() for view in self.views]
        return replace(
            self, json=json.loads(json.dumps(self.json)), views=views, polygons={**self.polygons}
        )


def count_in(holder: Json, key: str, what: str, default: int | None = None) -> int:
    """Returns a checked length or offset. Some writers spell those as floats, such as 12.0."""
    value = holder.get(key, default)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is not int or value < 0:
        raise InputError(f"{what}.{key} must be a whole number of 0 or more, not {value!r}")
    return value


@contextmanager
def expecting_gltf() -> Iterator[None]:
    """Reports JSON of the wrong shape, which can turn up at any step, as a fault of the file."""
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"not valid glTF: {error} is missing or unknown") from error
    except RecursionError:
        raise InputError("its JSON is nested too deeply") from None
    except (AttributeError, IndexError, OverflowError, TypeError, ValueError) as error:
        raise InputError(f"not valid glTF: a value is of the wrong kind ({error})") from error
