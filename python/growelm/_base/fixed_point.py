"""Fixed-point numbers. Every scale is a power of two, so rounding twice changes nothing."""

import numpy as np

from growelm._base.types import Array, Floats

FEATURE_BITS = 29  # a feature saturates at ±2²⁹
NODE_BITS = 30  # after the point, in a node's value


def largest(bits: int) -> int:
    return int(2 ** (bits - 1) - 1)


def power_above(values: Array | float) -> Floats:
    """The least power of two that is not below; 1 for 0."""
    fractions, exponents = np.frexp(values)
    return np.asarray(np.ldexp(1.0, exponents - (fractions == 0.5)))


def step_for(values: Floats, bits: int) -> Floats:
    """For each column: the finest grid on which it fits these bits."""
    return power_above(np.abs(values).max(axis=0, initial=0) / largest(bits))


def fewest_bits(values: Floats) -> int:
    return 16 if (values % step_for(values, 8)).any() else 8


def signed(values: Floats, bits: int) -> Array:
    return np.asarray(np.rint(values).clip(-largest(bits), largest(bits)), f"int{bits}")


def unsigned(values: Array) -> Array:
    """In the smallest type that holds them."""
    return values.astype(np.min_scalar_type(int(values.max(initial=0))))
