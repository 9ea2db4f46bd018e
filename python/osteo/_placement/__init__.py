"""Places a skeleton in a bare mesh.

`place` has the two public calls, and `survey` runs their common stages on a `proxy` of the mesh:
`axes` stands the body upright, `body` and `hands` find its `landmarks` with the `networks`, `eyes`
finds its eyeballs, and `symmetry` its mirror plane. `branches` follows tails, wings, ears and other
bodies. `bones` then makes a skeleton in the manner of a `presets` entry, or `template` moves the
user's own. `doubts` words the warnings.
"""
