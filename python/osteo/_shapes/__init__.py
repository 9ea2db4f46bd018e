"""Blend shapes: their deltas, the rules that link them, and their transfer to other meshes."""
