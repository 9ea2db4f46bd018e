"""FBX 7, binary and ASCII.

`read` shows a file as a glTF document, which the rest of `osteo.io` works on. `update` writes the
document's changes back into the file's own records. `expand` completes the document for another
format, and `create` makes a new FBX of any document.
"""
