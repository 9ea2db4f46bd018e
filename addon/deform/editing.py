"""Operators that set a deformation up: handles, anchors, the region, and binding again."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from bpy.props import BoolProperty, StringProperty
from bpy.types import Context, Object, Operator

import osteo
from osteo._host.arrays import Bools
from osteo._host.handles import fit_frame

from ..common import findings, read, write
from ..common.object_refs import ObjectRef
from ..common.operators import LongOperator, OsteoOperator, Task, option_description
from . import live, members, stored
from .problem import Problem


def needs_handles(context: Context) -> str | None:
    return None if stored.is_under_way(context.scene.osteo_deform) else "Add a handle first"


def _needs_mesh(context: Context) -> str | None:
    obj = context.active_object
    if obj and obj.type == "MESH" and context.mode in ("OBJECT", "EDIT_MESH"):
        return None
    return "Select some vertices of a mesh in Edit Mode"


def _selection(skins: Sequence[Object], sources: Sequence[Object]) -> list[Bools]:
    chosen = [read.column(s.data.vertices, "select", bool) & (s in sources) for s in skins]
    if not any(mask.any() for mask in chosen):
        raise osteo.InputError("no vertex is selected")
    return chosen


def _sources(context: Context) -> list[Object]:
    """Returns the meshes whose selection counts. An unseen selection is often the whole mesh."""
    return list(context.objects_in_mode) if context.mode == "EDIT_MESH" else [context.active_object]


def _show(operator: Operator, context: Context) -> None:
    state = context.scene.osteo_deform
    live.show(state)
    problem = Problem.of(state)
    if any(group.any() for group in problem.groups):
        report = live.deformer_for(problem).report
        findings.publish(
            operator, context, findings.entries_of(report, problem.skins[0], problem.skins)
        )


class OSTEO_OT_add_handle(OsteoOperator):
    """Make an empty that moves the selected vertices, and the surface around them smoothly.
    Other selected meshes, such as eyes and clothes, ride along"""

    bl_idname = "osteo.add_handle"
    bl_label = "Add Handle"

    name: StringProperty(name="Name", description="Of the empty", options={"SKIP_SAVE"})
    anchor: BoolProperty(
        name="Anchor",
        description="Hold the selected vertices where they are",
        options={"SKIP_SAVE"},
    )

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        return option_description(properties, "anchor")

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return _needs_mesh(context)

    def run(self, context: Context) -> None:
        state, sources = context.scene.osteo_deform, _sources(context)
        skins = members.wanted_meshes(context)
        with write.outside_edit_mode(context), write.Changes() as changes:
            chosen = _selection(skins, sources)
            members.add_meshes(changes, state, skins)
            live.show(state)
            used = {name for skin in skins for name in skin.data.attributes.keys()}  # noqa: SIM118
            used |= {handle.attribute for handle in state.handles}
            name = next(n for i in range(len(used) + 1) if (n := f".osteo_handle_{i}") not in used)
            for skin, mask in zip(skins, chosen, strict=True):
                # A vertex belongs only to the newest handle that was given it.
                for other in state.handles:
                    if ((held := read.flags(skin, other.attribute)) & mask).any():
                        changes.attribute(skin, other.attribute, held & ~mask)
                changes.attribute(skin, name, mask)
            self._add(changes, context, name, np.concatenate(chosen))
            _show(self, context)

    def _add(self, changes: write.Changes, context: Context, attribute: str, chosen: Bools) -> None:
        """Adds the handle's empty where its vertices are now, after other handles' moves."""
        state = context.scene.osteo_deform
        problem = Problem.of(state)
        points = members.shown_points(state)[chosen]
        name = self.name or ("Anchor" if self.anchor else "Handle")
        empty = members.add_empty(changes, context, name, points)
        empty.matrix_basis = fit_frame(problem.rest[chosen], points).T.tolist()
        empty.empty_display_type = "CUBE" if self.anchor else "SPHERE"
        empty.lock_location = empty.lock_rotation = empty.lock_scale = [self.anchor] * 3
        handle = state.handles.add()
        changes.on_failure(state.handles.remove, len(state.handles) - 1)
        handle.empty, handle.attribute, handle.is_anchor = empty, attribute, self.anchor
        handle.rest = problem.rest[chosen].mean(axis=0)


class OSTEO_OT_set_handle_region(OsteoOperator):
    """Let the handles move only the selected vertices. The rest stay fixed, and cost no time"""

    bl_idname = "osteo.set_handle_region"
    bl_label = "Set Region"

    clear: BoolProperty(
        name="Clear", description="Let the handles move everything again", options={"SKIP_SAVE"}
    )

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        return option_description(properties, "clear")

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return None if context.scene.osteo_deform.has_region else _needs_mesh(context)

    def run(self, context: Context) -> None:
        state, sources = context.scene.osteo_deform, _sources(context)
        skins = members.wanted_meshes(context)
        with write.outside_edit_mode(context), write.Changes() as changes:
            if not self.clear:
                for skin, mask in zip(skins, _selection(skins, sources), strict=True):
                    changes.attribute(skin, stored.REGION, mask)
                members.add_meshes(changes, state, skins)
            changes.set(state, "has_region", not self.clear)
            if state.meshes:
                _show(self, context)


class OSTEO_OT_rebind_handles(LongOperator):
    """Bind the handles again after an edit, and take in the selected meshes too"""

    bl_idname = "osteo.rebind_handles"
    bl_label = "Rebind Handles"

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return needs_handles(context)

    def prepare(self, context: Context) -> Task[osteo.BiharmonicDeformer]:
        state = context.scene.osteo_deform
        if not stored.is_there(state.meshes[0].skin):
            raise osteo.OsteoError("the handles' own mesh has been deleted; remove them")
        with write.outside_edit_mode(context):
            problem = Problem.of(state, members.wanted_meshes(context))
            if not any(group.any() for group in problem.groups):
                raise osteo.InputError("no handle has a vertex left; remove them, and start anew")
            skins = list(map(ObjectRef.of, problem.skins))
            return Task(problem.deformer_work(), partial(self._apply, skins, problem.fingerprint()))

    def _apply(
        self,
        refs: list[ObjectRef],
        fingerprint: object,
        context: Context,
        deformer: osteo.BiharmonicDeformer,
    ) -> None:
        state = context.scene.osteo_deform
        with write.outside_edit_mode(context):
            skins = [ref.get() for ref in refs]
            for index in reversed(range(len(state.meshes))):
                if state.meshes[index].skin not in skins:
                    state.meshes.remove(index)
                elif stored.preview(state.meshes[index]) is None:
                    members.add_preview(state.meshes[index])
            before = [(entry.topology, entry.shape) for entry in state.meshes]
            for entry in state.meshes:
                stored.note_as_bound(entry)
            pairs = zip(before, state.meshes, strict=True)
            if any(faces == e.topology and shape != e.shape for (faces, shape), e in pairs):
                members.recentre(context)
            with write.Changes() as changes:
                members.add_meshes(changes, state, skins)
                live.remember(fingerprint, deformer)
                _show(self, context)
