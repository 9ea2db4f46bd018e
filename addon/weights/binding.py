"""Binds meshes to an armature, for Auto Weights, Live Weights and Auto Rig."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from bpy.types import Context, Object, Operator
from mathutils import Matrix

import osteo
from osteo._host.arrays import Bools, Doubles, Floats, Indices
from osteo._host.jobs import Subject, Work, auto_weights_work
from osteo._host.mirrors import reproduces_image, swap_sides
from osteo._host.partial_binds import (
    Existing,
    existing_weights,
    overweight_vertices,
    settle_tails,
    written_joints,
)
from osteo._host.reports import counted

from ..common import findings, read, write
from ..common.object_refs import ObjectRef
from ..common.operators import Task
from . import mirror, report, selection, stored_marks, stored_options


@dataclass(frozen=True)
class _Target:
    """A mesh to write to. `index` is its place among the solved meshes; its images follow."""

    skin: ObjectRef
    index: int
    existing: Existing
    unlink: bool
    images_swapped: list[bool]


@dataclass(frozen=True)
class _Plan:
    rig: ObjectRef
    skeleton: osteo.Skeleton
    targets: list[_Target]
    children: dict[ObjectRef, Matrix]  # The meshes to parent, each with its `read.parent_frame`.
    options: stored_options.Options
    about_tails: osteo.Finding | None


@dataclass(frozen=True)
class Problem:
    """What a bind reads of the meshes. It holds wherever the same bones are moved to."""

    meshes: list[osteo.Mesh]
    targets: list[_Target]
    marks: osteo.Marks | None
    wanted: Bools
    existing: list[Existing] | None

    def work(
        self,
        skeleton: osteo.Skeleton,
        max_influences: int,
        options: stored_options.Options,
        curves: Mapping[int, Doubles] | None,
        subject: Subject | None = None,
    ) -> Work[list[osteo.Weights]]:
        return auto_weights_work(
            self.meshes,
            skeleton,
            max_influences or None,
            marks=self.marks,
            refine=options.refine,
            include_controls=options.include_controls,
            wanted=self.wanted,
            curves=curves,
            existing=self.existing,
            subject=subject,
        )


@dataclass(frozen=True)
class Scope:
    """Which of the weights a bind replaces. By default it is all that are not locked or fixed."""

    only_selected_bones: bool = False
    only_selected_vertices: bool = False
    make_room: bool = False
    read_weights: Callable[[Object, Sequence[str]], tuple[Indices, Floats]] = read.weights

    def problem(
        self, context: Context, found: selection.Selection, skeleton: osteo.Skeleton
    ) -> Problem:
        rig = found.rig
        bones = self._chosen_bones(rig, skeleton)
        skins, to_unlink = selection.sort_duplicates(context, found)
        meshes: list[osteo.Mesh] = []
        targets, existing, marked = [], [], []
        other_side = mirror.other_side(skeleton.names)
        for skin in skins:
            own = self._existing(skin, skeleton, bones)
            halves, unlink = mirror.halves(skin, rig), skin in to_unlink
            if own.chosen.any():
                if unlink and context.mode == "EDIT_MESH":
                    raise osteo.InputError(
                        f'"{skin.name}" shares its mesh with an object that needs other weights; '
                        "leave Edit Mode, so that it can get its own"
                    )
                swaps = [half.swapped for half in halves[1:]]
                targets.append(_Target(ObjectRef.of(skin), len(meshes), own, unlink, swaps))
            for half in halves:
                if stored_marks.sets(skin):
                    marked.append((skin, sum(len(mesh.vertices) for mesh in meshes), half.swapped))
                meshes.append(half.mesh)
                existing.append(swap_sides(own, other_side) if half.swapped else own)
        if not targets:
            raise osteo.InputError(
                "no vertex is selected"
                if self.only_selected_vertices
                else "there is no vertex to weight"
            )

        is_partial = any(
            part.roles[skeleton.deform].any() or not part.chosen.all() for part in existing
        )
        marks = osteo.Marks(meshes, skeleton) if marked else None
        for skin, start, swapped in marked:
            assert marks is not None
            stored_marks.load(marks, skin, rig, start, other_side if swapped else None)
        wanted = self._bones_of_fixed(skins, skeleton) | (bones & self.only_selected_bones)
        return Problem(meshes, targets, marks, wanted, existing if is_partial else None)

    def _bones_of_fixed(self, skins: list[Object], skeleton: osteo.Skeleton) -> Bools:
        """Returns, by joint, whether it has weight on a vertex that is marked as fixed."""
        used = np.zeros(len(skeleton), bool)
        for skin in skins:
            if (fixed := stored_marks.fixed(skin)).any():
                joints, values = self.read_weights(skin, skeleton.names)
                used[joints[fixed][values[fixed] > 0]] = True
        return used

    def _chosen_bones(self, rig: Object, skeleton: osteo.Skeleton) -> Bools:
        if not self.only_selected_bones:
            return skeleton.deform
        chosen = skeleton.deform & read.selected_bones(rig)
        if not chosen.any():
            raise osteo.InputError("no deforming bone is selected; select some in Pose Mode")
        return chosen

    def _existing(self, skin: Object, skeleton: osteo.Skeleton, bones: Bools) -> Existing:
        count, groups = len(skin.data.vertices), skin.vertex_groups
        locked = np.array([name in groups and groups[name].lock_weight for name in skeleton.names])
        chosen = np.ones(count, bool)
        if self.only_selected_vertices:
            chosen = read.column(skin.data.vertices, "select", bool)
        if (fixed := stored_marks.fixed(skin)).any():
            # A fixed vertex is left out, unless it has lost its weights and needs new ones.
            joints, values = self.read_weights(skin, skeleton.names)
            chosen &= ~(fixed & (values * skeleton.deform[joints]).any(axis=1))
        free = bones & ~locked
        if not chosen.any():  # This mesh is solved only to hold the seams of the other meshes.
            free = skeleton.deform
        if not free.any():
            raise osteo.InputError(f'every group to be weighted is locked on "{skin.name}"')

        joints, values = np.zeros((count, 0), np.int32), np.zeros((count, 0), np.float32)
        # Reading weights is slow, so it is done only if some are kept.
        if (free != skeleton.deform).any() or not chosen.all():
            joints, values = self.read_weights(skin, skeleton.names)
            values *= skeleton.deform[joints]
        return existing_weights(
            joints, values, chosen=chosen, free=free, locked=locked, make_room=self.make_room
        )


@dataclass(frozen=True)
class Binding:
    """The options of one bind. `operator` gets its reports, after `earlier_findings`."""

    operator: Operator
    max_influences: int
    options: stored_options.Options
    only_selected_bones: bool = False
    only_selected_vertices: bool = False
    make_room: bool = False
    earlier_findings: Sequence[findings.Entry] = ()

    def task(self, context: Context, found: selection.Selection) -> Task[list[osteo.Weights]]:
        """Reads the scene and returns the task, without changing anything."""
        selection.check(found)
        for skin in found.skins:
            skin.update_from_editmode()
        context.view_layer.update()

        rig, as_drawn, options = found.rig, read.skeleton(found.rig), self.options
        skeleton, about_tails = settle_tails(as_drawn, options.ignore_tails)
        scope = Scope(self.only_selected_bones, self.only_selected_vertices, self.make_room)
        problem = scope.problem(context, found, skeleton)
        curves = read.bendy_bones(context, rig) if skeleton is as_drawn else None
        work = problem.work(skeleton, self.max_influences, options, curves)
        children = {
            ObjectRef.of(s): read.parent_frame(s, rig) for s in found.skins if found.parenting
        }
        plan = _Plan(ObjectRef.of(rig), skeleton, problem.targets, children, options, about_tails)
        return Task(work, partial(self._apply, plan))

    def _apply(self, plan: _Plan, context: Context, solved: list[osteo.Weights]) -> None:
        names = plan.skeleton.names
        with write.outside_edit_mode(context), write.Changes() as changes:
            rig = plan.rig.get()
            for target in plan.targets:
                skin, existing = target.skin.get(), target.existing
                if target.unlink:
                    changes.make_single_user(skin)
                groups = {joint: names[joint] for joint in written_joints(existing)}
                changes.weights(skin, groups, solved[target.index], existing.chosen)
                changes.add_groups(skin, [names[j] for j in np.flatnonzero(plan.skeleton.deform)])
                stored_options.save(changes, skin, plan.options)
            for child, frame in plan.children.items():
                changes.parent(child.get(), rig, frame)

        if plan.about_tails and plan.options.ignore_tails is None:
            # The redo panel then shows that tails were ignored, and lets the user undo that.
            self.operator.ignore_tails = True
        count = sum(int(target.existing.chosen.sum()) for target in plan.targets)
        self.operator.report(
            {"INFO"}, f'Weighted {counted(count, "vertex", "vertices")} to "{rig.name}"'
        )
        weights = {target.skin.get(): solved[target.index] for target in plan.targets}
        entries = report.entries(rig, plan.skeleton, weights, plan.about_tails)
        other_side = mirror.other_side(names)
        for target in plan.targets:
            own, *images = solved[target.index :][: 1 + len(target.images_swapped)]
            mirrors = all(
                reproduces_image(own, image, other_side if swapped else None)
                for image, swapped in zip(images, target.images_swapped, strict=True)
            )
            skin = target.skin.get()
            about = report.about_object(skin, rig, target.unlink, mirrors)
            for finding in (*about, *stored_marks.orphans(skin, rig)):
                entries.append(findings.Entry(finding, plan.rig, {target.skin: finding}))
            overweight = overweight_vertices(target.existing, own)
            entries += report.uneven_sums(plan.rig, target.skin, overweight)
        findings.publish(self.operator, context, [*self.earlier_findings, *entries])
