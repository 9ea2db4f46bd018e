"""SciPy's solution of the heat diffusion system that docs/weights.md states."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from support import shapes


def laplacian_and_areas(vertices, faces):
    corners = vertices[faces]
    ahead, behind = np.roll(corners, -1, axis=1) - corners, np.roll(corners, 1, axis=1) - corners
    twice_area = np.linalg.norm(np.cross(ahead, behind), axis=2)
    cotangents = (ahead * behind).sum(axis=2) / twice_area
    ends = np.roll(faces, -1, axis=1).ravel(), np.roll(faces, 1, axis=1).ravel()
    edges = sparse.coo_array((cotangents.ravel() / 2, ends), shape=(len(vertices),) * 2).tocsr()
    edges = edges + edges.T
    edges.data = np.maximum(edges.data, 0)

    opposite = cotangents * ((ahead - behind) ** 2).sum(axis=2) / 8
    voronoi = opposite.sum(axis=1, keepdims=True) - opposite
    obtuse = (cotangents < 0).any(axis=1, keepdims=True)
    areas = np.where(obtuse, twice_area / np.where(cotangents < 0, 4, 8), voronoi)
    return sparse.diags(edges.sum(axis=1)) - edges, np.bincount(faces.ravel(), areas.ravel())


def solve_heat(vertices, faces, skeleton, fixed=None, values=0):
    """Returns the heat diffusion weights of a closed mesh in which nothing hides a bone.

    Vertices in the mask `fixed` are held at `values`.
    """
    normals = np.zeros_like(vertices)
    a, b, c = vertices[faces].transpose(1, 0, 2)
    np.add.at(normals, faces, np.cross(b - a, c - a)[:, None])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)

    along, offsets = skeleton.tails - skeleton.heads, vertices[:, None] - skeleton.heads
    t = np.clip((offsets * along).sum(axis=2) / (along**2).sum(axis=1), 0, 1)
    away = offsets - t[..., None] * along
    distances = np.linalg.norm(away, axis=2)
    distances /= np.maximum((1 + (away * normals[:, None]).sum(axis=2) / distances) / 2, 1 / 3)
    nearest = distances.min(axis=1, keepdims=True)
    shares = np.maximum(1 - (distances / nearest - 1) / 0.002, 0)
    shares /= shares.sum(axis=1, keepdims=True)

    laplacian, areas = laplacian_and_areas(vertices, faces)
    heat = 4 * areas / nearest[:, 0] ** 2
    held = np.zeros(len(vertices)) if fixed is None else 1.0 * fixed
    matrix = sparse.diags(1 - held) @ (laplacian + sparse.diags(heat)) + sparse.diags(held)
    sources = np.where(held[:, None], values, heat[:, None] * shares)
    weights = splu(sparse.csc_matrix(matrix)).solve(sources)
    faint = 0.025 * weights.max(axis=1, keepdims=True)
    weights = np.clip(2 * (weights - faint), 0, weights)
    return weights / weights.sum(axis=1, keepdims=True)


def rough_tube(rings, sides):
    """Returns a tube mesh with uneven, partly obtuse triangles."""
    vertices, faces = shapes.tube(rings=rings, sides=sides)
    vertices[:, 1] += np.random.default_rng(3).uniform(-0.8, 0.8, len(vertices)) / rings
    return vertices * [1.3, 1, 0.8], faces
