"""Data augmentation: varied copies of a character, with weights that its artist would paint."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array

from osteo import rotations
from osteo._anatomy import Role, joint_roles
from osteo._base.arrays import Bools, Doubles
from training.corpus import Character
from training.weights import accessories
from training.weights.face_rigs import can_take_face_rig, with_face_rig

# Groups of roles that some rigs have and others lack.
_OPTIONAL = (
    (Role.FINGER, Role.THUMB, Role.PALM),
    (Role.PALM,),
    (Role.TWIST,),
    (Role.FACE, Role.EYELID),
    (Role.FACE, Role.EYELID, Role.EYE, Role.JAW, Role.MOUTH, Role.EAR),
    (Role.HAIR, Role.CLOTH, Role.SOFT),
    (Role.TOE,),
)


def augmented(character: Character, rng: Generator) -> Character:
    """Returns a copy of the character with a random choice of this module's augmentations."""
    changes = (
        (0.5, without_optional_joints),
        (0.35, without_random_joints),
        (0.2, with_split_bones),
        (0.85, reshaped),
        (0.15, subdivided),
        (0.35, with_new_head),
        (0.25, accessories.with_garment),
        (0.25, accessories.with_props),
        (0.15, accessories.with_hair),
        (0.35, with_tails),
    )
    for chance, change in changes:
        if rng.random() < chance:
            character = change(character, rng)
    return replace(character, names=None) if rng.random() < 0.3 else character


def skinning_matrices(character: Character, linear: Doubles) -> Doubles:
    """Returns (joints, 3, 4) skinning matrices that keep each joint attached to its parent.

    `linear` has each joint's 3 by 3 transform about its head, in model space.
    """
    heads, moved = character.heads, character.heads.copy()
    for joint, parent in enumerate(character.parents):
        if parent >= 0:
            moved[joint] = moved[parent] + linear[parent] @ (heads[joint] - heads[parent])
    shifts = moved - np.einsum("jab,jb->ja", linear, heads)
    return np.concatenate([linear, shifts[:, :, None]], axis=2)


def random_rotations(character: Character, angle: float, rng: Generator) -> Doubles:
    """Returns the (joints, 3, 3) model-space rotations of a random pose.

    Each deforming joint's rotation vector has a standard deviation of `angle` on each axis.
    """
    vectors = rng.normal(0, angle, character.heads.shape) * character.deform[:, None]
    joint_rotations = rotations.to_matrix(rotations.from_vector(vectors))
    for joint, parent in enumerate(character.parents):
        if parent >= 0:
            joint_rotations[joint] = joint_rotations[parent] @ joint_rotations[joint]
    return joint_rotations


def reshaped(character: Character, rng: Generator) -> Character:
    """Poses the character a little, and changes the length and girth of its parts."""
    axes = character.skeleton().tails - character.heads
    axes /= np.maximum(np.linalg.norm(axes, axis=1, keepdims=True), 1e-12)
    scales = rng.normal(0, rng.uniform(0.02, 0.09), (len(axes), 2))
    for joint, parent in enumerate(character.parents):
        scales[joint] += 0.9 * scales[parent] if parent >= 0 else 0
    length, girth = np.exp(scales.T + [[0], [rng.normal(0, 0.1)]])[:, :, None, None]
    along = axes[:, :, None] * axes[:, None, :]
    linear = random_rotations(character, rng.uniform(0, 0.16), rng)
    matrices = skinning_matrices(character, linear @ (length * along + girth * (np.eye(3) - along)))
    blended = (csr_array(character.weights) @ matrices.reshape(-1, 12)).reshape(-1, 3, 4)
    squash = np.exp(rng.normal(0, 0.1, 3))

    def moved(points: Doubles, by: Doubles) -> Doubles:
        result: Doubles = (np.einsum("nab,nb->na", by[:, :, :3], points) + by[:, :, 3]) * squash
        return result

    return replace(
        character,
        vertices=moved(character.vertices, blended),
        heads=moved(character.heads, matrices),
        tails=None if character.tails is None else moved(character.tails, matrices),
    )


def without_joints(character: Character, gone: Bools, *, always: bool = False) -> Character:
    """Removes the `gone` joints, and gives the weight and the children of each to its parent.

    A joint is kept if it is a root, or if its parent does not deform and `always` is false.
    """
    parents, weights, deform = character.parents.copy(), character.weights.copy(), character.deform
    gone = gone & (parents >= 0) & (deform[parents] | always)
    for joint in np.flatnonzero(gone)[::-1]:
        weights[:, parents[joint]] += weights[:, joint]
        parents[parents == joint] = parents[joint]
    kept = np.flatnonzero(~gone)
    new_indices = np.append(np.cumsum(~gone) - 1, -1).astype(np.int32)
    return replace(
        character,
        weights=weights[:, kept],
        heads=character.heads[kept],
        parents=new_indices[parents[kept]],
        names=character.names and tuple(character.names[joint] for joint in kept),
        tails=None if character.tails is None else character.tails[kept],
    )


