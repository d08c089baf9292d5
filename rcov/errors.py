"""The error that the command line shows as one line, without a traceback."""


class InputError(ValueError):
    """A file, folder or setting cannot be used. The message names it and says why."""
