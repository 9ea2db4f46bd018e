"""The data types of a character, on which every feature builds.

Geometry is in `mesh`, and joints in `skeleton`, `pose` and `socket`. Skin weights are in `weights`,
with `tables` for those of several meshes and `skinning` to apply them.
Animation is in `track` and `clip`, with `blocks` for long takes.
"""
