"""Whether a count can be put down to chance."""

import math

from scipy.special import rel_entr

SMALL_CHANCE = 0.001
_MAX_EXPECTED = 0.9


def is_unexpected(count: float, total: int, expected: float) -> bool:
    """Whether so many of `total` are too many for the `expected` share, by Chernoff's bound."""
    share, expected = count / max(total, 1), min(expected, _MAX_EXPECTED)
    divergence = rel_entr(share, expected) + rel_entr(1 - share, 1 - expected)
    return bool(share > expected and total * divergence > -math.log(SMALL_CHANCE))
