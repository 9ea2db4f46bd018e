"""Keeps the thread pool busy from several callers at once, for ThreadSanitizer to watch."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

import osteo
from support import core_calls, shapes


def main():
    assert "threaded" in osteo.__file__, "run it by `make sanitize-threads`"
    sleeve = shapes.tube(0.11, 1, 40, 40, closed=False)
    mesh = osteo.Mesh(*shapes.joined(shapes.tube(rings=150, sides=60), sleeve, shapes.cube(0.05)))
    skeleton = shapes.chain(4)
    deformer = osteo.BiharmonicDeformer(mesh, [0, 1, 300])
    solver = osteo.ik.Solver(skeleton, 3)

    def shared(mesh, skeleton):
        deformer.solve(mesh.vertices[[0, 1, 300]] * 1.1, arap_iterations=2)
        solver.solve(np.random.default_rng(0).normal(size=(500, 1, 3)))

    # This tube is just dense enough to get a coarse surface, which the callers then share.
    weighter = osteo.AutoWeighter(osteo.Mesh(*shapes.tube(rings=311, sides=100)), skeleton)

    with ThreadPoolExecutor(3) as callers:
        list(callers.map(weighter.solve, [skeleton, shapes.chain(3)]))
        list(callers.map(lambda use: use(mesh, skeleton), [shared] * 3 + core_calls.USES))


if __name__ == "__main__":
    main()
