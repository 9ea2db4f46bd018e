"""The three networks of placement: what each reads, and what its outputs mean.

Each is a transformer over patches of a point cloud (`ext/core/nn/point_transformer.h`). Every patch
votes on where each landmark is, with a weight. Training builds its inputs with this module too.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from osteo import _core, _networks
from osteo._base.arrays import Doubles, Floats, Indices
from osteo._placement import landmarks

PATCH_SIZE = 12
# A vote is an offset from the patch, the logit of its weight, and the logarithm of its error.
VOTE_SIZE = 5
_POSITION_FEATURES = 17
_POINT_SCALE = 6  # Offsets within a patch are scaled to about 1.
MIRROR = np.array([-1.0, 1, 1])
# A hand's frame has the wrist at -X and the hand's tip at +X, each this far from the origin.
HALF_HAND = 1.25
HAND_CROP = 1.9  # The radius of the ball that the hand's network sees, in that frame.


class Prediction(NamedTuple):
    """What a network says of each cloud in a batch, in the cloud's own frame."""

    landmarks: Doubles  # (clouds, landmarks, 3)
    errors: Doubles  # (clouds, landmarks): how far the network expects each to be off.
    summary: Doubles  # (clouds, summary_size): the mean of the patches' outputs about the whole.
    centres: Doubles  # (clouds, patches, 3)
    parts: Doubles  # (clouds, patches, part_count): probabilities.


