"""The findings of a placement: what was guessed, and what may be wrong."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import product

import numpy as np

from osteo._base.arrays import Doubles, where
from osteo._base.report import Finding
from osteo._base.words import listed
from osteo._model.skeleton import Skeleton
from osteo._placement.landmarks import ARM, BODY_KINDS, LEG, SIDES
from osteo._placement.survey import Survey

# A joint is in doubt if it may be off by this much: 4.5% of a human's height, and more on four
# legs, where artists differ more. For fingers the limit is a fraction of the hand's length.
_DOUBTFUL = {"humanoid": 0.15, "quadruped": 0.2}
_DOUBTFUL_FINGERS = 0.11
_CLEAR_LEAD = 0.4
_MOST_UNEVEN = 2.8  # The greatest believable ratio of a limb's two long bones.
_OUTSIDE = 0.75  # The greatest enclosure of a point that is called outside.
_FLAT = 0.01  # The greatest thickness of a flat shape, beside its RMS radius.

_KIND_WORDS = {"humanoid": "a humanoid", "quadruped": "a quadruped", "any": "some other body"}


def findings_of(survey: Survey, skeleton: Skeleton, roles: Mapping[str, int]) -> list[Finding]:
    """Returns the findings. `roles` gives the skeleton's joint for each VRM name that it has."""
    return [*_about_shape(survey), *_about_axes(survey), *_about_joints(survey, skeleton, roles)]


def _about_shape(survey: Survey) -> Iterator[Finding]:
    shares = dict(zip(BODY_KINDS, survey.kinds.tolist(), strict=True))
    own, likeliest = shares[survey.kind], max(shares, key=shares.__getitem__)
    points = survey.mirror.points
    if (
        np.linalg.svd(points - points.mean(axis=0), compute_uv=False)[-1]
        < _FLAT * len(points) ** 0.5
    ):
        message = "the mesh is flat, so it has no inside for a skeleton"
        yield Finding(kind="unlikely_body", message=message, severity="warning")
    elif survey.kind != "any" and own < 0.5:
        message = (
            f"the shape looks more like {_KIND_WORDS[likeliest]} than {_KIND_WORDS[survey.kind]}; "
            f'check the skeleton, or set the body to "{likeliest}"'
            if likeliest != survey.kind
            else f"the shape may not be {_KIND_WORDS[survey.kind]}; check the skeleton"
        )
        yield Finding(kind="unlikely_body", message=message, severity="warning", value=own)
    elif survey.is_kind_guessed:
        message = f"the shape is taken for {_KIND_WORDS[survey.kind]}"
        if own < 0.7:
            message += ", but that is in doubt; name the body if it is wrong"
        yield Finding(
            kind="guessed_body",
            message=message,
            severity="warning" if own < 0.7 else "note",
            value=own,
        )


def _direction_words(direction: Doubles) -> str:
    axis = int(np.abs(direction).argmax())
    if abs(direction[axis]) > 0.9999:
        return "-+"[bool(direction[axis] > 0)] + "XYZ"[axis]
    return f"({', '.join(f'{value + 0:.2f}' for value in direction.round(2))})"


def _about_axes(survey: Survey) -> Iterator[Finding]:
    if survey.lead == np.inf:
        return
    up, forward = map(_direction_words, survey.axes.T[1:])
    message = f"the body is taken to stand along {up}"
    message += f" and to face {forward}" * (survey.kind != "any")
    if survey.lead < _CLEAR_LEAD:
        message += ", but that is in doubt; give up and forward if it is wrong"
    yield Finding(
        kind="guessed_axes",
        message=message,
        severity="warning" if survey.lead < _CLEAR_LEAD else "note",
    )


def _about_joints(
    survey: Survey, skeleton: Skeleton, roles: Mapping[str, int]
) -> Iterator[Finding]:
    def finding(kind: str, chosen: list[int], words: str) -> Iterator[Finding]:
        if joints := where(np.isin(np.arange(len(skeleton)), chosen)).tolist():
            message = f"{words}: {listed([skeleton.names[j] for j in joints], 8)}"
            yield Finding(
                kind=kind, message=message, severity="warning", joints=np.array(joints, np.int32)
            )

    if survey.kind == "any":
        if len(skeleton) < 3:
            message = "the shape has no length to lay bones along, so it gets only one"
            yield Finding(kind="unlikely_body", message=message, severity="warning")
        return
    limit = _DOUBTFUL[survey.kind]
    doubtful = [roles[n] for n, doubt in survey.doubts.items() if n in roles and doubt > limit]
    for side, chain in product(SIDES, (ARM[1:4], LEG[:3])):
        line = [survey.points[side + part] for part in chain]
        upper, lower = np.linalg.norm(np.diff(line, axis=0), axis=1)
        if not max(upper, lower) < _MOST_UNEVEN * min(upper, lower):
            doubtful += [roles[side + part] for part in chain[1:] if side + part in roles]
    yield from finding("doubtful_joints", doubtful, "in doubt, so check them or give markers")
    for side, doubt in survey.finger_doubts.items():
        knuckles = [j for n, j in roles.items() if n.startswith(side) and n.endswith("Proximal")]
        words = f"the {side} fingers are in doubt, so check them"
        yield from finding("doubtful_fingers", knuckles * (doubt > _DOUBTFUL_FINGERS), words)
    inner = [joint for name, joint in roles.items() if name in survey.points and "Eye" not in name]
    heads = survey.proxy.from_model(skeleton.heads[inner])
    enclosures = survey.proxy.sections(heads, np.zeros(3), 0).enclosures
    outside = [joint for joint, own in zip(inner, enclosures, strict=True) if own < _OUTSIDE]
    yield from finding("outside_joints", outside, "outside the mesh")
