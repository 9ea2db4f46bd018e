"""Inverse kinematics from the rest pose to random reachable goals, on one thread."""

import time
from collections.abc import Iterator
from functools import partial

import bpy
import numpy as np
from bpy.types import Object

import osteo
from bench import scene
from bench.ik_rigs import RIGS, Rig
from bench.timing import median_seconds, row
from osteo._host.arrays import Doubles

GOALS = 200
# A goal counts as reached within this fraction of the effector's distance from the origin at rest.
# Blender's solver stops before it meets a much tighter bound.
NEAR = 1e-3


def rows() -> Iterator[str]:
    osteo.set_thread_count(1)
    for name, rig in RIGS.items():
        goals = rig.goals(rig.random_angles(GOALS))[0]
        blender = _Peer(rig, goals)
        solvers = {
            method: osteo.ik.Solver(rig.skeleton, rig.effectors, limits=rig.limits, method=method)
            for method in ("jacobian", "ccd")
        }
        # The solvers take turns, so that a slow period of the machine affects all alike.
        times = [
            [
                blender.seconds(),
                *(median_seconds(partial(s.solve, goals), 3) for s in solvers.values()),
            ]
            for _ in range(5)
        ]
        theirs, *ours = np.median(times, axis=0) / GOALS
        peer = f"Blender, {_rate(rig, blender.run(1)[1], goals)}"
        for (method, solver), seconds in zip(solvers.items(), ours, strict=True):
            rate = _rate(rig, rig.tips(solver.solve(goals).pose)[0], goals)
            yield row(f"IK, {method}: {name}, {rate}", seconds, theirs, peer)
    osteo.set_thread_count(None)


def _rate(rig: Rig, tips: Doubles, goals: Doubles) -> str:
    near = NEAR * np.linalg.norm(rig.skeleton.tails[rig.effectors], axis=1)
    return f"{(np.linalg.norm(tips - goals, axis=2) < near).all(axis=1).mean():.1%} solved"


class _Peer:
    def __init__(self, rig: Rig, goals: Doubles) -> None:
        armature, self._targets = _build(rig)
        self._bones = [armature.pose.bones[rig.skeleton.names[joint]] for joint in rig.effectors]
        self._goals = goals

    def seconds(self) -> float:
        """Returns the seconds that the IK constraints add to the updates of the scene."""
        return self.run(1)[0] - self.run(0)[0]

    def run(self, influence: float) -> tuple[float, Doubles]:
        """Returns the seconds spent in updates for all goals, and where the tips ended for each."""
        for bone in self._bones:
            bone.constraints[0].influence = influence
        seconds, tips = 0.0, []
        for points in self._goals:
            for target, point in zip(self._targets, points, strict=True):
                target.location = point
            start = time.perf_counter()
            bpy.context.view_layer.update()
            seconds += time.perf_counter() - start
            tips.append([bone.tail[:] for bone in self._bones])
        return seconds, np.array(tips)


def _build(rig: Rig) -> tuple[Object, list[Object]]:
    _, armature = scene.build(osteo.Mesh([], []), rig.skeleton)
    for name, ranges in zip(rig.skeleton.names, rig.ranges, strict=True):
        bone = armature.pose.bones[name]
        for axis, (low, high) in zip("xyz", ranges, strict=True):
            settings = {"lock_ik": low == high, "use_ik_limit": True, "ik_min": low, "ik_max": high}
            for setting, value in settings.items():
                setattr(bone, f"{setting}_{axis}", value)
    targets = []
    for joint in rig.effectors:
        targets.append(bpy.data.objects.new("Target", None))
        bpy.context.collection.objects.link(targets[-1])
        constraint = armature.pose.bones[rig.skeleton.names[joint]].constraints.new("IK")
        constraint.target, constraint.use_stretch = targets[-1], False
    return armature, targets
