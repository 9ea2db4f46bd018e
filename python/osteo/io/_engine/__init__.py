"""Makes a character ready for a game engine.

`export` has the public call. It reads the `source` as one skeleton with its props, and `hierarchy`
chooses the joints that stay and their parents. `humanoid` gives a biped the names and the axes of
one of the `engines`. `meshes` skins to the result, and `bake` samples the animations onto it.
"""
