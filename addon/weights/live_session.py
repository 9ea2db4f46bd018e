"""The state of Live Weights during one stay in an armature's Edit Mode."""

from dataclasses import dataclass

import numpy as np
from bpy.types import Context, Object

import osteo
from osteo._host.jobs import Job, Subject, subject_work
from osteo._host.partial_binds import settle_tails, written_joints

from ..common import edit_bones, read, write
from ..common.object_refs import ObjectRef
from . import mirror, selection, stored_options
from .binding import Problem, Scope
from .tracked_groups import TrackedGroups


@dataclass(frozen=True)
class Solution:
    """The weights of each of the problem's meshes, and the state of the scene that they are for."""

    problem: Problem
    skeleton: osteo.Skeleton
    weights: list[osteo.Weights]
    inputs: object


class Session:
    """Solves whenever the bones differ from those last solved for, with one job at a time.

    It holds no Blender data, so it outlives an undo.
    """

    def __init__(self, rig: Object) -> None:
        self.rig = ObjectRef.of(rig)
        self.is_following = False
        self.solution: Solution | None = None
        self.has_changed = False  # Whether a write has changed a mesh since this was last cleared.
        self._skins: list[ObjectRef] = []
        self._max_influences = 0
        self._tracked: dict[int, tuple[ObjectRef, TrackedGroups]] = {}  # By the mesh's ID.
        self._written: Solution | None = None
        self._problem: Problem | None = None
        self._problem_inputs: object = None
        self._subject: Subject | None = None
        self._preparing: Job[Subject] | None = None
        self._solving: tuple[Job[list[osteo.Weights]], osteo.Skeleton, object] | None = None

    def follow(self, context: Context, skins: list[Object], max_influences: int) -> None:
        """Starts to follow, or raises `OsteoError` if these meshes cannot be weighted."""
        self._skins, self._max_influences = list(map(ObjectRef.of, skins)), max_influences
        self.forget()
        self.advance(context, may_write=False)
        for skin in skins:  # Reading the groups here keeps it out of the first drag.
            self._track(skin)
        self.is_following = True

    def stop(self) -> None:
        self.forget()
        self.is_following, self.solution, self._written = False, None, None

    def forget(self) -> None:
        """Ends the job, and has the meshes read and solved anew."""
        self._problem = self._subject = self._preparing = self._solving = None

    def advance(self, context: Context, *, may_write: bool, wait: bool = False) -> bool:
        """Takes the next step, and returns whether the vertex groups are up to date.

        With `wait` it waits for the running job, and otherwise it never does.
        """
        rig = self._rig()
        if self._preparing:
            if not (wait or self._preparing.done):
                return False
            self._subject, self._preparing = self._preparing.result(), None
        if self._solving:
            job, skeleton, inputs = self._solving
            if not (wait or job.done):
                return False
            assert self._problem is not None
            self.solution = Solution(self._problem, skeleton, job.result(), inputs)
            self._solving = None

        solution, inputs = self.solution, self._inputs(rig)
        if not solution or solution.problem is not self._problem or solution.inputs != inputs:
            self._start(context, rig, inputs)
        elif may_write and solution is not self._written:
            self._write(solution)
        return solution is self._written and not (self._preparing or self._solving)

    def finish(self, context: Context) -> None:
        """Writes the weights of the bones as they stand, waiting for them, and stops."""
        self.forget()
        while not self.advance(context, may_write=True, wait=True):
            pass
        self.stop()

    def take_back(self) -> None:
        """Restores the original weights after an undo has left Edit Mode.

        Blender keeps a mesh as it is unless one of the undone steps recorded a change to it, and
        the steps of an armature's Edit Mode record only bones.
        """
        with write.Changes() as changes:
            for ref, tracked in self._tracked.values():
                if (skin := ref.find()) and not skin.data.is_editmode and tracked.is_current(skin):
                    tracked.restore(changes, skin)
                    tracked.drop_unused(skin, set())

    def check_tracking(self) -> None:
        """Forgets the copies of those meshes that an undo or a redo has replaced."""
        for uid, (ref, tracked) in list(self._tracked.items()):
            if not ((skin := ref.find()) and tracked.is_current(skin)):
                del self._tracked[uid]
                self.forget()

    def _rig(self) -> Object:
        if (rig := self.rig.find()) is None:
            raise osteo.OsteoError(f'"{self.rig.name}" has been deleted')
        return rig

    def _track(self, skin: Object) -> TrackedGroups:
        uid = skin.data.session_uid
        if uid not in self._tracked or not self._tracked[uid][1].fits(skin):
            self._tracked[uid] = ObjectRef.of(skin), TrackedGroups(skin)
        return self._tracked[uid][1]

    def _inputs(self, rig: Object) -> tuple[object, object]:
        """Returns values that change when the meshes must be read again, and when a bone does."""
        meshes = [
            (
                skin.data.session_uid,
                np.array(skin.matrix_world).tobytes(),
                [group.name for group in skin.vertex_groups if group.lock_weight],
                len(mirror.modifiers(skin)),
            )
            for skin in map(ObjectRef.get, self._skins)
        ]
        bones = edit_bones.fingerprint(rig) if rig.data.is_editmode else None
        return (meshes, rig.data.is_editmode), (bones, np.array(rig.matrix_world).tobytes())

    def _start(self, context: Context, rig: Object, inputs: tuple[object, object]) -> None:
        skins, is_edited = [ref.get() for ref in self._skins], rig.data.is_editmode
        options = stored_options.load(skins[0])
        as_drawn = edit_bones.skeleton(rig) if is_edited else read.skeleton(rig)
        skeleton, _ = settle_tails(as_drawn, options.ignore_tails)
        problem_inputs = inputs[0], skeleton.names, skeleton.deform.tobytes()
        if self._problem is None or problem_inputs != self._problem_inputs:
            scope = Scope(read_weights=lambda s, names: self._track(s).base_weights(s, names))
            self._problem = _read_problem(context, rig, skins, skeleton, scope)
            self._problem_inputs = problem_inputs
            self._preparing = subject_work(self._problem.meshes, skeleton).start()
            return
        curves = None
        if skeleton is as_drawn:
            curves = edit_bones.bendy_bones(rig) if is_edited else read.bendy_bones(context, rig)
        work = self._problem.work(skeleton, self._max_influences, options, curves, self._subject)
        self._solving = work.start(), skeleton, inputs

    def _write(self, solution: Solution) -> None:
        names, changed = solution.skeleton.names, False
        deforming = [names[joint] for joint in np.flatnonzero(solution.skeleton.deform)]
        with write.Changes() as changes:
            for target in solution.problem.targets:
                skin, existing = target.skin.get(), target.existing
                if skin.data.is_editmode:
                    raise osteo.OsteoError(f'"{skin.name}" is in Edit Mode')
                tracked = self._track(skin)
                changes.add_groups(skin, deforming)
                groups = {joint: names[joint] for joint in written_joints(existing)}
                weights = solution.weights[target.index]
                changed |= tracked.update(changes, skin, groups, weights, existing.chosen)
        for skin in (target.skin.get() for target in solution.problem.targets):
            changed |= self._track(skin).drop_unused(skin, set(deforming))
        self._written = solution
        self.has_changed |= changed


def _read_problem(
    context: Context, rig: Object, skins: list[Object], skeleton: osteo.Skeleton, scope: Scope
) -> Problem:
    if not skeleton.deform.any():
        raise osteo.InputError(f'"{rig.name}" has no deforming bone; turn on Deform for some')
    for skin in skins:
        read.check_local(skin)
    problem = scope.problem(context, selection.Selection(rig, skins, parenting=False), skeleton)
    for target in problem.targets:
        if target.unlink:
            raise osteo.InputError(
                f'"{target.skin.name}" shares its mesh with an object that needs other weights; '
                "run Auto Weights once, so that it gets its own"
            )
    return problem
