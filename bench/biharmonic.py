"""Deformation by handles, beside Blender's Laplacian Deform and libigl."""

import statistics
import time
from collections.abc import Iterator
from functools import partial

import bpy
import igl
import numpy as np
from addon.common import read

import osteo
from bench import footprint, scene
from bench.isolation import in_new_process
from bench.timing import median_seconds, row
from osteo._host.arrays import Doubles, Indices

GROUPS = 8
ARAP_STEPS = 10


def rows() -> Iterator[str]:
    mesh, skeleton = scene.demo_body(100_000)
    groups = patches(mesh)
    handles, size = np.concatenate(groups), f"{len(mesh.vertices):,} vertices"
    rng = np.random.default_rng(0)
    matrices = np.tile(np.eye(4), (GROUPS, 1, 1))
    matrices[:, :3, :3] = osteo.rotations.to_matrix(
        osteo.rotations.from_vector(rng.normal(0, 0.05, (GROUPS, 3)))
    )
    matrices[:, :3, 3] = rng.normal(0, 0.3, (GROUPS, 3))

    set_up = median_seconds(partial(_set_up, mesh, handles), 5)
    with_basis = median_seconds(partial(_set_up, mesh, groups), 3)
    deformer = osteo.BiharmonicDeformer(mesh, groups)
    positions = deformer.drag(matrices)[handles]
    update = median_seconds(partial(deformer.solve, positions), 21)
    drag = median_seconds(partial(deformer.drag, matrices), 201)

    their_set_up, their_update = _blender(mesh, skeleton, groups, matrices)
    yield row(f"`BiharmonicDeformer`: set-up, {size}", set_up, their_set_up)
    yield row(f"The same, with a basis for {GROUPS} groups", with_basis, their_set_up)
    yield row("`solve`", update, their_update)
    yield row(f"`drag`, all {GROUPS} groups moving", drag, their_update)

    their_set_up, their_update = _libigl(mesh, handles, positions)
    yield row("Set-up", set_up, their_set_up, "libigl")
    yield row("`solve`", update, their_update, "libigl")
    refined = median_seconds(partial(deformer.solve, positions, arap_iterations=ARAP_STEPS), 5)
    theirs = _libigl_arap(mesh, handles, positions, deformer.solve(positions))
    yield row("One ARAP iteration", (refined - update) / ARAP_STEPS, theirs, "libigl")
    yield from _growth(mesh)


def patches(mesh: osteo.Mesh) -> list[Indices]:
    """Returns groups of 1% of the vertices each, spread out by farthest-point sampling."""
    points, groups = mesh.vertices, []
    gaps = np.linalg.norm(points - points.mean(axis=0), axis=1)
    for _ in range(GROUPS):
        distances = np.linalg.norm(points - points[gaps.argmax()], axis=1)
        groups.append(np.argsort(distances)[: len(points) // 100].astype(np.int32))
        gaps = np.minimum(gaps, distances)
    return groups


def _set_up(mesh: osteo.Mesh, handles: Indices | list[Indices]) -> None:
    osteo.BiharmonicDeformer(osteo.Mesh(mesh.vertices, mesh.triangles), handles)


def _blender(
    mesh: osteo.Mesh, skeleton: osteo.Skeleton, groups: list[Indices], matrices: Doubles
) -> tuple[float, float]:
    """Returns the seconds that Laplacian Deform takes to bind, and that it takes for one update.

    Hooks move the modifier's anchors, as Blender's manual advises.
    """
    skin, _ = scene.build(mesh, skeleton)
    bpy.context.view_layer.objects.active = skin
    skin.vertex_groups.new(name="Anchors").add(np.concatenate(groups).tolist(), 1, "REPLACE")
    empties = [bpy.data.objects.new("Handle", None) for _ in groups]
    for empty, group in zip(empties, groups, strict=True):
        bpy.context.collection.objects.link(empty)
        hook = skin.modifiers.new("Hook", "HOOK")
        hook.object = empty
        hook.vertex_indices_set(group.tolist())
    modifier = skin.modifiers.new("Laplacian", "LAPLACIANDEFORM")
    modifier.vertex_group = "Anchors"
    bpy.context.view_layer.update()

    start = time.perf_counter()
    bpy.ops.object.laplaciandeform_bind(modifier=modifier.name)
    bpy.context.view_layer.update()
    set_up, updates = time.perf_counter() - start, []
    for share in np.linspace(0.2, 1, 7):
        for empty, matrix in zip(empties, matrices, strict=True):
            empty.matrix_world = (np.eye(4) * (1 - share) + matrix * share).T.tolist()
        result = skin.evaluated_get(bpy.context.evaluated_depsgraph_get())
        updates.append(result.modifiers[-1].execution_time)
    moves = read.column(result.data.vertices, "co", np.float32, 3) - mesh.vertices
    if not np.median(np.abs(moves)) > 0.01:
        raise SystemExit("Blender did not deform the mesh, so its time means nothing")
    return set_up, statistics.median(updates)


def _libigl(mesh: osteo.Mesh, handles: Indices, positions: Doubles) -> tuple[float, float]:
    points, faces = mesh.vertices, mesh.triangles.astype(np.int64)
    data = igl.min_quad_with_fixed_data()

    def set_up() -> None:
        laplacian, mass = igl.cotmatrix(points, faces), igl.massmatrix(points, faces)
        mass.data = 1 / mass.data
        matrix = (laplacian @ mass @ laplacian).tocsc()
        igl.min_quad_with_fixed_precompute(matrix, handles.astype(np.int64), pd=True, data=data)

    first = median_seconds(set_up, 1)
    moves, loads = positions - points[handles], np.zeros((len(points), 3))
    return first, median_seconds(lambda: igl.min_quad_with_fixed_solve(data, loads, moves), 7)


def _libigl_arap(mesh: osteo.Mesh, handles: Indices, positions: Doubles, start: Doubles) -> float:
    data = igl.ARAPData()
    data.max_iter = ARAP_STEPS
    igl.arap_precomputation(mesh.vertices, mesh.triangles.astype(np.int64), 3, handles, data)
    return median_seconds(lambda: igl.arap_solve(positions, data, start), 3) / ARAP_STEPS


def _growth(small: osteo.Mesh) -> Iterator[str]:
    """Yields the set-up's cost at two sizes, as the median of three new processes."""
    times = []
    for mesh in (small, scene.demo_body(1_000_000)[0]):
        arrays = mesh.vertices, mesh.triangles, np.concatenate(patches(mesh))
        runs = [in_new_process(footprint.of_deformer, *arrays) for _ in range(3)]
        seconds, megabytes = map(statistics.median, zip(*runs, strict=True))
        times.append(seconds)
        job = f"Set-up and its peak of memory, {len(mesh.vertices):,} vertices"
        yield f"| {job} | {seconds:.3g} s, {megabytes:,.0f} MB | | |"
    yield f"| Set-up at ten times the vertices | {times[1] / times[0]:.3g} times the time | | |"
