"""Full-body IK from six points of a performer, judged by where their elbows and knees were."""

import os
from collections.abc import Iterator
from pathlib import Path

import bpy
import numpy as np
from mathutils import Matrix

import osteo
from bench import scene
from bench.performers import GOALS, LIMBS, Performance
from osteo._host.arrays import Doubles
from osteo._host.posing import ancestors

HEAD = "| Motion | Solver | Elbows | Knees | Bent backwards |"


def rows() -> Iterator[str]:
    folder = os.environ.get("OSTEO_CORPUS")
    totals: dict[str, list[Doubles]] = {}
    for path in sorted(Path(folder, "bvh").glob("*.bvh")) if folder else ():
        own = Performance.load(path)
        results = {
            "Osteo": own.skeleton.skinning_matrices(own.solve().pose),
            "Osteo, oriented": own.skeleton.skinning_matrices(own.solve(oriented=True).pose),
            "Blender": _by_blender(own),
        }
        for solver, skinning in results.items():
            errors = own.errors(skinning)
            means = errors[:, :2].mean(), errors[:, 2:].mean(), own.backwards(skinning).mean()
            totals.setdefault(solver, []).append(np.array(means))
            yield _row(path.stem, solver, totals[solver][-1])
    yield from (_row("Mean", solver, np.mean(own, axis=0)) for solver, own in totals.items())


def _row(motion: str, solver: str, figures: Doubles) -> str:
    return f"| {motion} | {solver} | " + " | ".join(f"{value:.1%}" for value in figures) + " |"


def _by_blender(own: Performance) -> Doubles:
    """Returns the skinning matrices by IK constraints, with the hips turned as the performer's."""
    skeleton, parts, tails = own.skeleton, own.parts, own.skeleton.tails.copy()
    for limb in LIMBS:
        tails[[parts[part] for part in limb[:2]]] = skeleton.heads[[parts[p] for p in limb[1:]]]
    tails[np.linalg.norm(tails - skeleton.heads, axis=1) < 1e-3] += 0.01
    aimed = osteo.Skeleton(skeleton.heads, skeleton.parents, names=skeleton.names, tails=tails)
    _, armature = scene.build(osteo.Mesh([], []), aimed)
    bones, targets = [armature.pose.bones[name] for name in skeleton.names], {}
    root = next(j for j in ancestors(skeleton, parts["head"]) if skeleton.below(j)[parts["hips"]])
    tops = {"head": root} | {limb[2]: skeleton.parents[parts[limb[0]]] for limb in LIMBS}
    for part in GOALS[1:]:
        targets[parts[part]] = target = bpy.data.objects.new("Target", None)
        bpy.context.collection.objects.link(target)
        constraint = bones[parts[part]].constraints.new("IK")
        constraint.target, constraint.use_stretch, constraint.use_tail = target, False, False
        constraint.chain_count = ancestors(skeleton, parts[part]).index(tops[part])
    rest, frames = np.array([bone.bone.matrix_local for bone in bones]), []
    for skinning, heads in zip(own.skinning, own.heads(), strict=True):
        bones[root].matrix = Matrix(skinning[parts["hips"]] @ rest[root])
        for joint, target in targets.items():
            target.location = heads[joint]
        bpy.context.view_layer.update()
        frames.append(np.array([bone.matrix for bone in bones]) @ np.linalg.inv(rest))
    return np.array(frames)
