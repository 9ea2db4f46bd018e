"""Generated clothes, props and hair, weighted like the surface that they are attached to."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from osteo._anatomy import Role, joint_roles
from osteo._base.arrays import Doubles, Floats, Indices
from training.corpus import Character
from training.primitives import ball, grid_faces


def with_part(
    character: Character, vertices: Doubles, faces: Indices, weights: Floats
) -> Character:
    """Returns the character plus a mesh. `weights` has a row for each vertex, or one for all."""
    rows = np.broadcast_to(weights, (len(vertices), len(character.heads))).astype(np.float32)
    return replace(
        character,
        vertices=np.vstack([character.vertices, vertices]),
        faces=np.vstack([character.faces, faces + len(character.vertices)]).astype(np.int32),
        weights=np.vstack([character.weights, rows]),
    )


def unit(vectors: Doubles) -> Doubles:
    scaled: Doubles = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30)
    return scaled


def _normals(character: Character) -> Doubles:
    """Returns the unit vertex normals, which are equal on both sides of a seam."""
    _, places = np.unique(character.vertices, axis=0, return_inverse=True)
    sums = np.zeros_like(character.vertices)
    np.add.at(sums, places.ravel()[character.faces], character.face_normals()[:, None])
    return unit(sums[places.ravel()])


def _anchor(character: Character, roles: tuple[Role, ...], rng: Generator) -> int | None:
    """Picks by area a vertex that is nearly all on one joint, preferring joints of those roles."""
    firm = character.weights.max(axis=1) > 0.8
    wanted = np.isin(joint_roles(character.skeleton()), roles)[character.weights.argmax(axis=1)]
    choices = firm & wanted if (firm & wanted).any() else firm
    sampling_weights = (character.face_areas() + 1e-30) * choices[character.faces[:, 0]]
    return (
        int(rng.choice(character.faces[:, 0], p=sampling_weights / sampling_weights.sum()))
        if sampling_weights.any()
        else None
    )


def with_garment(character: Character, rng: Generator) -> Character:
    """Copies a region outwards as a garment, and at times deletes the skin well inside its hem."""
    size = character.size
    centre = character.vertices[rng.choice(character.faces[:, 0])]
    distances = np.linalg.norm(character.vertices - centre, axis=1) / size
    radius = rng.uniform(0.1, 0.4)
    covered = character.faces[(distances[character.faces] < radius).all(axis=1)]
    if not 8 <= len(covered) <= 8000:
        return character
    used, faces = np.unique(covered.ravel(), return_inverse=True)
    outwards = _normals(character)[used] * size * rng.uniform(0.002, 0.015)
    if rng.random() < 0.5:
        kept = (distances[character.faces] > 0.7 * radius).any(axis=1)
        character = replace(character, faces=character.faces[kept]) if kept.any() else character
    return with_part(
        character,
        character.vertices[used] + outwards,
        faces.reshape(-1, 3).astype(np.int32),
        character.weights[used],
    )


def with_props(character: Character, rng: Generator) -> Character:
    """Adds rods, balls and plates, each rigid on the joint that it touches."""
    size, normals = character.size, _normals(character)
    original = character
    for _ in range(rng.integers(1, 4)):
        held = rng.random() < 0.4
        anchor = _anchor(original, (Role.HAND,) if held else (Role.HEAD,) * rng.integers(2), rng)
        if anchor is None:
            break
        rings, sides = rng.integers(4, 10, 2).tolist()
        points, faces = ball(rings, sides, rng.uniform(0.1, 1))
        radii = size * np.exp(rng.uniform(np.log(0.004), np.log(0.04), 3))
        along = unit(np.cross(normals[anchor], rng.normal(size=3)))
        if held:
            radii = size * np.array([rng.uniform(0.06, 0.3), *rng.uniform(0.005, 0.015, 2)])
        frame = np.array([along, normals[anchor], np.cross(along, normals[anchor])])
        offset = [rng.uniform(-0.8, 0.8), rng.uniform(0, 0.9), 0]
        points = original.vertices[anchor] + (points + offset) * radii @ frame
        joint = np.arange(len(original.heads)) == original.weights[anchor].argmax()
        character = with_part(character, points, faces, joint.astype(np.float32))
    return character


def with_hair(character: Character, rng: Generator) -> Character:
    """Adds cards that hang from the head, clear of the body, and move with the head alone."""
    heads = np.flatnonzero(joint_roles(character.skeleton()) == Role.HEAD)
    if not len(heads) or character.parents[heads[0]] < 0:
        return character
    size, normals, original = character.size, _normals(character), character
    down = unit(original.heads[original.parents[heads[0]]] - original.heads[heads[0]])
    length, steps = size * rng.uniform(0.04, 0.25), np.linspace(0, 1, rng.integers(3, 9))[:, None]
    for _ in range(rng.integers(2, 12)):
        anchor = _anchor(original, (Role.HEAD,), rng)
        if anchor is None or original.weights[anchor].argmax() != heads[0]:
            continue
        out = unit(normals[anchor] - down * (normals[anchor] @ down))
        path = out * size * rng.uniform(0.02, 0.07) * np.sqrt(steps) + down * length * steps**1.5
        across = np.cross(out, down) * size * rng.uniform(0.004, 0.015)
        points = original.vertices[anchor] + np.stack([path - across, path + across], axis=1)
        joint = (np.arange(len(original.heads)) == heads[0]).astype(np.float32)
        faces = grid_faces(len(steps), 2, around=False)
        character = with_part(character, points.reshape(-1, 3), faces, joint)
    return character
