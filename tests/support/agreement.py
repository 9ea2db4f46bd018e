"""Compares the weights that two platforms give one character."""

import numpy as np

import osteo.io


def mean_l1(path_a, path_b):
    """Returns the mean over vertices of the summed differences of their weights."""
    tables = (
        [table.to_dense() for one in osteo.io.load(path).characters for table in one.weights]
        for path in (path_a, path_b)
    )
    return np.concatenate([np.abs(a - b).sum(axis=1) for a, b in zip(*tables, strict=True)]).mean()
