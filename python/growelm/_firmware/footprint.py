"""Upper bounds on the code and the stack of a program on a Cortex-M4.

Each fragment has a table of its traits' bytes. The figures are the least that cover GCC 12.2 at
-Os, with and without an FPU or -fdata-sections, on programs from tests/export/random_networks.py,
plus a margin for others. tests/export/test_cortex_m4.py holds them against the compiler.
"""

Bytes = tuple[int, int, int]  # in each of _DTYPES
Table = dict[str, Bytes]

_DTYPES = "int16", "float32", "float64"
_ARRAY, _SCALED_ARRAY = (21, 19, 18), (11, 20, 21)
FRAMES = {"int16": 112, "float32": 112, "float64": 160}
OUTER_FRAME = 96  # of the function that imputes
AVR_FRAMES = 192  # with the library's routines. tests/export/test_arduino.py measures the stack


def code_bytes(dtype: str, traits: list[Bytes], n_arrays: int, n_scaled: int) -> int:
    """With the padding between the arrays."""
    parts = [*traits, *[_ARRAY] * n_arrays, *[_SCALED_ARRAY] * n_scaled]
    return sum(part[_DTYPES.index(dtype)] for part in parts)
