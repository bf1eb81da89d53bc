"""Which values of a 16-bit photo become black and white."""

from typing import NamedTuple


class Levels(NamedTuple):
    """The stored values that map to 0 and to 255."""

    black: int
    white: int


def white_level_for(peak: int) -> int:
    """The full scale of the shallowest usual sensor that can give this value."""
    return next(2**bits - 1 for bits in (8, 10, 12, 14, 16) if peak < 2**bits)