def with_new_head(character: Character, rng: Generator) -> Character:
    if not can_take_face_rig(character):
        return character
    skeleton = character.skeleton()
    skull = int((joint_roles(skeleton) == Role.HEAD).argmax())
    inside = skeleton.below(skull) & (np.arange(len(skeleton)) != skull)
    return with_face_rig(without_joints(character, inside, always=True), rng)


def without_optional_joints(character: Character, rng: Generator) -> Character:
    roles = [role for group in _OPTIONAL if rng.random() < 0.25 for role in group]
    return without_joints(character, np.isin(joint_roles(character.skeleton()), roles))


def without_random_joints(character: Character, rng: Generator) -> Character:
    """Drops some small branches, and some joints in the middle of chains."""
    parents = character.parents
    weight_fractions = character.weights.mean(axis=0)
    for joint in np.flatnonzero(parents >= 0)[::-1]:
        weight_fractions[parents[joint]] += weight_fractions[joint]
    gone = (weight_fractions < 0.05) & (rng.random(len(parents)) < 0.12)
    for joint in np.flatnonzero(parents >= 0):
        gone[joint] |= gone[parents[joint]]
    children = np.bincount(parents[parents >= 0], minlength=len(parents))
    in_chain = (children == 1) & (children[parents] == 1)
    return without_joints(character, gone | (in_chain & (rng.random(len(parents)) < 0.08)))


def with_split_bones(character: Character, rng: Generator) -> Character:
    """Cuts long bones in two, as Rigify does, or gives them a twist joint, as engines do."""
    skeleton, size = character.skeleton(), character.size
    lengths = np.linalg.norm(skeleton.tails - skeleton.heads, axis=1)
    limbs = np.isin(
        joint_roles(skeleton), (Role.UPPER_ARM, Role.LOWER_ARM, Role.UPPER_LEG, Role.LOWER_LEG)
    )
    children = np.bincount(character.parents + 1, minlength=len(lengths) + 1)[1:]
    in_chain, blend = rng.random() < 0.7, rng.uniform(0.25, 0.5)
    chosen = limbs & skeleton.deform & (children == 1) & (lengths > 0.06 * size)
    for joint in np.flatnonzero(chosen)[::-1].tolist():
        head, axis = skeleton.heads[joint], skeleton.tails[joint] - skeleton.heads[joint]
        along = (character.vertices - head) @ axis / (axis @ axis)
        ramp = np.clip(0.5 + (along - 0.5) / (2 * blend), 0, 1)
        taken = character.weights[:, joint] * ramp**2 * (3 - 2 * ramp)
        weights = np.insert(character.weights, joint + 1, taken, axis=1)
        weights[:, joint] = np.maximum(weights[:, joint] - taken, 0)
        parents = character.parents + (character.parents >= joint + (not in_chain))
        names = list(character.names or skeleton.names)
        names.insert(joint + 1, names[joint] + (".001" if in_chain else "_twist"))
        character = replace(
            character,
            weights=weights,
            heads=np.insert(character.heads, joint + 1, head + axis / 2, axis=0),
            parents=np.insert(parents, joint + 1, joint).astype(np.int32),
            names=tuple(names),
            tails=None,
        )
    return character


def subdivided(character: Character, rng: Generator) -> Character:
    """Splits each triangle of a coarse mesh in four, once or twice."""
    for _ in range(rng.integers(1, 3)):
        if len(character.faces) > 6000:
            break
        sides = np.sort(character.faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1)
        edges, middles = np.unique(sides, axis=0, return_inverse=True)
        six = np.hstack([character.faces, middles.reshape(-1, 3) + len(character.vertices)])
        character = replace(
            character,
            vertices=np.vstack([character.vertices, character.vertices[edges].mean(axis=1)]),
            weights=np.vstack([character.weights, character.weights[edges].mean(axis=1)]),
            faces=six[:, [0, 3, 5, 3, 1, 4, 5, 4, 2, 3, 4, 5]].reshape(-1, 3).astype(np.int32),
        )
    return character


def with_tails(character: Character, rng: Generator) -> Character:
    """Adds tails, which the corpus lacks, as a rigger would.

    A bone runs to its child, or else through the surface that it moves.
    """
    if character.tails is not None:
        return character
    heads, tails = character.heads, character.skeleton().tails.copy()
    areas = np.bincount(
        character.faces.ravel(), np.repeat(character.face_areas(), 3), len(character.vertices)
    )
    area_weights = character.weights * areas[:, None]
    centres = (
        area_weights.T @ character.vertices / np.maximum(area_weights.sum(axis=0), 1e-30)[:, None]
    )
    ends = character.deform & ~np.isin(np.arange(len(heads)), character.parents)
    ends |= character.deform & np.isin(joint_roles(character.skeleton()), (Role.HEAD, Role.JAW))
    reach = (centres - heads) * rng.uniform(1.1, 2, (len(heads), 1))
    reach += rng.normal(0, 0.15, heads.shape) * np.linalg.norm(reach, axis=1, keepdims=True)
    tails[ends] = (heads + reach)[ends]
    return replace(character, tails=tails)
