"""How much memory there is, so that a job too large for it is refused before it starts."""

import psutil


def physical_memory() -> int:
    return psutil.virtual_memory().total
