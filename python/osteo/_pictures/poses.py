"""The sheet of review poses, with a colour for each shell and the check's findings marked."""

from __future__ import annotations

import colorsys
from collections.abc import Sequence

import numpy as np
from PIL import Image

import osteo
from osteo import rotations
from osteo._arrays import Doubles, Indices
from osteo._mesh import connections, join
from osteo._pictures import panels
from osteo._range_of_motion import RangeOfMotion, ReviewPose

_MARK = (1.0, 0.1, 0.08)
_COLUMNS = 4
_CAMERAS = {"torso": (6, 15), "whole": (10, 55), "face": (4, 12)}  # Pitch and yaw, in degrees.


class PoseSheet:
    """Draws a skin in the poses of `motion`, one at a time or all together."""

    def __init__(
        self,
        meshes: Sequence[osteo.Mesh],
        weights: Sequence[osteo.Weights],
        skeleton: osteo.Skeleton,
    ) -> None:
        self.motion = RangeOfMotion(skeleton)
        self._meshes, self._weights = meshes, weights
        self._vertices, self._triangles, _ = join(meshes)
        self._colours = _shell_colours(connections(meshes)[1])

    def view(self, pose: ReviewPose, size: int, marked: Indices | None = None) -> Image.Image:
        """A square picture of one pose, with the `marked` vertices in red."""
        points = np.vstack(
            [
                osteo.skin(mesh.vertices, own, pose.matrices[: own.joint_count])
                for mesh, own in zip(self._meshes, self._weights, strict=True)
            ]
        )
        colours = self._colours.copy()
        if marked is not None:
            colours[marked] = _MARK
        caption, framed = pose.name.capitalize(), self._framed(pose, points)
        panel = panels.Panel(caption, points, self._triangles, colours, framed=framed)
        return panels.draw_square(panel, self._camera(pose), size)

    def views(self, size: int) -> list[Image.Image]:
        """Every pose; or the rest pose, if no joint can move."""
        rest = ReviewPose("at rest", self.motion.skeleton.skinning_matrices(), "whole")
        return [self.view(pose, size) for pose in self.motion.poses or [rest]]

    def _camera(self, pose: ReviewPose) -> Doubles:
        axes = self.motion.axes
        if axes is None:
            return panels.view_of(self._vertices)
        pitch, yaw = _CAMERAS[pose.shot]
        turn = rotations.from_euler(np.radians([pitch, -yaw, 0]), order="YXZ")
        camera: Doubles = rotations.to_matrix(turn) @ axes.T
        return camera

    def _framed(self, pose: ReviewPose, points: Doubles) -> Doubles | None:
        """The points to keep in view, if not all."""
        figure = self.motion.figure
        if pose.shot == "torso" and figure:
            upper = points[(self._vertices - figure.hips) @ figure.axes[:, 1] > 0]
            return upper if len(upper) else None
        return self._close_up(pose) if pose.shot == "face" else None

    def _close_up(self, pose: ReviewPose) -> Doubles | None:
        """Points around the head. Only the skeleton and the mesh decide, and not the weights, so
        that two sets of weights are seen alike."""
        head, axes = self.motion.head, self.motion.axes
        if head < 0 or axes is None:
            return None
        pivot = self.motion.skeleton.heads[head]
        local = (self._vertices - pivot) @ axes
        over = local[local[:, 1] > np.abs(local[:, 0])]
        if not len(over):
            return None
        height, depth = np.quantile(over[:, 1], 0.98), np.median(over[:, 2])
        figure = self.motion.figure
        radius = max(0.95 * height, 0.17 * figure.leg_length if figure else 0)
        middle = pivot + axes @ [0, 0.25 * height, depth]
        middle = pose.matrices[head, :3, :3] @ middle + pose.matrices[head, :3, 3]
        points: Doubles = middle + radius * np.vstack([axes.T, -axes.T])
        return points


def sheet(skins: Sequence[PoseSheet], size: int) -> Image.Image:
    """All their poses in a grid, each `size` pixels square."""
    views = [view for skin in skins for view in skin.views(size)]
    rows = -(-len(views) // _COLUMNS)
    return panels.grid(views, -(-len(views) // rows))


def _shell_colours(shells: Indices) -> Doubles:
    """By vertex. The largest shell is the colour of clay, and no other is near the marks' red."""
    rank = np.argsort(np.argsort(-np.bincount(shells), kind="stable"))
    hues = [colorsys.hsv_to_rgb(0.13 + (0.45 + k * 0.259) % 0.65, 0.5, 0.95) for k in range(32)]
    colours: Doubles = np.where(rank[:, None] == 0, (0.88, 0.83, 0.76), np.array(hues)[rank % 32])
    return colours[shells]
