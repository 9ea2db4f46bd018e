"""Keeps a document's images reachable from wherever it is saved."""

from __future__ import annotations

import os
from pathlib import Path
from urllib.parse import quote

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


def carry_along(document: Document, destination: Path) -> list[Finding]:
    """Packs image files into the document, unless it stays in its folder and its form.

    Only images from the document's own folder are packed. A link to anything else is kept, and
    made to lead there from the new place.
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
        kinds = [kind for start, kind in _SIGNATURES.items() if data.startswith(start)]
        if kinds:
            del image["uri"]
            image.update(bufferView=document.add_view(data), mimeType=kinds[0])
        elif not same_folder:
            image["uri"] = quote(os.path.relpath(path, destination.parent).replace(os.sep, "/"))
    if not missing:
        return []
    message = f"{counted(len(missing), 'image')} not found, left as links: {listed(missing)}"
    return [Finding(kind="missing_images", message=message, severity="warning")]
