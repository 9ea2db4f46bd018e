"""Makes the models that ship with Osteo. docs/training.md describes the method.

`corpus` reads the artists' characters, and `augment` varies them, with `accessories`, `face_rigs`
and `head_shape`. `dataset` turns those and `plain_shapes` into `examples`. `fit` trains the
`network` on the `loss`, and `__main__` runs it all and writes the parameter file.
"""
