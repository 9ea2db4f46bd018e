"""What each joint of a skeleton is, from its name and from the skeleton's shape.

`classify` gives every joint a `role`, in stages: `names`, `controls`, `shape`, `limbs` and `trunk`,
over a `tree`. From the roles, `build` finds the limbs and the facing, `face` lays out jaws and
eyelids, `idle` finds the joints that should take no weight, and `tails` checks the bones' tails.
`figure` has a body's spine and the segments of its limbs, and `ranges` how far each joint turns.

`humanoid` and `hand` find the named parts that retargeting and ragdolls use, over a `hierarchy`.
`sides` pairs left with right, and `vocabulary` has the words that riggers use for joints.
"""

from osteo._anatomy.classify import joint_roles
from osteo._anatomy.role import Role

__all__ = ["Role", "joint_roles"]
