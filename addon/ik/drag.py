"""The Drag Pose operator."""

from contextlib import closing
from functools import partial
from math import degrees

from bpy.props import BoolProperty, FloatVectorProperty, IntProperty
from bpy.types import Context, Event
from mathutils import Euler, Vector

from ..common.operators import OsteoOperator, sentence
from .drag_mouse import Mouse
from .dragging import Dragging
from .posing import USE_LIMITS, following_paused, posing_needs

_CHAIN_KEYS = {"WHEELDOWNMOUSE": 1, "PAGE_UP": 1, "WHEELUPMOUSE": -1, "PAGE_DOWN": -1}
_TOGGLE_KEYS = {"F": "free_root", "M": "mirror", "B": "balance", "H": "keep_rotation"}
_CONFIRM, _CANCEL = ("LEFTMOUSE", "RET", "NUMPAD_ENTER", "SPACE"), ("RIGHTMOUSE", "ESC")


class OSTEO_OT_drag_pose(OsteoOperator):
    """Move or turn the active bone, and the body follows. Pinned bones stay where they are"""

    bl_idname = "osteo.drag_pose"
    bl_label = "Drag Pose"
    bl_options = {"REGISTER", "UNDO", "GRAB_CURSOR", "BLOCKING"}

    offset: FloatVectorProperty(
        name="Move",
        description="How far the tail moves, along the world's axes",
        subtype="TRANSLATION",
        options={"SKIP_SAVE"},
    )
    rotation: FloatVectorProperty(
        name="Turn",
        description="How far the bone then turns about its head, about the world's axes",
        subtype="EULER",
        options={"SKIP_SAVE"},
    )
    chain_length: IntProperty(
        name="Chain Length", description="How many bones follow, or 0 for the whole body", min=0
    )
    free_root: BoolProperty(
        name="Free Root",
        description="Let the top of the chain be pulled along, as a body with pins always is",
    )
    mirror: BoolProperty(
        name="X Mirror", description="Make the mirrored move on the other side too"
    )
    balance: BoolProperty(
        name="Balance", description="Keep the weight over the pinned feet", default=True
    )
    keep_rotation: BoolProperty(
        name="Hold Rotation", description="Keep the bone pointing the same way while it moves"
    )
    use_limits: USE_LIMITS

    @classmethod
    def needs(cls, context: Context) -> str | None:
        return posing_needs(context)

    def run(self, context: Context) -> None:
        with following_paused, closing(Dragging(context)) as self._dragging:
            self._set_up()
            self._finish(context)

    def invoke(self, context: Context, event: Event) -> set[str]:
        if context.area is None or context.area.type != "VIEW_3D":
            return self.execute(context)
        if self._attempt(partial(self._begin, context, event)) == {"CANCELLED"}:
            return {"CANCELLED"}
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> set[str]:
        pressed, outcome = event.type if event.value == "PRESS" else "", {"CANCELLED"}
        try:
            if pressed in _CONFIRM:
                outcome = self._attempt(partial(self._finish, context))
            elif pressed not in _CANCEL:
                responded = self._attempt(partial(self._respond, context, event, pressed))
                outcome = {"RUNNING_MODAL"} if responded == {"FINISHED"} else responded
        finally:
            if outcome == {"CANCELLED"}:
                self.cancel(context)
            elif outcome == {"FINISHED"}:
                self._end(context)
        return outcome

    def cancel(self, context: Context) -> None:
        self._dragging.restore()
        self._end(context)

    def _begin(self, context: Context, event: Event) -> None:
        self._dragging = Dragging(context)
        try:
            self._set_up()
        except BaseException:
            self._dragging.close()
            raise
        self._grab(event, is_turning=False)
        self._show(context)

    def _set_up(self) -> None:
        names = ("chain_length", *_TOGGLE_KEYS.values())
        options = {name: getattr(self, name) for name in names}
        self._dragging.set_up(options | {"natural_limits": self.use_limits})

    def _apply(self) -> None:
        self._dragging.apply(Vector(self.offset), Euler(self.rotation).to_quaternion())

    def _finish(self, context: Context) -> None:
        self._apply()
        for warning in self._dragging.finish(context):
            self.report({"WARNING"}, sentence(warning))

    def _grab(self, event: Event, *, is_turning: bool) -> None:
        """Lets the mouse move or turn the bone further, from where both are now."""
        self._is_turning, self._mouse = is_turning, Mouse(event, *self._dragging.bone_in_world())
        self._before = Vector(self.offset), Euler(self.rotation).to_quaternion()

    def _respond(self, context: Context, event: Event, pressed: str) -> None:
        if pressed in ("X", "Y", "Z"):
            self._mouse.cycle_lock(pressed, event.shift)
        elif pressed in ("G", "R"):
            self._grab(event, is_turning=pressed == "R")
        elif pressed in _CHAIN_KEYS:
            longest = self._dragging.longest_chain()
            length = max(min(self.chain_length or longest, longest) + _CHAIN_KEYS[pressed], 1)
            self.chain_length = length if length < longest else 0
            self._set_up()
        elif pressed in _TOGGLE_KEYS:
            setattr(self, _TOGGLE_KEYS[pressed], not getattr(self, _TOGGLE_KEYS[pressed]))
            self._set_up()
        elif event.type != "MOUSEMOVE":
            return
        if self._is_turning:
            self.rotation = (self._mouse.turn(context, event) @ self._before[1]).to_euler()
        else:
            self.offset = self._before[0] + self._mouse.move(context, event)
        self._apply()
        self._show(context)

    def _show(self, context: Context) -> None:
        if self._is_turning:
            values = [
                f"R{axis}: {degrees(value):.1f}"
                for axis, value in zip("xyz", self.rotation, strict=True)
            ]
        else:
            values = [
                f"D{axis}: {value:.3f}" for axis, value in zip("xyz", self.offset, strict=True)
            ]
        labels = {
            key: self.properties.bl_rna.properties[name].name for key, name in _TOGGLE_KEYS.items()
        }
        on = [labels[key] for key, name in _TOGGLE_KEYS.items() if getattr(self, name)]
        context.area.header_text_set(
            "   ".join(values)
            + self._mouse.describe_lock()
            + "   ".join(["", f"Chain: {self._dragging.chain_length}", *on])
        )
        context.workspace.status_text_set(
            "Confirm: Click    Cancel: Esc    Move: G    Turn: R    Axis: X Y Z    "
            "Plane: Shift X Y Z    Chain Length: Wheel    "
            + "    ".join(f"{label}: {key}" for key, label in labels.items())
        )

    def _end(self, context: Context) -> None:
        self._dragging.close()
        if context.area:
            context.area.header_text_set(None)
        context.workspace.status_text_set(None)
