"""Keeps a document's images reachable from wherever it is saved."""

from __future__ import annotations

from pathlib import Path

from osteo._base.files import read_bytes
from osteo._base.report import Finding
from osteo._base.words import counted, listed
from osteo._errors import InputError
from osteo.io._gltf import uris
from osteo.io._gltf.document import Document

_SIGNATURES = {
    b"\x89PNG": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"RIFF": "image/webp",
    b"\xabKTX": "image/ktx2",
    b"DDS ": "image/vnd-ms.dds",
}


def mime_type(data: bytes) -> str:
    """Returns the type of an image that glTF can hold, or "" for any other data."""
    return next((kind for start, kind in _SIGNATURES.items() if data.startswith(start)), "")


def embed_or_relink(document: Document, destination: Path) -> list[Finding]:
    """Embeds image files in the document, unless it is saved in the same folder and format.

    Only images from the document's own folder are embedded. A link to any other file is kept, and
    is made relative to `destination`. Returns a finding for the images that are missing.
    """
    folder = document.path.parent
    same_folder = folder.resolve() == destination.parent.resolve()
    stays = same_folder and destination.suffix.lower() == document.path.suffix.lower()
    missing = []
    for image in document.all("images"):
        path = uris.local_path(image["uri"], folder) if "uri" in image else None
        if path is None or stays:
            continue
        try:
            data = read_bytes(path) if document.may_read(path) else b""
        except (InputError, ValueError):
            missing.append(image["uri"])
            continue
        if kind := mime_type(data):
            del image["uri"]
            image.update(bufferView=document.add_view(data), mimeType=kind)
        elif not same_folder:
            image["uri"] = uris.link_to(path, destination.parent)
    if not missing:
        return []
    message = f"{counted(len(missing), 'image')} not found, left as links: {listed(missing)}"
    return [Finding(kind="missing_images", message=message, severity="warning")]
