"""Animation clips: tracks for joints and blend shapes, with sampling, cross-fades and layers."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from osteo._base import arrays, expect
from osteo._base.arrays import Doubles
from osteo._base.report import Report
from osteo._errors import InputError
from osteo._model.pose import Pose
from osteo._model.skeleton import Skeleton
from osteo._model.track import Track, frame_times, merged_times, sample_together, wrap_times

Mode: TypeAlias = Literal["override", "add"]  # How a layer combines with what is under it.

# Each channel's first column and width, among the ten numbers of a joint's local transform.
CHANNELS = {"rotations": (0, 4), "translations": (4, 3), "scales": (7, 3)}
REST = {"rotations": (1.0, 0, 0, 0), "translations": (0.0, 0, 0), "scales": (1.0, 1, 1)}
_REST = np.concatenate([REST[channel] for channel in CHANNELS])
_BAKING_FPS = 60


class Clip:
    """An animation: tracks for a skeleton's pose and for blend shapes' values, from time 0.

    A clip cannot be changed. A joint's channel that has no track stays at rest.

    Args:
        skeleton: The skeleton that the clip moves, or `None` for a clip of shapes alone.
        rotations: By joint's index or name, a track of quaternions relative to rest, in the joint's
            own frame. Linear keys follow the shorter arc, at an even speed.
        translations: By joint's index or name, a track of 3-vectors relative to rest.
        scales: By joint's index or name, a track of three scale factors relative to rest.
        shapes: By blend shape's name, a track of single values.
        name: The name under which files store the clip.
    """

    __module__ = "osteo"

    def __init__(
        self,
        skeleton: Skeleton | None = None,
        *,
        rotations: Mapping[Any, Track] | None = None,
        translations: Mapping[Any, Track] | None = None,
        scales: Mapping[Any, Track] | None = None,
        shapes: Mapping[str, Track] | None = None,
        name: str = "Clip",
    ) -> None:
        self._skeleton, self._name = skeleton, expect.text("name", name)
        self._tracks: dict[str, dict[int, Track]] = {}
        for channel, given in zip(CHANNELS, (rotations, translations, scales), strict=True):
            checked = _checked_tracks(channel, given, (CHANNELS[channel][1],))
            index = (
                expect.instance("skeleton", skeleton, Skeleton).index
                if checked or skeleton is not None
                else int
            )
            self._tracks[channel] = {index(joint): track for joint, track in checked.items()}
        self._shapes, self._report = _checked_tracks("shapes", shapes, ()), Report()
        expect.by_name("shapes", self._shapes, "tracks")

    @classmethod
    def from_poses(
        cls,
        skeleton: Skeleton,
        times: ArrayLike,
        poses: Pose,
        *,
        shapes: Mapping[str, Track] | None = None,
        name: str = "Clip",
    ) -> Clip:
        """Returns a clip with linear keys through the poses.

        A channel that stays at rest gets no track, and a constant one only a first and a last key.

        Args:
            skeleton: The skeleton that the poses are for.
            times: (frames,), rising, in seconds.
            poses: A `Pose` with one leading axis of frames.
            shapes: By blend shape's name, a track of single values.
            name: The name under which files store the clip.
        """
        when = arrays.finite("times", times, ("frames",))
        wanted = len(when), len(expect.instance("skeleton", skeleton, Skeleton))
        if (given := expect.instance("poses", poses, Pose).rotations.shape[:-1]) != wanted:
            raise InputError(f"poses must be for {wanted} frames and joints, not {given}")
        tracks: dict[str, dict[int, Track]] = {}
        for channel, (first, width) in CHANNELS.items():
            values, tracks[channel] = getattr(poses, channel), {}
            values = continuous(values) if channel == "rotations" else values
            moving = (np.ptp(values, axis=0) != 0).any(axis=1) if len(when) else []
            for joint in np.flatnonzero((values != _REST[first : first + width]).any(axis=(0, 2))):
                keys = slice(None) if moving[joint] else sorted({0, len(when) - 1})
                tracks[channel][int(joint)] = Track(when[keys], values[keys, joint])
        if not any(tracks.values()):  # A clip of rest poses needs one track to keep its duration.
            tracks["rotations"][0] = Track(when, poses.rotations[:, 0])
        return cls(skeleton, shapes=shapes, name=name, **tracks)

    @property
    def skeleton(self) -> Skeleton | None:
        """The skeleton that the clip moves, or `None` for a clip of shapes alone."""
        return self._skeleton

    @property
    def name(self) -> str:
        """The name under which files store the clip."""
        return self._name

    @property
    def rotations(self) -> Mapping[int, Track]:
        """The tracks of rotation quaternions, by joint index. Read-only."""
        return MappingProxyType(self._tracks["rotations"])

    @property
    def translations(self) -> Mapping[int, Track]:
        """The tracks of translations, by joint index. Read-only."""
        return MappingProxyType(self._tracks["translations"])

    @property
    def scales(self) -> Mapping[int, Track]:
        """The tracks of scale factors, by joint index. Read-only."""
        return MappingProxyType(self._tracks["scales"])

    @property
    def shapes(self) -> Mapping[str, Track]:
        """The tracks of blend shapes' values, by shape name. Read-only."""
        return MappingProxyType(self._shapes)

    @property
    def report(self) -> Report:
        """The findings of the retargeting or ragdoll simulation that made the clip, if any."""
        return self._report

    @cached_property
    def times(self) -> Doubles:
        """The times of the keys of all the clip's tracks, rising, in seconds."""
        times = merged_times(*(track.times for track in self._all_tracks()))
        return arrays.frozen(times if len(times) else np.zeros(1))

    @property
    def duration(self) -> float:
        """The time of the clip's last key, in seconds."""
        return float(self.times[-1])

    def sample(self, times: ArrayLike, *, loop: bool = False) -> Pose:
        """Returns the skeleton's pose at each time, with the axes of `times` leading.

        Args:
            times: One time or an array of them, in seconds.
            loop: Repeat the clip outside its keys, instead of holding the first or last pose.
        """
        if self._skeleton is None:
            raise InputError(f"the clip {self._name!r} has no skeleton; use sample_shapes")
        when = wrap_times(times, self.times[0], self.duration, loop)
        tracks = [
            (track, channel == "rotations", len(_REST) * joint + CHANNELS[channel][0])
            for channel, table in self._tracks.items()
            for joint, track in table.items()
        ]
        rows = sample_together(tracks, when, np.tile(_REST, len(self._skeleton)))
        return Pose._around(
            np.split(rows.reshape(*when.shape, len(self._skeleton), len(_REST)), [4, 7], axis=-1)
        )

    def sample_shapes(self, times: ArrayLike, *, loop: bool = False) -> dict[str, Doubles]:
        """Returns each blend shape's values by name, as `BlendShapes.evaluate` takes them.

        Args:
            times: One time or an array of them, in seconds. Each array of values has this shape.
            loop: Repeat the clip outside its keys, instead of holding the first or last value.
        """
        when = wrap_times(times, self.times[0], self.duration, loop)
        tracks = [(track, False, column) for column, track in enumerate(self._shapes.values())]
        columns = sample_together(tracks, when, np.zeros(len(tracks))).T
        return {
            name: column.reshape(when.shape)
            for name, column in zip(self._shapes, columns, strict=True)
        }

    def cross_fade(self, other: Clip, *, start: float, duration: float) -> Clip:
        """Returns a new clip that plays this one, and then fades smoothly into `other`.

        Args:
            other: A clip for the same skeleton, or of shapes alone.
            start: The time in this clip at which `other` begins, in seconds.
            duration: How many seconds the fade takes.
        """
        start, duration = (
            arrays.number("start", start, 0),
            max(arrays.number("duration", duration, 0), 1e-4),
        )
        self._check_same_skeleton(other)
        own, theirs = self._baking_times(), start + other._baking_times()
        times = merged_times(
            own[own < start + duration], theirs, frame_times(start, start + duration, _BAKING_FPS)
        )
        t = np.clip((times - start) / duration, 0, 1)
        amount = t * t * (3 - 2 * t)
        shapes, over = self.sample_shapes(times), other.sample_shapes(times - start)
        values = {
            n: (1 - amount) * shapes.get(n, 0) + amount * over.get(n, 0) for n in shapes | over
        }
        poses = self._poses(other, times), other._poses(self, times - start)
        return self._baked(
            other,
            times,
            poses[0] and poses[1] and poses[0].blend(poses[1], amount[:, None]),
            values,
        )

    def layer(
        self,
        other: Clip,
        *,
        amount: float = 1.0,
        mode: Mode = "override",
        mask: ArrayLike | None = None,
        loop: bool = False,
    ) -> Clip:
        """Returns a new clip with `other` played over this one, as long as the longer of them.

        Args:
            other: A clip for the same skeleton, or of shapes alone.
            amount: The layer's weight: 0 for no effect, and 1 for its full effect.
            mode: "override" blends towards `other`; "add" adds its change from its first key.
            mask: (joints,) factors on `amount`: flags, as from `Skeleton.below`, or fractions.
            loop: Repeat the shorter clip until the longer one ends.
        """
        amount, additive = arrays.number("amount", amount, -1e30), adds(mode)
        loop = expect.flag("loop", loop)
        self._check_same_skeleton(other)
        times = merged_times(
            self._baking_times(),
            other._baking_times(),
            frame_times(0, max(self.duration, other.duration), _BAKING_FPS),
        )
        own, theirs = (
            wrap_times(times, c.times[0], c.duration, loop and c.duration < times[-1] - 1e-5)
            for c in (self, other)
        )
        values, first = self.sample_shapes(own), other.sample_shapes(other.times[0])
        for name, value in other.sample_shapes(theirs).items():
            under = values.get(name, 0 * value)
            values[name] = under + amount * (value - (first[name] if additive else under))
        pose = self._poses(other, own)
        if pose and other.skeleton is not None:
            amounts = amount * (
                1 if mask is None else arrays.finite("mask", mask, (len(other.skeleton),))
            )
            top = other.sample(theirs)
            pose = (
                pose.add(top, amount=amounts, reference=other.sample(other.times[0]))
                if additive
                else pose.blend(top, amounts)
            )
        return self._baked(other, times, pose, values)

    def __repr__(self) -> str:
        return f"<osteo.Clip: {self._name!r}, {self.duration:.3g} s>"

    def _named(self, name: str) -> Clip:
        clip = copy.copy(self)
        clip._name = name
        return clip

    def _check_same_skeleton(self, other: Clip) -> None:
        mine, theirs = self._skeleton, expect.instance("other", other, Clip).skeleton
        if mine is not None and theirs is not None and mine.names != theirs.names:
            raise InputError("the clips are for different skeletons; retarget one first")

    def _baking_times(self) -> Doubles:
        """Returns the times at which linear keys would follow all the tracks closely."""
        return merged_times(self.times, *map(linear_times, self._all_tracks()))

    def _all_tracks(self) -> list[Track]:
        tables = *self._tracks.values(), self._shapes
        return [track for table in tables for track in table.values()]

    def _poses(self, other: Clip, times: Doubles) -> Pose | None:
        skeleton = other.skeleton if self._skeleton is None else self._skeleton
        return (
            None
            if skeleton is None
            else (Clip(skeleton) if self._skeleton is None else self).sample(times)
        )

    def _baked(
        self, other: Clip, times: Doubles, poses: Pose | None, values: Mapping[str, Doubles]
    ) -> Clip:
        shapes = {name: Track(times, value) for name, value in values.items()}
        skeleton = other.skeleton if self._skeleton is None else self._skeleton
        if skeleton is None or poses is None:
            return Clip(shapes=shapes, name=self._name)
        return Clip.from_poses(skeleton, times, poses, shapes=shapes, name=self._name)


