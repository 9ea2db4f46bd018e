"""Matches Maya's names of joints, with their namespaces and DAG paths, to a skeleton's."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from functools import cached_property

from osteo._base.words import listed
from osteo._errors import InputError
from osteo._model.skeleton import Skeleton


def leaf(name: str) -> str:
    """Returns a name without its DAG path and its namespaces."""
    return re.split(r"[:|]", name)[-1]


def _last(name: str) -> str:
    return name.rpartition("|")[2]


def _loose(name: str) -> str:
    """Drops case and punctuation: Maya spells "arm.L" as "arm_L", or as "armFBXASC046L"."""
    plain = re.sub(r"FBXASC(\d{3})", lambda code: chr(int(code[1])), name)
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", plain)).casefold()


def _loose_leaf(name: str) -> str:
    return _loose(leaf(name.replace("FBXASC058", ":")))


# The ways to compare names, from the strictest. The first that finds any joint decides.
_KEYS: tuple[Callable[[str], str], ...] = (
    lambda name: name,
    _last,
    leaf,
    lambda name: _loose(_last(name)),
    _loose_leaf,
)


class JointNames:
    """Translates between a skeleton's joints and their names in a file."""

    def __init__(self, skeleton: Skeleton) -> None:
        self._names, self._parents = skeleton.names, skeleton.parents.tolist()

    @cached_property
    def _tables(self) -> list[dict[str, list[int]]]:
        tables: list[dict[str, list[int]]] = [{} for _ in _KEYS]
        for key, table in zip(_KEYS, tables, strict=True):
            for joint, name in enumerate(self._names):
                table.setdefault(key(name), []).append(joint)
        return tables

    def find(self, name: str) -> int:
        """Returns the joint that a file's name stands for, or -1 if there is none."""
        found = self._candidates(name)
        if len(found) > 1:
            paths = [self._path(joint, 2) for joint in found]
            raise InputError(f"its joint {name!r} could be any of {listed(paths)}; rename one")
        return found[0] if found else -1

    def spellings(self) -> list[str | None]:
        """Returns each joint's name, in a DAG path if others share it, or `None` if that fails."""
        counts = Counter(self._names)
        return [
            name if counts[name] == 1 else self._unique_path(joint)
            for joint, name in enumerate(self._names)
        ]

    def _candidates(self, name: str) -> list[int]:
        matches = (table.get(key(name)) for key, table in zip(_KEYS, self._tables, strict=True))
        found = next(filter(None, matches), [])
        # Joints of one name are told apart by their ancestors in the DAG path, nearest first.
        above = {joint: self._parents[joint] for joint in found}
        for ancestor in reversed(name.split("|")[:-1]):
            wanted = _loose_leaf(ancestor)
            above = {
                joint: self._parents[at]
                for joint, at in above.items()
                if at >= 0 and _loose_leaf(self._names[at]) == wanted
            }
            if len(found) < 2 or not above:
                break
            found = list(above)
        return found

    def _unique_path(self, joint: int) -> str | None:
        length, path = 1, self._names[joint]
        while self._candidates(path) != [joint]:
            length += 1
            if path == (path := self._path(joint, length)):
                return None
        return path

    def _path(self, joint: int, length: int) -> str:
        parts: list[str] = []
        while joint >= 0 and len(parts) < length:
            parts.append(self._names[joint])
            joint = self._parents[joint]
        return "|".join(reversed(parts))
