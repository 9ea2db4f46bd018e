"""Converts the materials and textures of an FBX file to glTF's."""

from __future__ import annotations

import base64
import io
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from urllib.parse import quote

import numpy as np

from osteo._base.files import note_link, read_bytes
from osteo._base.formats import library
from osteo._base.report import Finding
from osteo._base.words import listed
from osteo._errors import OsteoError
from osteo.io._fbx.scene import Element, Scene
from osteo.io._gltf import build, images, uris
from osteo.io._gltf.document import Document, Json

# These are the names that the classic materials, Maya's and 3ds Max's give each kind of texture.
_BASE = (
    "DiffuseColor",
    "Maya|baseColor",
    "Maya|TEX_color_map",
    "3dsMax|Parameters|base_color_map",
    "3dsMax|main|base_color_map",
)
_NORMAL = ("NormalMap", "Maya|normalCamera", "Maya|TEX_normal_map", "3dsMax|main|norm_map")
_EMISSIVE = (
    "EmissiveColor",
    "Maya|emissionColor",
    "Maya|TEX_emissive_map",
    "3dsMax|main|emit_color_map",
)
_TRANSPARENT = ("TransparentColor", "TransparencyFactor")
_TRANSFORM = "KHR_texture_transform"
_OUTSIDE = "not read, being outside the input's folder; --allow-outside reads them"
_UNREADABLE = "not converted to PNG, which needs Pillow and a format that it reads"


class Materials:
    """Adds a scene's materials to a document as they are asked for, with their images inside."""

    def __init__(self, document: Document, scene: Scene) -> None:
        self._document, self._scene = document, scene
        self._materials: dict[Element, int] = {}
        self._images: dict[str, int] = {}
        self._unread: dict[str, list[str]] = {}  # By the reason, the images that were left out.
        # A file that several videos name is embedded in only one of them.
        self._embedded = {
            _file_names(video)[-1]: data
            for video in scene.all("Video")
            if (data := _content(video))
        }

    def index(self, material: Element, uv_sets: Sequence[str]) -> int:
        if material not in self._materials:
            self._materials[material] = self._add(material, uv_sets)
        return self._materials[material]

    def findings(self) -> list[Finding]:
        messages = (f"{listed(names)} {reason}" for reason, names in self._unread.items())
        return [Finding(kind="lost_textures", message=m, severity="warning") for m in messages]

    def _add(self, material: Element, uv_sets: Sequence[str]) -> int:
        textures = self._scene.by_property(material, "Texture")
        for name, layered in self._scene.by_property(material, "LayeredTexture").items():
            if layers := self._scene.sources(layered, "Texture"):
                textures[name] = layers[0]
        base, normal, emissive = (
            next((self._texture(textures[n], uv_sets) for n in names if n in textures), None)
            if uv_sets
            else None
            for names in (_BASE, _NORMAL, _EMISSIVE)
        )
        # A texture takes the place of its colour in FBX, and is multiplied by it in glTF.
        colour = np.ones(3) if base else material.vector("DiffuseColor", 0.8).clip(0, 1)
        is_cut_out = bool(base and textures.keys() & _TRANSPARENT)
        opacity = 1 if is_cut_out else _opacity(material)
        index = build.add_material(self._document, material.name, [*colour.tolist(), opacity])
        entry = self._document.item("materials", index)
        surface = entry["pbrMetallicRoughness"]
        shininess = material.number("ShininessExponent", material.number("Shininess", 20))
        surface["roughnessFactor"] = float(
            1 - np.sqrt(np.clip(np.nan_to_num(shininess), 0, 100)) / 10
        )
        glow = np.ones(3) if emissive else material.vector("EmissiveColor", 0)
        glow = np.nan_to_num(glow * material.number("EmissiveFactor", 1)).clip(0, 1)
        surface |= {"baseColorTexture": base} if base else {}
        optional = {
            "normalTexture": normal,
            "emissiveTexture": emissive,
            "emissiveFactor": glow.any() and glow.tolist(),
            "alphaMode": is_cut_out and "BLEND",
        }
        entry |= {key: value for key, value in optional.items() if value}
        return index

    def _texture(self, texture: Element, uv_sets: Sequence[str]) -> Json | None:
        if (image := self._image(texture)) is None:
            return None
        info: Json = {"index": self._document.add("textures", {"source": image})}
        if (uv_set := next(iter(texture.properties.get("UVSet", ())), "")) in uv_sets[1:]:
            info["texCoord"] = uv_sets.index(uv_set)
        (u, v, _), (width, height, _) = (
            texture.vector("Translation", 0),
            texture.vector("Scaling", 1),
        )
        if (u, v, width, height) != (0, 0, 1, 1):
            info["extensions"] = {
                _TRANSFORM: {"offset": [u, 1 - height - v], "scale": [width, height]}
            }
            if _TRANSFORM not in self._document.extensions():
                self._document.json.setdefault("extensionsUsed", []).append(_TRANSFORM)
        return info

    def _image(self, texture: Element) -> int | None:
        names = _file_names(*self._scene.sources(texture, "Video")[:1], texture)
        if not names[0]:
            return None
        if names[0] not in self._images:
            image: Json = {"name": PureWindowsPath(names[0]).stem}
            if data := self._data(names):
                image |= {
                    "bufferView": self._document.add_view(data),
                    "mimeType": images.mime_type(data),
                }
            else:
                is_relative = not PureWindowsPath(names[0]).anchor
                image["uri"] = quote(names[0] if is_relative else PureWindowsPath(names[0]).name)
            self._images[names[0]] = self._document.add("images", image)
        return self._images[names[0]]

    def _data(self, names: Sequence[str]) -> bytes:
        """Returns the image with these names as PNG or JPEG, or nothing."""
        data = next((self._embedded[name] for name in names if name in self._embedded), b"")
        files = [] if data else list(filter(os.path.isfile, self._candidates(names)))
        for path in filter(self._document.may_read, files):
            with suppress(OsteoError):
                data = data or read_bytes(path)
        converted = _png_or_jpeg(data)
        if not converted and (data or files or names[0].startswith("../")):
            reason = _UNREADABLE if data else _OUTSIDE
            self._unread.setdefault(reason, []).append(PureWindowsPath(names[0]).name)
        return converted

    def _candidates(self, names: Sequence[str]) -> list[Path]:
        """Returns where an image may be: where it was, or in one of the usual folders."""
        path = self._document.path
        folders = (path.parent / sub for sub in ("", f"{path.stem}.fbm", "textures", "Textures"))
        paths = [
            path.parent / name
            for name in names
            if not uris.names_a_host(name) or self._document.may_read(path.parent / name)
        ]
        paths += (folder / PureWindowsPath(names[0]).name for folder in folders)
        return paths


