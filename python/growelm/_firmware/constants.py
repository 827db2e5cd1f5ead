"""A program's constants, each in the smallest form that loses nothing."""

import textwrap

import numpy as np

from growelm._base.types import Array
from growelm._firmware.fixed_point import fewest_bits, step_for

_WORTH_SCALING = 4  # values: the code that scales them takes bytes too


def c_type(dtype: np.dtype) -> str:
    return {"float64": "double", "float32": "float"}.get(dtype.name, f"{dtype.name}_t")


def whole_numbers(values: Array) -> Array:
    """Of values that are not negative."""
    return values.astype(np.min_scalar_type(int(values.max(initial=0))))


class Constants:
    """Collects the arrays, and gives the C expressions that read them."""

    def __init__(self, name: str, real: str) -> None:
        self.name, self.real = name, np.dtype(real)
        self.real_type = c_type(self.real)
        self.arrays: dict[str, Array] = {}
        self.n_scaled = 0  # arrays of bytes that stand for reals
        self.overflows = False

    def reals(self, values: Array | float) -> Array:
        """Rounded to the program's type. C has no literal for what overflows that."""
        info = np.finfo(self.real)
        self.overflows |= bool((np.abs(values) > info.max).any())
        return np.asarray(np.clip(values, -info.max, info.max), self.real)

    def real_literal(self, value: float) -> str:
        return _literals(self.reals(np.array([value])))[0]

    def walked(self, part: str, values: Array) -> str:
        """An array that the code walks with a pointer. Gives its C type."""
        self.arrays[part] = (self.reals(values) if values.dtype.kind == "f" else values).ravel()
        return c_type(self.arrays[part].dtype)

    def indexed(self, part: str, values: Array, index: str) -> str:
        """Gives the expression for the value at `index`."""
        values = self.reals(values) if values.dtype.kind == "f" else values
        if (values == values[0]).all():
            return f"({_literals(values[:1])[0]})"
        read = f"{self.name}_{part}[{index}]"
        if (
            values.dtype.kind == "f"
            and len(values) >= _WORTH_SCALING
            and fewest_bits(values.astype(np.float64)) == 8
        ):
            step = float(step_for(values.astype(np.float64), 8))
            self.arrays[part] = (values.astype(np.float64) / step).astype(np.int8)
            self.n_scaled += 1
            return f"(({self.real_type}){read} * {self.real_literal(step)})"
        self.arrays[part] = values
        return read

    def definitions(self) -> str:
        return "".join(
            f"static const {c_type(values.dtype)} {self.name}_{part}[{len(values)}] = {{\n"
            + "".join(f"  {line}\n" for line in _wrapped(values))
            + "};\n\n"
            for part, values in self.arrays.items()
        )


def _literals(values: Array) -> list[str]:
    """NumPy prints the shortest decimal that gives the same number back."""
    return [each + "f" * (values.dtype == np.float32) for each in values.astype(str).tolist()]


def _wrapped(values: Array) -> list[str]:
    return textwrap.wrap(", ".join(_literals(values)), 98, break_on_hyphens=False)
