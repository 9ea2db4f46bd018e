"""A skeleton's hierarchy with its names split into words, in which body parts are looked for."""

from __future__ import annotations

import re

import numpy as np

from osteo._anatomy import vocabulary
from osteo._base.words import words_of
from osteo._model.skeleton import Skeleton, ancestry

CONTROL_WORDS = vocabulary.CONTROLS | vocabulary.STAND_INS
HELPER_WORDS = vocabulary.TWISTS | vocabulary.CORRECTIVES | vocabulary.ENDS | vocabulary.TIPS
# CMU's motion captures run the side into the name, as in "lfemur".
_RUN_ON = re.compile(r"^([lr])(?=(clavicle|humerus|radius|wrist|hand|femur|tibia|foot|toes)$)")


class Hierarchy:
    """A skeleton's joints as plain lists, for searches by name and by ancestry.

    Attributes:
        words: By joint, the lower-case words of its name.
        parents: The skeleton's parents, but with Rigify's deforming bones linked to each other.
        tolerance: The distance within which two joints count as coincident.
    """

    def __init__(self, skeleton: Skeleton) -> None:
        self.skeleton, self.heads = skeleton, skeleton.heads
        self.words = [
            words_of(_RUN_ON.sub(r"\1_", name.rpartition(":")[2])) for name in skeleton.names
        ]
        self.parents: list[int] = skeleton.parents.tolist()
        # Some exporters append a number to each joint's name.
        bare = [re.sub(r"_\d+$", "", name) for name in skeleton.names]
        index = {name: joint for joint, name in enumerate(bare)}
        for joint in (j for j, name in enumerate(bare) if name.startswith("DEF-")):
            above = (
                bare[a][4:] for a in self.ancestry(joint)[1:] if bare[a][:4] in ("ORG-", "DEF-")
            )
            twins = (index[f"DEF-{name}"] for name in above if f"DEF-{name}" in index)
            self.parents[joint] = next(
                (t for t in twins if joint not in self.ancestry(t)), self.parents[joint]
            )
        self.children: list[list[int]] = [[] for _ in self.parents]
        for joint, parent in enumerate(self.parents):
            if parent >= 0:
                self.children[parent].append(joint)
        extent = np.ptp(self.heads, axis=0) if self.parents else 0
        self.tolerance = 1e-3 * float(np.linalg.norm(extent))

    def ancestry(self, joint: int) -> list[int]:
        """Returns the joint and its ancestors, nearest first."""
        return ancestry(self.parents, joint)

    def common_ancestor(self, first: int, second: int) -> int:
        """Returns the lowest common ancestor of two joints, which may be one of them, or -1."""
        above = set(self.ancestry(second))
        return next((joint for joint in self.ancestry(first) if joint in above), -1)

    def chain_between(self, top: int, bottom: int) -> list[int]:
        """Returns the joints from just below the common ancestor with `top`, down to `bottom`."""
        above = set(self.ancestry(top))
        return [joint for joint in self.ancestry(bottom) if joint not in above][::-1]

    def distance(self, first: int, second: int) -> float:
        return float(np.linalg.norm(self.heads[first] - self.heads[second]))

    def is_auxiliary(self, joint: int) -> bool:
        """Whether the joint is a control, a helper or a filler, and so no bone of the body."""
        return self._is_filler(joint) or not (CONTROL_WORDS | HELPER_WORDS).isdisjoint(
            self.words[joint]
        )

    def _is_filler(self, joint: int) -> bool:
        """Whether MakeHuman's BVH export added the joint, to span from a tail to a child's head."""
        return self.skeleton.names[joint].startswith("__")
