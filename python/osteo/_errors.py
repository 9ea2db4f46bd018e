"""The exceptions that Osteo raises."""


class OsteoError(Exception):
    """The base class of Osteo's errors, raised when a call cannot do what it was asked."""

    __module__ = "osteo"


class InputError(OsteoError, ValueError):
    """An argument or a file is invalid. The message names it, and the element at fault."""

    __module__ = "osteo"