def adds(mode: Mode) -> bool:
    return expect.one_of("mode", mode, get_args(Mode)) == "add"


def linear_times(track: Track, *, bends: bool = False) -> Doubles:
    """Returns the times at which linear keys would follow the track closely.

    Set `bends` if the values will be mapped nonlinearly, so that even a linear track is resampled.
    """
    times = track.times
    if track.interpolation == "step":
        return merged_times(times, times[1:] - np.minimum(1e-3, np.diff(times) / 2))
    return (
        times
        if track.interpolation == "linear" and not bends
        else merged_times(times, frame_times(times[0], times[-1], _BAKING_FPS))
    )


def continuous(rotations: Doubles) -> Doubles:
    """Negates (frames, ..., 4) quaternions as needed to keep their signs from jumping."""
    flips = np.where(np.einsum("...i,...i", rotations[1:], rotations[:-1])[..., None] < 0, -1, 1)
    return np.concatenate([rotations[:1], rotations[1:] * np.cumprod(flips, axis=0)])


def _checked_tracks(
    name: str, tracks: Mapping[Any, Track] | None, shape: tuple[int, ...]
) -> dict[Any, Track]:
    if not isinstance(tracks, Mapping | None):
        raise InputError(f"{name} must map to tracks; for arrays use Clip.from_poses")
    checked = {}
    for key, track in (tracks or {}).items():
        if expect.instance(f"{name}[{key!r}]", track, Track).values.shape[1:] != shape:
            raise InputError(
                f"{name}[{key!r}] must have keys of shape {shape}, not {track.values.shape[1:]}"
            )
        recompute_tangents = name == "rotations" and track._has_default_tangents
        checked[key] = (
            Track(track.times, continuous(track.values), interpolation="hermite")
            if recompute_tangents
            else track
        )
    return checked
