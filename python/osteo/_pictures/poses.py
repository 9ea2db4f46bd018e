"""The sheet of review poses, with a colour for each shell and the check's findings marked."""

from __future__ import annotations

import colorsys
from collections.abc import Sequence

import numpy as np
from PIL import Image

import osteo
from osteo import rotations
from osteo._base.arrays import Doubles, Indices, where
from osteo._model.mesh import connections, join
from osteo._model.tables import Joined
from osteo._pictures import panels
from osteo._weights.check_motion import MotionCheck
from osteo._weights.range_of_motion import RangeOfMotion, ReviewPose

_FAULT_COLOUR = (1.0, 0.1, 0.08)
_COLUMNS = 4
_CAMERAS = {"torso": (6, 15), "whole": (10, 55), "face": (4, 12)}  # Pitch and yaw, in degrees.
_OTHER_SIDES = ((0, 180, 0), (0, 90, 0), (0, -90, 0))  # Turns of the view, in degrees.


class PoseSheet:
    """Draws a skin in the poses of `motion`, one at a time or all together."""

    def __init__(
        self,
        meshes: Sequence[osteo.Mesh],
        weights: Sequence[osteo.Weights],
        skeleton: osteo.Skeleton,
    ) -> None:
        self.motion = RangeOfMotion(skeleton)
        self._vertices, self._triangles, _ = join(meshes)
        self._skin = Joined(weights, meshes, skeleton)
        self._colours = _shell_colours(connections(meshes)[1])

    def view(self, pose: ReviewPose, size: int, marked: Indices | None = None) -> Image.Image:
        """Returns a square picture of one pose, with the `marked` vertices in red.

        It is taken from another side if that shows over twice as much red as the usual one.
        """
        points = np.vstack(
            [
                osteo.skin(mesh.vertices, own, pose.matrices[: own.joint_count])
                for mesh, own in zip(self._skin.meshes, self._skin.parts, strict=True)
            ],
            dtype=np.float64,
        )
        colours = self._colours.copy()
        if marked is not None:
            colours[marked] = _FAULT_COLOUR
        caption, framed = pose.name.capitalize(), self._framed_points(pose, points)
        panel = panels.Panel(caption, points, self._triangles, colours, framed=framed)
        camera = self._camera(pose)
        usual = panels.draw_square(panel, camera, size)
        if marked is None or not len(marked):
            return usual
        turns = rotations.to_matrix(rotations.from_euler(np.radians(_OTHER_SIDES)))
        others = (panels.draw_square(panel, turn @ camera, size) for turn in turns)
        best = max(others, key=_red_pixels)
        return best if _red_pixels(best) > 2 * _red_pixels(usual) else usual

    def views(self, size: int) -> list[Image.Image]:
        """Returns a picture of each pose with its faults, or one at rest if no joint can move."""
        if not self.motion.poses:
            rest = ReviewPose("at rest", self.motion.skeleton.skinning_matrices(), "whole")
            return [self.view(rest, size)]
        faults = MotionCheck(self._skin, self.motion).faults
        return [
            self.view(pose, size, where(own))
            for pose, own in zip(self.motion.poses, faults, strict=True)
        ]

    def _camera(self, pose: ReviewPose) -> Doubles:
        axes = self.motion.body.axes
        if axes is None:
            return panels.view_of(self._vertices)
        pitch, yaw = _CAMERAS[pose.shot]
        turn = rotations.from_euler(np.radians([pitch, -yaw, 0]), order="YXZ")
        camera: Doubles = rotations.to_matrix(turn) @ axes.T
        return camera

    def _framed_points(self, pose: ReviewPose, points: Doubles) -> Doubles | None:
        """Returns the points to keep in view, or `None` to keep the whole mesh in view."""
        body = self.motion.body
        if body.axes is None or pose.shot == "whole":
            return None
        if pose.shot == "torso":
            upper = points[(self._vertices - body.legs[0].points[0]) @ body.axes[:, 1] > 0]
            return upper if len(upper) else None
        if body.head < 0:
            return None
        middle, radius = self._head_sphere(body.axes)
        middle = pose.matrices[body.head, :3, :3] @ middle + pose.matrices[body.head, :3, 3]
        around: Doubles = middle + radius * np.vstack([body.axes.T, -body.axes.T])
        return around

    def _head_sphere(self, axes: Doubles) -> tuple[Doubles, float]:
        """Returns the centre and radius of a close-up of the head.

        The weights play no part, so that two sets of weights are framed alike.
        """
        body = self.motion.body
        pivot = self.motion.skeleton.heads[body.head]
        local = (self._vertices - pivot) @ axes
        least = 0.2 * float(np.ptp(local, axis=0).max())
        over = local[local[:, 1] > np.abs(local[:, 0])]
        if not len(over) or (body.legs and not body.stands):
            return pivot + 0.2 * least * axes[:, 2], least
        height, depth = float(np.quantile(over[:, 1], 0.98)), np.median(over[:, 2])
        return pivot + axes @ [0, 0.25 * height, depth], max(0.95 * height, 0.5 * least)


def sheet(skins: Sequence[PoseSheet], size: int) -> Image.Image:
    """Returns a grid of every pose of every skin, each `size` pixels square."""
    views = [view for skin in skins for view in skin.views(size)]
    rows = -(-len(views) // _COLUMNS)
    return panels.grid(views, -(-len(views) // rows))


def _red_pixels(picture: Image.Image) -> int:
    """Returns how many pixels are redder than any shell's colour."""
    pixels = np.asarray(picture.convert("RGB"))
    return int(np.count_nonzero(pixels[..., 0] > 2.5 * pixels[..., 1:].max(axis=-1)))


def _shell_colours(shells: Indices) -> Doubles:
    """Returns a colour per vertex. The largest shell is clay, and none is near the faults' red."""
    rank = np.argsort(np.argsort(-np.bincount(shells), kind="stable"))
    hues = [colorsys.hsv_to_rgb(0.13 + (0.45 + k * 0.259) % 0.65, 0.5, 0.95) for k in range(32)]
    colours: Doubles = np.where(rank[:, None] == 0, (0.88, 0.83, 0.76), np.array(hues)[rank % 32])
    return colours[shells]
