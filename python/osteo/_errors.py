"""The exceptions that Osteo raises."""


class OsteoError(Exception):
    """Anything that Osteo could not do."""

    __module__ = "osteo"


class InputError(OsteoError, ValueError):
    """An argument or a file is at fault. The message names it and the element."""

    __module__ = "osteo"
