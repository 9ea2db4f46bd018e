"""Trains the network that corrects automatic weights.

`augment` varies the characters, with `accessories`, `face_rigs` and `head_shape`. `dataset` turns
those and `plain_shapes` into `examples`, and `fit` trains the `network` on the `loss`.
"""
