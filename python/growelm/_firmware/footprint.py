"""Upper bounds on the code and the stack of a program on a Cortex-M4.

The figures are the least that cover GCC 12.2 at -Os, with and without an FPU or -fdata-sections, on
950 programs from tests/export/random_networks.py. The margin covers what the same fit to two thirds
of them missed on the rest. tests/export/test_cortex_m4.py holds them against the compiler.
The figures for direct links are wide estimates: no budget of bytes rests on them.
"""

from growelm._firmware.constants import Constants

# In bytes, for int16, float32 and float64.
_BASE, _ARRAY, _SCALED_ARRAY = (29, 21, 24), (21, 19, 18), (11, 20, 21)
_MARGIN, _FRAMES = (40, 40, 64), (112, 112, 160)
_TRAITS = {
    "features": (149, 1, 48),
    "outputs": (39, 48, 46),
    "unread": (40, 40, 56),
    "log": (87, 0, 0),
    "curves": (20, 0, 0),
    "numbers": (57, 54, 95),
    "asinh": (133, 18, 52),
    "missing": (10, 37, 47),
    "equals": (18, 14, 24),
    "lookup": (34, 44, 56),
    "dials": (233, 257, 398),
    "gaps": (0, 7, 22),
    "limit": (0, 42, 56),
    "nodes": (29, 51, 53),
    "dense": (55, 13, 15),
    "sparse": (32, 38, 49),
    "boxes": (50, 87, 64),
    "links": (140, 60, 100),
    "skips": (12, 16, 24),
    "relu": (0, 31, 45),
    "sigmoid": (69, 43, 83),
    "tanh": (95, 0, 0),
    "sine": (57, 8, 14),
    "gaussian": (112, 17, 42),
}


def _column(traits: set[str], constants: Constants) -> int:
    return 0 if "integers" in traits else constants.real.itemsize // 4


def code_bytes(traits: set[str], constants: Constants) -> int:
    """With the padding between the arrays."""
    parts = [_BASE, _MARGIN, *(_TRAITS[trait] for trait in traits & set(_TRAITS))]
    parts += [_ARRAY] * len(constants.arrays) + [_SCALED_ARRAY] * constants.n_scaled
    return sum(part[_column(traits, constants)] for part in parts)


def stack_bytes(traits: set[str], constants: Constants, n_features: int, n_outputs: int) -> int:
    a_sum = 8 if "integers" in traits else constants.real.itemsize
    arrays = n_features * constants.real.itemsize + n_outputs * a_sum
    return _FRAMES[_column(traits, constants)] + arrays
