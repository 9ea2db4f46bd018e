"""Binds meshes to an armature, for Auto Weights and Auto Rig."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from bpy.types import Context, Object, Operator
from mathutils import Matrix

import osteo
from osteo._host.arrays import Bools
from osteo._host.jobs import auto_weights_work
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


def _bones_of_fixed(skins: list[Object], skeleton: osteo.Skeleton) -> Bools:
    """Returns, by joint, whether it has weight on a vertex that is marked as fixed."""
    used = np.zeros(len(skeleton), bool)
    for skin in skins:
        if (fixed := stored_marks.fixed(skin)).any():
            joints, values = read.weights(skin, skeleton.names)
            used[joints[fixed][values[fixed] > 0]] = True
    return used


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
        work = auto_weights_work(
            meshes,
            skeleton,
            self.max_influences or None,
            marks=marks,
            refine=options.refine,
            include_controls=options.include_controls,
            wanted=_bones_of_fixed(skins, skeleton) | (bones & self.only_selected_bones),
            curves=read.bendy_bones(context, rig) if skeleton is as_drawn else None,
            existing=existing if is_partial else None,
        )
        children = {
            ObjectRef.of(s): read.parent_frame(s, rig) for s in found.skins if found.parenting
        }
        plan = _Plan(ObjectRef.of(rig), skeleton, targets, children, options, about_tails)
        return Task(work, partial(self._apply, plan))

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
            joints, values = read.weights(skin, skeleton.names)
            chosen &= ~(fixed & (values * skeleton.deform[joints]).any(axis=1))
        free = bones & ~locked
        if not chosen.any():  # This mesh is solved only to hold the seams of the other meshes.
            free = skeleton.deform
        if not free.any():
            raise osteo.InputError(f'every group to be weighted is locked on "{skin.name}"')

        joints, values = np.zeros((count, 0), np.int32), np.zeros((count, 0), np.float32)
        # Reading weights is slow, so it is done only if some are kept.
        if (free != skeleton.deform).any() or not chosen.all():
            joints, values = read.weights(skin, skeleton.names)
            values *= skeleton.deform[joints]
        return existing_weights(
            joints, values, chosen=chosen, free=free, locked=locked, make_room=self.make_room
        )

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
