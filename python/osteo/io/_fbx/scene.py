"""The objects of an FBX file, their properties, and the connections between them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from osteo._base.arrays import Doubles
from osteo._errors import InputError
from osteo.io._fbx.records import SEPARATOR, File, Record

Properties = dict[str, Sequence[Any]]
ROOT = 0  # The scene's root has this id, and no record.
# By `TimeMode`, the frames in a second. Mode 0 is unset, and mode 14 has `CustomFrameRate`.
FRAME_RATES = {1: 120, 2: 100, 3: 60, 4: 50, 5: 48, 6: 30, 7: 30, 9: 30 / 1.001, 8: 30 / 1.001}
FRAME_RATES |= {10: 25, 11: 24, 12: 1000, 13: 24 / 1.001, 15: 96, 16: 72, 17: 60 / 1.001}
CUSTOM_RATE, USUAL_RATE = 14, 30.0
TICKS = 46_186_158_000  # A second has this many of the usual units of time.


class Element:
    """An object of the file. Its `kind` is such as "Model", and its `subtype` such as "Mesh"."""

    def __init__(self, record: Record, template: Properties, is_text: bool) -> None:
        self.record, self._template = record, template
        self.kind, self.id = record.name, record.values[0]
        self.subtype = str(record.values[2]) if len(record.values) > 2 else ""
        self._is_text = is_text

    @cached_property
    def name(self) -> str:
        label = str(self.record.values[1]) if len(self.record.values) > 1 else ""
        is_text = self._is_text and SEPARATOR not in label
        return label.split("::", 1)[-1] if is_text else label.partition(SEPARATOR)[0]

    @cached_property
    def properties(self) -> Properties:
        return self._template | properties_of(self.record)

    def number(self, name: str, default: float) -> float:
        return float(next(iter(self.properties.get(name, ())), default))

    def vector(self, name: str, default: float) -> Doubles:
        values = np.array(self.properties.get(name, ())[:3] or [default] * 3, float)
        if values.shape != (3,) or not np.isfinite(values).all():
            raise InputError(f"the {name} of {self.name!r} is not three finite numbers")
        return values


class Scene:
    """A file's objects by id. A connection leads from a source, such as a child, to a target."""

    def __init__(self, file: File) -> None:
        self.file, root = file, file.root
        if not root.all("Objects"):
            raise InputError("it is damaged: it has no Objects")
        templates = {
            kind.values[0]: properties_of(kind.child("PropertyTemplate"))
            for kind in root.child("Definitions").all("ObjectType")
        }
        self.elements = {
            record.values[0]: Element(record, templates.get(record.name, {}), file.is_text)
            for record in root.child("Objects").children
            if record.values and record.values[0] != ROOT
        }
        self.settings = Element(
            Record("GlobalSettings", (ROOT,), root.child("GlobalSettings").children), {}, False
        )
        self._sources: dict[Any, list[tuple[Element, str]]] = defaultdict(list)
        self._targets: dict[Any, list[tuple[Element, str]]] = defaultdict(list)
        for record in root.child("Connections").children:
            source, target, name = ends_of(record)
            if source in self.elements and target in self.elements:
                self._sources[target].append((self.elements[source], name))
                self._targets[source].append((self.elements[target], name))

    def all(self, kind: str) -> list[Element]:
        return [element for element in self.elements.values() if element.kind == kind]

    def sources(self, target: Element, kind: str, subtype: str | None = None) -> list[Element]:
        """Returns the objects of a kind that are connected to `target` itself, in order."""
        return [
            source
            for source, name in self._sources.get(target.id, ())
            if source.kind == kind and subtype in (None, source.subtype) and not name
        ]

    def by_property(self, target: Element, kind: str) -> dict[str, Element]:
        """Returns, by a property of `target`, the first object of a kind connected to it."""
        return {name: source for source, name in reversed(self.all_by_property(target, kind))}

    def all_by_property(self, target: Element, kind: str) -> list[tuple[Element, str]]:
        """Returns each object of a kind that is connected to a property of `target`, with that."""
        return [
            (s, name) for s, name in self._sources.get(target.id, ()) if s.kind == kind and name
        ]

    def targets(self, source: Element) -> list[tuple[Element, str]]:
        """Returns each object that `source` is connected to, with the property or ""."""
        return self._targets.get(source.id, [])

    @cached_property
    def frame_rate(self) -> float:
        mode = int(self.settings.number("TimeMode", 0))
        custom = self.settings.number("CustomFrameRate", 0) if mode == CUSTOM_RATE else 0
        return custom if 0 < custom <= 1e4 else float(FRAME_RATES.get(mode, USUAL_RATE))

    @cached_property
    def ticks_per_second(self) -> int:
        """The unit of time, which a header from 2020 on may choose."""
        header = self.file.root.child("FBXHeaderExtension")
        definition = header.child("OtherFlags").value("TCDefinition", 127)
        is_new = definition != 127 and header.value("FBXHeaderVersion", 0) >= 1004
        return 141_120_000 if is_new else TICKS


def properties_of(record: Record) -> Properties:
    """Returns the values of each property, without its name, two type names and flags."""
    return {p.values[0]: p.values[4:] for p in record.child("Properties70").children if p.values}


def ends_of(connection: Record) -> tuple[Any, Any, str]:
    """Returns a connection's source, its target, and the target's property or ""."""
    values, kind = connection.values, connection.values[0]
    at = 3 if kind in ("PO", "PP") else 2
    # A connection from a property is no parenting, so it is given a name in any case.
    name = values[at + 1] if len(values) > at + 1 else "" if kind == "OO" else kind
    return values[1], values[at], str(name)
