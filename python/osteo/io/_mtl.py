"""An OBJ's materials, as far as glTF has them: name, base colour, opacity and colour texture."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path, PurePosixPath
from urllib.parse import quote

from osteo._base.files import note_read
from osteo._base.report import Finding
from osteo._base.text import statements
from osteo._errors import InputError
from osteo.io._gltf import build
from osteo.io._gltf.document import Document

# Matches the options before a texture's name, such as "-s 1 1 1", "-clamp on" or "-imfchan r".
_OPTIONS = re.compile(r"^(-(imfchan|type)\s+\S+\s+|-\w+\s+((on|off|[-+.\d][-+.\de]*)\s+)*)+")
_ABSENT = "is not in the OBJ's folder or below it"


class Library:
    """An OBJ's material libraries. Each material is added to the document when first used."""

    def __init__(self, document: Document, names: list[str]) -> None:
        self._document = document
        self._definitions: dict[str, dict[str, str]] = {}
        self._folders: dict[str, Path] = {}  # By material, that of its library.
        self._indices: dict[tuple[str, bool], int] = {}
        for name in dict.fromkeys(names):
            # The statement may hold one file name with spaces in it, or several names.
            whole = self._locate(name)
            for path in [whole] if whole else map(self._locate, name.split()):
                if path:
                    self._read(path)
                else:
                    self._warn(f"the material library {name!r} {_ABSENT}")

    def index(self, name: str, *, textured: bool) -> int | None:
        """Returns the index of the glTF material, or None for faces that name no material."""
        if name and (name, textured) not in self._indices:
            settings = self._definitions.get(name, {})
            colour = _fractions(settings.get("kd", ""), 3) or [0.8, 0.8, 0.8]
            transparency = _fractions(settings.get("tr", ""), 1) or [0.0]
            opacity = _fractions(settings.get("d", ""), 1) or [1 - transparency[0]]
            texture = settings.get("map_kd", "") if textured else ""
            image = self._image(texture, self._folders[name]) if texture else None
            if image:
                colour = [1.0, 1.0, 1.0]  # The texture takes the colour's place, as in Blender.
            self._indices[name, textured] = build.add_material(
                self._document, name, [*colour, *opacity], image
            )
        return self._indices.get((name, textured))

    def _read(self, path: Path) -> None:
        settings: dict[str, str] = {}
        try:
            for _, keyword, rest in statements(path):
                if keyword == "newmtl":
                    settings = self._definitions.setdefault(rest, {})
                    self._folders[rest] = path.parent
                settings[keyword] = rest
        except InputError as error:
            self._warn(f"the material library {path.name!r} {error}")

    def _locate(self, name: str, *first: Path) -> Path | None:
        """Returns the path of a file in the `first` folders or in the OBJ's, or None.

        A path from another machine is tried by its file name alone.
        """
        given = PurePosixPath(name.replace("\\", "/"))
        folders = dict.fromkeys([*first, self._document.path.parent])
        for path in (folder / own for own in (given, given.name) for folder in folders):
            with suppress(OSError):
                if self._document.may_read(path):
                    note_read(path)
                    if path.is_file():
                        return path
        return None

    def _image(self, statement: str, folder: Path) -> str | None:
        name = _OPTIONS.sub("", statement).strip('"')
        path = self._locate(name, folder)
        if path and path.suffix.lower() in (".png", ".jpg", ".jpeg"):
            with suppress(ValueError):  # No relative path leads to another drive.
                path = Path(os.path.relpath(path, self._document.path.parent))
            return quote(path.as_posix())
        self._warn(f"the texture {name!r} {'is not PNG or JPEG' if path else _ABSENT}")
        return None

    def _warn(self, fault: str) -> None:
        finding = Finding(
            kind="missing_materials", message=f"{fault}, and is left out", severity="warning"
        )
        if all(known.message != finding.message for known in self._document.findings):
            self._document.findings.append(finding)


def _fractions(text: str, count: int) -> list[float] | None:
    try:
        values = [min(1.0, max(0.0, float(word))) for word in text.split()[:count]]
    except ValueError:
        return None
    return values if len(values) == count else values[:1] * count
