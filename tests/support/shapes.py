"""Small meshes and skeletons that tests build on. A mesh is (vertices, triangles)."""

import numpy as np

import osteo


def loft(rings, closed=True):
    """Triangles between (rings, sides, 3) points, wound outward for rings as `tube` lays them."""
    count, sides = rings.shape[:2]
    a = np.arange(count * sides).reshape(count, sides)
    b = np.roll(a, -1, axis=1)
    faces = np.stack([a[:-1], a[1:], b[1:], a[:-1], b[1:], b[:-1]], axis=-1).reshape(-1, 3)
    vertices = rings.reshape(-1, 3)
    if not closed:
        return vertices, faces
    tips = [rings[i].mean(0) + 0.5 * (rings[i] - rings[j]).mean(0) for i, j in ((0, 1), (-1, -2))]
    low = np.column_stack([a[0], b[0], np.full(sides, a.size)])
    high = np.column_stack([b[-1], a[-1], np.full(sides, a.size + 1)])
    return np.vstack([vertices, tips]), np.vstack([faces, low, high])


def tube(radius=0.1, length=2.0, rings=21, sides=16, closed=True):
    """Returns a tube along +Y from the origin, with vertex `ring * sides + side` and the tips
    last."""
    angle, y = np.meshgrid(np.arange(sides) * 2 * np.pi / sides, np.linspace(0, length, rings))
    return loft(np.stack([radius * np.cos(angle), y, radius * np.sin(angle)], axis=-1), closed)


def ball(radius=1.0, centre=(0, 0, 0), rings=12, sides=16):
    """Returns a sphere with its poles on Y."""
    angle, tilt = np.meshgrid(np.arange(sides) * 2 * np.pi / sides, np.linspace(0.1, 3.04, rings))
    points = np.stack(
        [np.sin(tilt) * np.cos(angle), -np.cos(tilt), np.sin(tilt) * np.sin(angle)], -1
    )
    return loft(radius * points + centre)


def two_bones(scale=1.0, offset=(0, 0, 0), tip=2.0):
    """Returns a skeleton of bone A from y=0 to 1, and its child B from there to y=`tip`."""
    points = np.outer([0, 1, tip], [0, 1, 0]) * scale + offset
    return osteo.Skeleton(points[:2], [-1, 0], tails=points[1:], names=["A", "B"])


def two_joints():
    """Returns joints A at y=0 and B at y=1 with no tails, as glTF stores a skeleton."""
    return osteo.Skeleton([[0, 0, 0], [0, 1, 0]], [-1, 0], names=["A", "B"])


def chain(count, length=2.0):
    points = np.outer(np.linspace(0, length, count + 1), [0, 1, 0])
    return osteo.Skeleton(points[:-1], np.arange(count) - 1, tails=points[1:])


def cube(side=1.0, centre=(0, 0, 0)):
    corners = np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)]) * side / 2
    quads = np.array(
        [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]
    )
    return corners + centre, quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


def grid(columns, rows, step=1.0):
    """Returns a grid in the plane z = 0, with vertex `column * rows + row`."""
    x, y = np.meshgrid(np.arange(columns) * step, np.arange(rows) * step, indexing="ij")
    i = np.arange(columns * rows).reshape(columns, rows)
    faces = np.stack([i[:-1, :-1], i[1:, :-1], i[1:, 1:], i[:-1, :-1], i[1:, 1:], i[:-1, 1:]], -1)
    return np.stack([x, y, 0 * x], axis=-1).reshape(-1, 3), faces.reshape(-1, 3)


def moved(mesh, offset):
    return mesh[0] + offset, mesh[1]


def joined(*meshes):
    starts = np.cumsum([0] + [len(vertices) for vertices, _ in meshes])
    faces = [faces + start for (_, faces), start in zip(meshes, starts, strict=False)]
    return np.vstack([vertices for vertices, _ in meshes]), np.vstack(faces)


def edges(mesh):
    """Returns the mesh's unique edges, as (edges, 2) vertex indices."""
    return np.unique(np.sort(mesh[1][:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1), axis=0)


def largest_step(mesh, weights):
    """Returns the largest change of any joint's weight along any edge."""
    dense, (a, b) = weights.to_dense(), edges(mesh).T
    return np.abs(dense[a] - dense[b]).max()


def rows_of(*meshes):
    """Returns the indices that each mesh's vertices have in the joined mesh."""
    ends = np.cumsum([len(vertices) for vertices, _ in meshes])
    return [np.arange(end - len(mesh[0]), end) for mesh, end in zip(meshes, ends, strict=True)]


def soup(mesh):
    """Returns the mesh as a triangle soup, in which each triangle has its own three vertices."""
    vertices, faces = mesh
    return vertices[faces.ravel()], np.arange(faces.size).reshape(-1, 3)


def split_in_four(mesh):
    """Splits each triangle at its edges' midpoints. The old vertices keep their indices."""
    vertices, faces = mesh
    pairs = np.sort(faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1)
    edges, index = np.unique(pairs, axis=0, return_inverse=True)
    six = np.hstack([faces, index.reshape(-1, 3) + len(vertices)])
    quarters = six[:, [0, 3, 5, 3, 1, 4, 5, 4, 2, 3, 4, 5]].reshape(-1, 3)
    return np.vstack([vertices, vertices[edges].mean(axis=1)]), quarters


def bind(mesh, skeleton=None, **options):
    """Returns automatic weights, after checking that they are valid and the mesh is unchanged."""
    skeleton = two_bones() if skeleton is None else skeleton
    before = [np.array(array) for array in mesh]
    weights = osteo.auto_weights(osteo.Mesh(*mesh), skeleton, **options)
    assert all(map(np.array_equal, mesh, before))
    assert len(weights) == len(mesh[0])
    assert_valid(weights, skeleton)
    return weights


def assert_valid(weights, skeleton):
    joints, values = weights.joints, weights.values
    assert ((values >= 0) & (values <= 1)).all()
    np.testing.assert_allclose(values.sum(axis=1, dtype=float), 1, atol=1e-6)
    assert (np.diff(values, axis=1) <= 0).all()
    assert not joints[values == 0].any()
    assert skeleton.deform[joints[values > 0]].all()
    assert np.count_nonzero(weights.to_dense()) == np.count_nonzero(values)
