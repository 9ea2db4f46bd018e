"""Collects changes to a scene's objects and connections, and makes the changed file."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from osteo._base.arrays import Doubles
from osteo.io._fbx.records import SEPARATOR, File, Record, leaf
from osteo.io._fbx.scene import Element, Scene, ends_of

_FIRST_ID = 10**9


class Editor:
    """Edits a scene. Every record that is not named here stays as it is."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._ids = (np.int64(id_) for id_ in count(_FIRST_ID) if id_ not in scene.elements)
        self._added: list[Record] = []
        self._replaced: dict[Any, Record | None] = {}
        self._connections: list[Record] = []
        self._cut: set[tuple[Any, Any]] = set()
        self._root = scene.file.root

    def add(
        self, kind: str, name: str, subtype: str, children: Sequence[Record], label: str = ""
    ) -> np.int64:
        """Adds an object, and returns its id. `label` is its class, if that is not its `kind`."""
        id_, name = next(self._ids), name.replace("\0", "")
        self._added.append(
            Record(kind, (id_, name + SEPARATOR + (label or kind), subtype), children)
        )
        return id_

    def copy(self, element: Element, label: str = "") -> np.int64:
        """Adds a copy of an object, without its connections."""
        return self.add(element.kind, element.name, element.subtype, element.record.children, label)

    def current(self, element: Element) -> Record:
        """Returns an object's record with the changes so far."""
        return self._replaced.get(element.id) or element.record

    def replace(self, element: Element, children: Sequence[Record]) -> None:
        self._replaced[element.id] = element.record.with_children(children)

    def remove(self, element: Element) -> None:
        self._replaced[element.id] = None

    def connect(self, source: Any, target: Any, name: str = "") -> None:
        """Connects an object to another, or to the other's property `name`."""
        ends = np.int64(source), np.int64(target)
        self._connections.append(leaf("C", "OP", *ends, name) if name else leaf("C", "OO", *ends))

    def disconnect(self, source: Element, target: Element) -> None:
        self._cut.add((source.id, target.id))

    def section(self, name: str) -> Record:
        return self._root.child(name)

    def set_section(self, section: Record) -> None:
        self._root = self._root.with_child(section)

    def finish(self) -> File:
        objects, connections = self.section("Objects"), self.section("Connections")
        gone = {id_ for id_, record in self._replaced.items() if record is None}
        kept = (self._replaced.get(r.values[0], r) if r.values else r for r in objects.children)
        self.set_section(objects.with_children([*filter(None, kept), *self._added]))
        links = connections.children
        if gone or self._cut:
            pairs = ((record, ends_of(record)[:2]) for record in links)
            links = [r for r, ends in pairs if gone.isdisjoint(ends) and ends not in self._cut]
        self.set_section(connections.with_children([*links, *self._connections]))
        change = Counter(record.name for record in self._added)
        change.subtract(self.scene.elements[id_].kind for id_ in gone)
        if self._root.all("Definitions") and any(change.values()):
            self.set_section(_recounted(self.section("Definitions"), change))
        return replace(self.scene.file, root=self._root)


def properties(*entries: Sequence[Any]) -> Record:
    """Returns a table of properties. An entry is a name, two type names, flags and the values."""
    return Record("Properties70", (), [Record("P", entry) for entry in entries])


def animatable(name: str, kind: str, values: Any) -> tuple[Any, ...]:
    return name, kind, "", "A", *np.ravel(values).astype(float).tolist()


def matrix_record(name: str, matrix: Doubles) -> Record:
    return leaf(name, matrix.T.ravel())


def _recounted(definitions: Record, change: Counter[str]) -> Record:
    """Returns the definitions with the new number of objects of each kind."""

    def recount(record: Record, more: int) -> Record:
        return record.with_child(leaf("Count", record.value("Count", 0) + more)) if more else record

    known = {record.values[0] for record in definitions.all("ObjectType")}
    new = [leaf("ObjectType", kind) for kind in change if kind not in known]
    children = [
        recount(record, change[record.values[0]]) if record.name == "ObjectType" else record
        for record in (*definitions.children, *new)
    ]
    return recount(definitions.with_children(children), change.total())
