"""The mouse as a move or a turn in world space, with axis locks as in Blender's own transforms."""

from bpy.types import Context, Event
from bpy_extras import view3d_utils
from mathutils import Matrix, Quaternion, Vector, geometry


class Mouse:
    """Measures the mouse from where it was when this was made.

    Args:
        head: The point in world space that a turn is about.
        tail: The point in world space that is moved.
        axes: The bone's own axes in world space.
    """

    def __init__(self, event: Event, head: Vector, tail: Vector, axes: Matrix) -> None:
        self._first, self._head, self._tail, self._axes = _position(event), head, tail, axes
        # The axis lock is (axis, is_plane, is_local). A plane lock moves across the axis.
        self._lock: tuple[str, bool, bool] | None = None

    def cycle_lock(self, name: str, is_plane: bool) -> None:
        """Goes on from the world's axis to the bone's, and then to no lock."""
        locks = [(name, is_plane, False), (name, is_plane, True), None]
        self._lock = locks[locks.index(self._lock) + 1 if self._lock in locks[:2] else 0]

    def describe_lock(self) -> str:
        if self._lock is None:
            return ""
        name, is_plane, is_local = self._lock
        return f"   {'locking' if is_plane else 'along'} {'local' if is_local else 'global'} {name}"

    def move(self, context: Context, event: Event) -> Vector:
        first, now = self._unproject(context, event, self._tail)
        if self._lock is None:
            return now - first
        # The tail goes where the view ray through the unlocked point meets the axis or the plane.
        axis, is_plane, tail = self._axis(), self._lock[1], self._tail
        free = tail + now - first
        ray = self._view_ray(context, free)
        if is_plane and abs(ray.dot(axis)) > 0.1:
            return geometry.intersect_line_plane(free, free + ray, tail, axis) - tail
        if not is_plane and abs(ray.dot(axis)) < 0.99:
            return geometry.intersect_line_line(tail, tail + axis, free, free + ray)[0] - tail
        along = (now - first).project(axis)
        return now - first - along if is_plane else along

    def turn(self, context: Context, event: Event) -> Quaternion:
        """Returns the mouse's turn around the head, about the view's axis or the locked one."""
        first, now = (point - self._head for point in self._unproject(context, event, self._head))
        turn = first.rotation_difference(now)
        if self._lock is None:
            return turn
        return Quaternion(
            self._axis(), turn.angle if turn.axis.dot(self._axis()) > 0 else -turn.angle
        )

    def _axis(self) -> Vector:
        assert self._lock is not None
        name, _, is_local = self._lock
        return (self._axes if is_local else Matrix.Identity(3)).col["XYZ".index(name)].normalized()

    def _unproject(self, context: Context, event: Event, depth: Vector) -> list[Vector]:
        region = next(region for region in context.area.regions if region.type == "WINDOW")
        view, corner = context.area.spaces.active.region_3d, Vector((region.x, region.y))
        return [
            view3d_utils.region_2d_to_location_3d(region, view, point - corner, depth)
            for point in (self._first, _position(event))
        ]

    def _view_ray(self, context: Context, point: Vector) -> Vector:
        view = context.area.spaces.active.region_3d
        view_to_world = view.view_matrix.inverted()
        ray = point - view_to_world.translation if view.is_perspective else view_to_world.col[2].xyz
        return ray.normalized()


def _position(event: Event) -> Vector:
    return Vector((event.mouse_x, event.mouse_y))
