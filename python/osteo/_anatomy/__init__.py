"""What each joint of a skeleton is, from its name and from the skeleton's shape."""

from osteo._anatomy.classify import joint_roles
from osteo._anatomy.role import Role

__all__ = ["Role", "joint_roles"]
