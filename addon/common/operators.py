"""Base classes for operators: a poll that explains itself, errors as reports, and long work."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

import bpy
from bpy.props import IntProperty, StringProperty
from bpy.types import Context, Event, Operator, Scene

import osteo
from osteo._host.jobs import Job, Work

_Result = TypeVar("_Result")

# These events pass through while a job runs, so that the view moves but no edit is made.
_PASSED_EVENTS = (
    "TIMER",
    "MOUSEMOVE",
    "INBETWEEN",
    "MIDDLEMOUSE",
    "WHEEL",
    "TRACKPAD",
    "NDOF",
    "WINDOW",
)

_running: list[Callable[[], None]] = []

MAX_INFLUENCES: Any = IntProperty(
    name="Influences",
    description="The most bones that may move one vertex, or 0 for no limit",
    default=4,
    min=0,
    soft_max=8,
)


class OsteoOperator(Operator):
    """Subclasses define `run`, and `needs` if they cannot always be used."""

    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def needs(cls, context: Context) -> str | None:
        """Returns what the user must do first, or None if the operator can run."""
        return None

    def run(self, context: Context) -> None:
        """Does the work, through `write.Changes`. An `OsteoError` becomes an error report."""
        raise NotImplementedError

    @classmethod
    def poll(cls, context: Context) -> bool:
        if message := cls.needs(context):
            cls.poll_message_set(message)
        return message is None

    def execute(self, context: Context) -> set[str]:
        return self._attempt(partial(self.run, context))

    def _attempt(self, action: Callable[[], object]) -> set[str]:
        try:
            action()
        except (osteo.OsteoError, MemoryError) as error:
            message = str(error) if isinstance(error, osteo.OsteoError) else "not enough memory"
            self.report({"ERROR"}, sentence(message))
            return {"CANCELLED"}
        _redraw_sidebars()
        return {"FINISHED"}


class RangeOperator(OsteoOperator):
    """An operator that bakes a range of frames, by default the scene's."""

    frame_start: IntProperty(
        name="Start", description="The first frame. By default the scene's", options={"SKIP_SAVE"}
    )
    frame_end: IntProperty(
        name="End", description="The last frame. By default the scene's", options={"SKIP_SAVE"}
    )

    def default_range(self, scene: Scene) -> None:
        for name in ("frame_start", "frame_end"):
            if not self.properties.is_property_set(name):
                setattr(self, name, getattr(scene, name))

    def frames(self, scene: Scene) -> range:
        self.default_range(scene)
        if self.frame_end < self.frame_start:
            raise osteo.InputError("the range ends before it starts")
        return range(self.frame_start, self.frame_end + 1)


class FileOperator(OsteoOperator):
    """An operator that first asks for its file when it is run from the interface."""

    filepath: StringProperty(name="File", subtype="FILE_PATH", options={"SKIP_SAVE"})

    @property
    def path(self) -> str:
        if not self.filepath:
            raise osteo.InputError("choose a file")
        return str(bpy.path.abspath(self.filepath))

    def invoke(self, context: Context, event: Event) -> set[str]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}


class DialogOperator(OsteoOperator):
    """An operator that first asks for its options when it is run from the interface."""

    def invoke(self, context: Context, event: Event) -> set[str]:
        return set(context.window_manager.invoke_props_dialog(self))


@dataclass(frozen=True)
class Task(Generic[_Result]):
    """Work on arrays, and a function that puts its result into the scene.

    Another window may edit the scene meanwhile, so `apply` must hold objects only as `ObjectRef`.
    `abandon` takes back whatever the preparation added, if the task is cancelled or fails.
    """

    work: Work[_Result]
    apply: Callable[[Context, _Result], None]
    abandon: Callable[[], object] = lambda: None

    def finish(self, context: Context, result: Callable[[], _Result]) -> None:
        try:
            self.apply(context, result())
        except BaseException:
            self.abandon()
            raise


class LongOperator(OsteoOperator):
    """An operator whose work may take seconds. Subclasses define `prepare`.

    From the interface the work runs on a native thread, with progress in the status bar and Esc to
    cancel. From a script it blocks.
    """

    def prepare(self, context: Context) -> Task[Any]:
        """Reads the scene and returns the task. Any change must be one that it can abandon."""
        raise NotImplementedError

    def run(self, context: Context) -> None:
        task = self.prepare(context)
        task.finish(context, task.work.run)

    def invoke(self, context: Context, event: Event) -> set[str]:
        if bpy.app.background or context.window is None:
            return self.execute(context)
        if self._attempt(partial(self._start, context)) == {"CANCELLED"}:
            return {"CANCELLED"}
        timer = context.window_manager.event_timer_add(0.04, window=context.window)
        self._clean_up = partial(_end_job, timer, self._job)
        _running.append(self._clean_up)
        context.window_manager.modal_handler_add(self)
        self._show_progress(context)
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> set[str]:
        if event.type == "ESC" and event.value == "PRESS":
            self._job.cancel()
            self._cancelled = True
        if event.type != "TIMER":
            return {"PASS_THROUGH" if event.type.startswith(_PASSED_EVENTS) else "RUNNING_MODAL"}
        if not self._job.done:
            self._show_progress(context)
            return {"PASS_THROUGH"}

        job, task = self._job, self._task
        self.cancel(context)
        if self._cancelled:
            self._attempt(task.abandon)
            self.report({"INFO"}, f"{self.bl_label} cancelled")
            return {"CANCELLED"}
        return self._attempt(partial(task.finish, context, job.result))

    def cancel(self, context: Context) -> None:
        """Ends the job. Blender also calls this when it closes the window or loads a file."""
        _running.remove(self._clean_up)
        self._clean_up()
        # The redo panel keeps the operator alive, so its arrays are freed here.
        del self._job, self._task, self._clean_up

    def _start(self, context: Context) -> None:
        self._task = self.prepare(context)
        self._job: Job[Any] = self._task.work.start()
        self._cancelled = False

    def _show_progress(self, context: Context) -> None:
        fraction = self._job.fraction
        text = "Cancelling" if self._cancelled else f"{self.bl_label}  {fraction:.0%}"

        def draw(header: Any, context: Context) -> None:
            bar = header.layout.row()
            bar.ui_units_x = 12
            bar.progress(text=text, factor=fraction)
            header.layout.label(text="Cancel", icon="EVENT_ESC")

        context.workspace.status_text_set(draw)


def _redraw_sidebars() -> None:
    """Rebuilds the fields that show an operator's last options, which Blender frees after a run."""
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions if area.type == "VIEW_3D" else ():
                if region.type == "UI":
                    region.tag_redraw()


def stop_all() -> None:
    """Ends all jobs, because Blender drops a disabled add-on's operators without telling them."""
    while _running:
        _running.pop()()


def _end_job(timer: Any, job: Job[Any]) -> None:
    job.cancel()
    bpy.context.window_manager.event_timer_remove(timer)
    if bpy.context.workspace:
        bpy.context.workspace.status_text_set(None)


def option_description(properties: Any, name: str) -> str:
    """Returns an option's tooltip if a button turns it on, or "" to show the operator's own."""
    return str(properties.bl_rna.properties[name].description) if getattr(properties, name) else ""


def sentence(message: str) -> str:
    """Capitalises a message: Osteo's messages start in lower case, and Blender's do not."""
    return message[:1].upper() + message[1:]
