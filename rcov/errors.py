"""What the command line shows as one line, without a traceback."""

import logging

notice = logging.getLogger("rcov").warning  # for what was left out or moved, when work goes on


class InputError(ValueError):
    """A file, folder or setting cannot be used. The message names it and says why."""


def some(names: list[str], most: int = 3) -> str:
    """The first few of a list, for a message."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" * (len(names) > most))
