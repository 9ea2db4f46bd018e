"""Adds a document's materials to an FBX file, as Phong materials with their images inside."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

import numpy as np

from osteo._base.arrays import Doubles
from osteo._base.report import Finding
from osteo._base.words import listed
from osteo.io._fbx.editor import Editor, animatable, properties
from osteo.io._fbx.records import SEPARATOR, leaf, leaves
from osteo.io._fbx.write_geometry import uv_set_name
from osteo.io._gltf import images, uris
from osteo.io._gltf.document import Document, Json

_GLOSSY = "KHR_materials_pbrSpecularGlossiness"


class Materials:
    """Adds each material and image once. Importers unpack images into `<stem>.fbm`."""

    def __init__(self, editor: Editor, document: Document, stem: str) -> None:
        self._editor, self._document, self._stem = editor, document, stem
        self._materials: dict[int | None, np.int64] = {}
        self._videos: dict[int, tuple[np.int64, str, str]] = {}
        self._names: set[str] = set()
        self._packed: list[str] = []

    def id_of(self, index: int | None) -> np.int64:
        """Returns the id of the document's material, or of a plain one for None."""
        if index not in self._materials:
            self._materials[index] = self._add(index)
        return self._materials[index]

    def uv_transform(self, index: int | None, uv_set: int) -> Doubles:
        """Returns the (2, 3) matrix that a material puts a set of texture coordinates through."""
        infos = (i for _, i in _textures(self._material(index)) if i.get("texCoord", 0) == uv_set)
        given = next(infos, {}).get("extensions", {}).get("KHR_texture_transform", {})
        cosine, sine = np.cos(given.get("rotation", 0)), np.sin(given.get("rotation", 0))
        linear = np.array([[cosine, sine], [-sine, cosine]]) * given.get("scale", 1)
        return np.column_stack([linear, given.get("offset", (0, 0))])

    def findings(self) -> list[Finding]:
        message = (
            f"FBX has no place for the metal, roughness or occlusion maps of {listed(self._packed)}"
        )
        return [Finding(kind="lost_textures", message=message)] if self._packed else []

    def _material(self, index: int | None) -> Json:
        return {"name": "Default"} if index is None else self._document.item("materials", index)

    def _add(self, index: int | None) -> np.int64:
        material = self._material(index)
        name = self._free_name(str(material.get("name") or f"material_{index}"))
        surface, glossy = material.get("pbrMetallicRoughness", {}), _glossy(material)
        *colour, alpha = glossy.get("diffuseFactor") or surface.get("baseColorFactor") or [1] * 4
        opacity = 1.0 if material.get("alphaMode", "OPAQUE") == "OPAQUE" else float(alpha)
        shininess = 100 * (1 - float(surface.get("roughnessFactor", 1))) ** 2
        is_packed = "metallicRoughnessTexture" in surface
        self._packed += [name] * (is_packed or "occlusionTexture" in material)
        table = properties(
            animatable("DiffuseColor", "Color", colour),
            animatable("DiffuseFactor", "Number", 1),
            animatable("EmissiveColor", "Color", material.get("emissiveFactor", (0, 0, 0))),
            animatable("EmissiveFactor", "Number", 1),
            animatable("TransparentColor", "Color", [float(opacity < 1)] * 3),
            animatable("TransparencyFactor", "Number", 1 - opacity),
            ("Opacity", "double", "Number", "", opacity),
            animatable("SpecularColor", "Color", (0.2, 0.2, 0.2)),
            animatable("SpecularFactor", "Number", 0.25),
            animatable("ShininessExponent", "Number", shininess),
            ("Shininess", "double", "Number", "", shininess),
            # Blender reads this as metallic. With a map, the factor says nothing about the surface.
            animatable(
                "ReflectionFactor", "Number", 0 if is_packed else surface.get("metallicFactor", 0)
            ),
        )
        header = leaves(Version=102, ShadingModel="phong", MultiLayer=0)
        id_ = self._editor.add("Material", name, "", [*header, table])
        for key, info in _textures(material):
            texture = self._document.item("textures", info["index"])
            holders = texture, *texture.get("extensions", {}).values()
            for image in [holder["source"] for holder in holders if "source" in holder][:1]:
                self._editor.connect(self._add_texture(image, info.get("texCoord", 0)), id_, key)
        return id_

    def _add_texture(self, image: int, uv_set: int) -> np.int64:
        if image not in self._videos:
            self._videos[image] = self._add_video(image)
        video, name, path = self._videos[image]
        children = [
            *leaves(Type="TextureVideoClip", Version=202, TextureName=f"{name}{SEPARATOR}Texture"),
            properties(
                ("UVSet", "KString", "", "", uv_set_name(uv_set)),
                ("UseMaterial", "bool", "", "", 1),
            ),
            *leaves(Media=f"{name}{SEPARATOR}Video", FileName=path, RelativeFilename=path),
        ]
        texture = self._editor.add("Texture", name, "", children)
        self._editor.connect(video, texture)
        return texture

    def _add_video(self, index: int) -> tuple[np.int64, str, str]:
        """Adds an image, and returns its id, its name and its path."""
        image = self._document.item("images", index)
        if "uri" in image and not uris.is_data(image["uri"]):
            data, path = b"", unquote(image["uri"])
            name = PurePosixPath(path).stem
        else:
            if "uri" in image:
                data = uris.decode_data(image["uri"])
            else:
                self._document.item("bufferViews", image["bufferView"])
                data = bytes(self._document.views[image["bufferView"]])
            given = PurePosixPath(str(image.get("name") or f"image_{index}")).stem
            name = self._free_name(re.sub(r"[^\w-]+", "_", given)[:60], "image ")
            ending = re.split(r"[/.]", images.mime_type(data) or "png")[-1].replace("jpeg", "jpg")
            path = f"{self._stem}.fbm/{name}.{ending}"
        children: list[Any] = [
            leaf("Type", "Clip"),
            properties(("Path", "KString", "XRefUrl", "", path)),
            *leaves(UseMipMap=0, Filename=path, RelativeFilename=path),
            *(leaves(Content=data) if data else ()),
        ]
        return self._editor.add("Video", name, "Clip", children), name, path

    def _free_name(self, name: str, kind: str = "") -> str:
        """Returns a name that no other has, since importers merge what has the same name."""
        while (kind + name).casefold() in self._names:
            name += f"_{len(self._names)}"
        self._names.add((kind + name).casefold())
        return name


def _glossy(material: Json) -> Json:
    glossy: Json = material.get("extensions", {}).get(_GLOSSY, {})
    return glossy


def _textures(material: Json) -> Iterator[tuple[str, Json]]:
    """Yields each FBX property that has a texture, with glTF's reference to that."""
    surface = material.get("pbrMetallicRoughness", {})
    base = _glossy(material).get("diffuseTexture") or surface.get("baseColorTexture")
    infos = {
        "DiffuseColor": base,
        "TransparentColor": material.get("alphaMode", "OPAQUE") != "OPAQUE" and base,
        "NormalMap": material.get("normalTexture"),
        "EmissiveColor": material.get("emissiveTexture"),
    }
    yield from ((key, info) for key, info in infos.items() if info)
