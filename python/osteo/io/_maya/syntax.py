"""Parses the JSON or the XML of a `deformerWeights` file into the same records."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.parsers import expat

from osteo._base import json_files
from osteo._base.files import reading
from osteo._base.text import decode
from osteo._errors import InputError

ROOT = "deformerWeight"
_MOST_BYTES = 1 << 30
_MOST_DEPTH = 16
_JSON_LISTS = {"deformer": "deformers", "shape": "shapes", "weights": "weights"}
_NOT_MAYAS = f"it is not a file of Maya's deformerWeights, which starts with {ROOT!r}"


@dataclass
class Record:
    """An XML element or a JSON object. Its fields and its points have not been checked."""

    fields: dict[str, Any]
    indices: list[Any] = field(default_factory=list)
    values: list[Any] = field(default_factory=list)

    def text(self, key: str) -> str:
        return str(self.fields.get(key) or "")


def read_records(path: Path) -> dict[str, list[Record]]:
    """Returns the records by their XML tag. The content, not the ending, tells XML from JSON."""
    with reading(path) as stream:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError("it is over 1 GiB, the limit for a weight file")
        text = decode(stream.read()).lstrip()
    if not text.startswith(("<", "{")):
        raise InputError(_NOT_MAYAS if text else "it is empty")
    records: dict[str, list[Record]] = {tag: [] for tag in ("headerInfo", *_JSON_LISTS)}
    (_parse_xml if text[0] == "<" else _parse_json)(text, records)
    return records


def _parse_json(text: str, records: dict[str, list[Record]]) -> None:
    tree = json_files.parse(text).get(ROOT)
    if not isinstance(tree, dict):
        raise InputError(_NOT_MAYAS)
    if isinstance(header := tree.get("headerInfo"), dict):
        records["headerInfo"].append(Record(header))
    for tag, key in _JSON_LISTS.items():
        items = tree.get(key) or []
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            raise InputError(f"its {key!r} must be a list of objects")
        for place, item in enumerate(items):
            points = item.pop("points", None) or []
            try:
                indices, values = ([point[name] for point in points] for name in ("index", "value"))
            except (KeyError, TypeError):
                raise InputError(f"{key}[{place}] has a point with no index or value") from None
            records[tag].append(Record(item, indices, values))


def _parse_xml(text: str, records: dict[str, list[Record]]) -> None:
    parser, depth, record = expat.ParserCreate(), 0, Record({})

    def start(tag: str, fields: dict[str, str]) -> None:
        nonlocal depth, record
        depth += 1
        if depth == 3 and tag == "point":
            if "index" not in fields or "value" not in fields:
                raise InputError(f"line {parser.CurrentLineNumber}: a point has no index or value")
            record.indices.append(fields["index"])
            record.values.append(fields["value"])
        elif depth == 2:
            records.get(tag, []).append(record := Record(fields))
        elif depth == 1 and tag != ROOT:
            raise InputError(_NOT_MAYAS)
        elif depth > _MOST_DEPTH:
            raise InputError(f"its elements are nested over {_MOST_DEPTH} deep, the limit")

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1

    def refuse_doctype(*_: object) -> None:
        raise InputError("it has a DOCTYPE, which Maya does not write; entities are not expanded")

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.StartDoctypeDeclHandler = refuse_doctype
    try:
        parser.Parse(text, True)
    except (expat.ExpatError, UnicodeError) as error:
        raise InputError(f"it is not valid XML: {error}") from None