@dataclass(frozen=True)
class Network:
    """A network's file, and the sizes of its inputs and outputs."""

    file: str
    patch_count: int
    landmark_count: int
    summary_size: int
    part_count: int
    takes_markers: bool = False

    @property
    def point_count(self) -> int:
        return self.patch_count * PATCH_SIZE

    @property
    def feature_count(self) -> int:
        return _POSITION_FEATURES + 4 * self.landmark_count * self.takes_markers

    @property
    def output_count(self) -> int:
        """Votes, then the summary, then the parts, padded to the core's eight lanes."""
        used = VOTE_SIZE * self.landmark_count + self.summary_size + self.part_count
        return -(-used // 8) * 8

    def inputs(
        self, clouds: Floats, flags: Doubles | float = 0, markers: Doubles | None = None
    ) -> tuple[Floats, Floats, Indices]:
        """Returns the features of points and of patches, and each patch's seed in its cloud.

        Args:
            clouds: (clouds, point_count, 6) positions and normals.
            flags: By cloud: 1 for a body on four legs.
            markers: (clouds, landmarks, 3): the landmarks that are known, and NaN for the others.
        """
        clouds = np.ascontiguousarray(clouds, np.float32)
        members = np.empty((len(clouds), self.patch_count, PATCH_SIZE), np.int32)
        for cloud, own in zip(clouds, members, strict=True):
            _core.group_points(cloud, own)
        points = clouds[np.arange(len(clouds))[:, None, None], members]
        centres = points[..., :3].mean(axis=2)
        points[..., :3] = (points[..., :3] - centres[:, :, None]) * _POINT_SCALE
        waves = np.concatenate([centres * 1.5, centres * 4], axis=2)
        features = np.zeros((*centres.shape[:2], self.feature_count), np.float32)
        features[..., :16] = np.dstack(
            [centres, abs(centres[..., 0]), np.sin(waves), np.cos(waves)]
        )
        features[..., 16] = np.reshape(flags, (-1, 1))
        if markers is not None:
            offsets = markers[:, None].astype(np.float32) - centres[:, :, None]
            nearness = np.exp(-(offsets**2).sum(axis=3, keepdims=True))
            known = np.nan_to_num(np.concatenate([2 * offsets * nearness, nearness], axis=3))
            features[..., _POSITION_FEATURES:] = known.reshape(*centres.shape[:2], -1)
        return points, features, members[:, :, 0]

    def outputs(self, points: Floats, features: Floats) -> Floats:
        """Runs the shipped network, and returns each patch's outputs."""
        out = np.empty((*features.shape[:2], self.output_count), np.float32)
        _core.run_point_transformer(_networks.parameters(self.file), points, features, out)
        return out

    def predict(
        self, clouds: Floats, flags: Doubles | float = 0, markers: Doubles | None = None
    ) -> Prediction:
        """Runs the network on clouds, given as for `inputs`, and pools the patches' votes."""
        points, features, _ = self.inputs(clouds, flags, markers)
        out, centres = self.outputs(points, features).astype(float), features[..., :3].astype(float)
        ends = np.cumsum([VOTE_SIZE * self.landmark_count, self.summary_size, self.part_count])
        votes, summary, parts, _ = np.split(np.nan_to_num(out).clip(-1e3, 1e3), ends, axis=2)
        votes = votes.reshape(*out.shape[:2], self.landmark_count, VOTE_SIZE)
        weights = softmax(votes[..., 3], axis=1)
        found = np.einsum("cpl,cplx->clx", weights, centres[:, :, None] + votes[..., :3])
        errors = np.exp((weights * votes[..., 4]).sum(axis=1).clip(-20, 20))
        return Prediction(found, errors, summary.mean(axis=1), centres, softmax(parts, axis=2))


# The summary is the up and forward directions, and then a logit for each kind of body.
AXES = Network("axes.osnn", 64, 0, 6 + len(landmarks.BODY_KINDS), len(landmarks.Part))
# The cloud has +Y up and +Z forward. The summary is a logit that the body in fact faces -Z.
BODY = Network("body.osnn", 128, len(landmarks.BODY), 1, len(landmarks.Part), takes_markers=True)
# The cloud is a left hand. The summary is a logit for each count of fingers, from 0 to 5. The parts
# are anything else, the palm, and each finger.
HAND = Network("hand.osnn", 80, len(landmarks.HAND), 6, 2 + len(landmarks.FINGERS))


def softmax(logits: Doubles, axis: int = -1) -> Doubles:
    powers = np.exp(logits - logits.max(axis=axis, keepdims=True))
    shares: Doubles = powers / powers.sum(axis=axis, keepdims=True)
    return shares


class Frame(NamedTuple):
    """A similarity transform into a network's frame, which may be a reflection."""

    origin: Doubles
    axes: Doubles  # The frame's X, Y and Z as columns.
    unit: float

    def into(self, points: Doubles) -> Doubles:
        return (points - self.origin) @ self.axes / self.unit

    def out_of(self, points: Doubles) -> Doubles:
        return points @ self.axes.T * self.unit + self.origin

    def cloud(self, cloud: Floats) -> Floats:
        """Returns (count, 6) positions and normals in this frame."""
        moved = np.hstack([self.into(cloud[:, :3].astype(float)), cloud[:, 3:] @ self.axes])
        return moved.astype(np.float32)


def body_frame(cloud: Floats, axes: Doubles) -> Frame:
    """Returns the frame with those axes in which the cloud is centred, with an RMS radius of 1."""
    points = cloud[:, :3].astype(float)
    return Frame(points.mean(axis=0), axes, max(float(np.sqrt(points.var(axis=0).sum())), 1e-6))


def hand_frame(wrist: Doubles, tip: Doubles, forward: Doubles, is_left: bool) -> Frame:
    """Returns the frame of a hand, with Z as near `forward` as can be. A right hand is mirrored."""
    length = max(float(np.linalg.norm(tip - wrist)), 1e-6)
    along = (tip - wrist) / length
    # The singular vectors complete the frame even where the hand points straight ahead.
    first, _, second = np.linalg.svd(np.column_stack([1e3 * along, forward]), full_matrices=False)
    x, z = (first @ second).T
    y = np.cross(z, x) * (1 if is_left else -1)
    return Frame((wrist + tip) / 2, np.column_stack([x, y, z]), length / (2 * HALF_HAND))