def broken_links(scene: Scene, source: Path, destination: Path) -> list[Finding]:
    """Returns a note if textures that are found from `source` are not from `destination`."""
    linked = (video for video in scene.all("Video") if not video.record.value("Content"))
    names = [name for video in linked if not uris.names_a_host(name := _file_names(video)[0])]
    for name in names:
        note_link(source.parent / name)
    lost = {
        PureWindowsPath(name).name: None
        for name in names
        if os.path.isfile(source.parent / name) and not os.path.isfile(destination.parent / name)  # noqa: PTH113 (It never raises.)
    }
    message = f"its textures are links from the input's folder; copy them too: {listed(list(lost))}"
    return [Finding(kind="linked_textures", message=message)] if lost else []


def _file_names(*elements: Element) -> list[str]:
    """Returns the relative and the absolute names of an image, or one empty name."""
    keys = ("RelativeFilename", "Filename", "FileName")
    names = (element.record.value(key) for key in keys for element in elements)
    return [str(name).replace("\\", "/") for name in names if name] or [""]


def _content(video: Element) -> bytes:
    """Returns an embedded file. In ASCII FBX it is base64, in one piece or several."""
    pieces = video.record.child("Content").values
    return b"".join(p if isinstance(p, bytes) else base64.b64decode(str(p) + "==") for p in pieces)


def _opacity(material: Element) -> float:
    """Returns the opacity. Programs disagree on the factor, so 0 is not trusted."""
    clear = material.number("TransparencyFactor", 0) * material.vector("TransparentColor", 1).mean()
    opacity = material.number("Opacity", 1 - float(clear))
    return opacity if 0 < opacity < 1 else 1


def _png_or_jpeg(data: bytes) -> bytes:
    """Returns an image in a format that glTF takes, or nothing if it cannot be converted."""
    if not data or images.mime_type(data) in ("image/png", "image/jpeg"):
        return data
    converted = io.BytesIO()
    try:
        with library("PIL.Image", "pillow", "this image").open(io.BytesIO(data)) as image:
            image.convert("RGBA").save(converted, "PNG", compress_level=1)
    except Exception:  # noqa: BLE001 (Pillow's decoders raise errors of many kinds.)
        return b""
    return converted.getvalue()
