"""The public calls that put a skeleton into a bare mesh."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from osteo import rotations
from osteo._base import arrays, expect
from osteo._base.arrays import Doubles
from osteo._base.skeleton_choices import BODIES
from osteo._base.words import listed, suggestion
from osteo._errors import InputError
from osteo._model.mesh import Mesh, as_list
from osteo._model.skeleton import Skeleton
from osteo._placement.bones import bones_of, with_markers
from osteo._placement.doubts import findings_of
from osteo._placement.landmarks import BODY, HAND, SIDES
from osteo._placement.presets import PRESETS
from osteo._placement.survey import Request, Survey, survey_of
from osteo._placement.template import Template

_FOUND = {*BODY, *(side + name for side in SIDES for name in (*HAND, "Eye"))}
# The joints that a marker moves before anything is placed around them.
_LANDMARKS = sorted(name for name in _FOUND if not name.endswith("Tip"))


def place_skeleton(
    mesh: Mesh | Sequence[Mesh],
    *,
    body: Literal["humanoid", "quadruped", "any", "auto"] = "humanoid",
    up: ArrayLike | None = None,
    forward: ArrayLike | None = None,
    markers: Mapping[str, ArrayLike] | None = None,
    preset: Literal["vrm", "mixamo", "unreal", "unity"] = "vrm",
    twist_joints: bool = False,
    progress: Callable[[float], object] | None = None,
) -> Skeleton:
    """Places a whole skeleton in a bare mesh, which may be dirty, clothed, and in any units.

    Read the skeleton's `report`: it names the joints that are in doubt or outside the mesh.

    Args:
        mesh: One character at rest, as a mesh or a sequence of meshes.
        body: "humanoid" or "quadruped"; "any" for a tree of bones along the middle of the shape; or
            "auto" to guess among the three.
        up: (3,): the direction in which the body stands. Default: the likeliest of the six axes.
        forward: (3,): the direction in which it faces. Default: guessed.
        markers: By joint's name, the point where that joint must be. The others are placed around
            them. Where the mesh is symmetric, a marker on one side places both.
        preset: Whose joint names and axes the skeleton has.
        twist_joints: Add a twist joint in the middle of each long bone of the limbs.
        progress: Is called on this thread with a fraction from 0 to 1. An exception from it, or
            Ctrl-C, cancels the call.

    Returns:
        The skeleton, with tails. Its first joint is a root on the floor, which does not deform.

    Raises:
        InputError: The mesh has no surface, an option is wrong, or a marker names no joint.
    """
    style = PRESETS[expect.one_of("preset", preset, PRESETS)]
    kind = expect.one_of("body", body, BODIES)
    twist_joints, given = expect.flag("twist_joints", twist_joints), _checked_markers(markers)
    landmarks = {name: given[style.name(name)] for name in _LANDMARKS if style.name(name) in given}
    survey = _survey(
        Request(as_list(mesh), kind, *_directions(up, forward), landmarks, given), progress
    )

    bones = bones_of(survey, twist_joints)
    names = [style.name(bone.name) for bone in bones]
    _check_marked(given, names)
    to_model, from_model = survey.proxy.to_model, survey.proxy.from_model
    marked = {b.name: from_model(given[n]) for b, n in zip(bones, names, strict=True) if n in given}
    bones = with_markers(bones, marked, survey.mirror)
    index = {bone.name: joint for joint, bone in enumerate(bones)}
    skeleton = Skeleton(
        [given.get(name, to_model(bone.head)) for bone, name in zip(bones, names, strict=True)],
        [index[bone.parent] if bone.parent else -1 for bone in bones],
        names=names,
        tails=[to_model(bone.tail) for bone in bones],
        orientations=rotations.from_matrix([style.axes(bone.name, bone.frame) for bone in bones]),
        deform=[bone.parent is not None for bone in bones],
    )
    return skeleton._reporting(findings_of(survey, skeleton, index))


def fit_skeleton(
    mesh: Mesh | Sequence[Mesh],
    template: Skeleton,
    *,
    up: ArrayLike | None = None,
    forward: ArrayLike | None = None,
    markers: Mapping[str, ArrayLike] | None = None,
    progress: Callable[[float], object] | None = None,
) -> Skeleton:
    """Moves a skeleton into a bare mesh, and keeps its names, hierarchy and axis conventions.

    Joints that Osteo does not place, such as twist joints, controls and those of the face, go with
    the bones around them. Read the result's `report`: it names the joints that are in doubt.

    Args:
        mesh: One character at rest, as a mesh or a sequence of meshes.
        template: A skeleton on two legs or four, of any size and in any axes.
        up: (3,): the direction in which the mesh stands. Default: the likeliest of the six axes.
        forward: (3,): the direction in which it faces. Default: guessed.
        markers: By the name of one of the template's joints, the point where it must be.
        progress: Is called on this thread with a fraction from 0 to 1. An exception from it, or
            Ctrl-C, cancels the call.

    Raises:
        InputError: The mesh has no surface, the template's limbs cannot be found, or a marker names
            no joint.
    """
    own, given = (
        Template(expect.instance("template", template, Skeleton)),
        _checked_markers(markers),
    )
    _check_marked(given, template.names)
    landmarks = {
        n: given[template.names[j]] for n, j in own.roles.items() if template.names[j] in given
    }
    request = Request(
        as_list(mesh), own.kind, *_directions(up, forward), landmarks, given, frozenset(own.roles)
    )
    survey = _survey(request, progress)
    skeleton = own.fitted(survey, given)
    return skeleton._reporting(findings_of(survey, skeleton, own.roles))


def _survey(request: Request, progress: Callable[[float], object] | None) -> Survey:
    return survey_of(request, expect.listener(progress) or (lambda _: None))


def _directions(
    up: ArrayLike | None, forward: ArrayLike | None
) -> tuple[Doubles | None, Doubles | None]:
    y = None if up is None else arrays.direction("up", up)
    z = None if forward is None else arrays.direction("forward", forward)
    if y is not None and z is not None and abs(y @ z) > 0.99:
        raise InputError("up and forward must not be parallel")
    return y, z


def _checked_markers(markers: Mapping[str, ArrayLike] | None) -> dict[str, Doubles]:
    given = {} if markers is None else expect.by_name("markers", markers, "points")
    return {n: np.array(arrays.finite(f"markers[{n!r}]", p, (3,)), float) for n, p in given.items()}


def _check_marked(markers: Collection[str], names: Sequence[str]) -> None:
    for name in markers:
        if name not in names:
            hint = suggestion(name, names) or f"; it has {listed(names, 8)}"
            raise InputError(f"markers: the skeleton has no joint named {name!r}{hint}")
