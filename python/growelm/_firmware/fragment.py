"""A part of the C file: its Jinja templates, and its constants in their smallest exact form."""

import textwrap
from functools import cache
from typing import Any

import jinja2
import numpy as np

from growelm._base.fixed_point import fewest_bits, step_for
from growelm._base.types import Array
from growelm._firmware import footprint

_WORTH_SCALING = 4  # values: the code that scales them takes bytes too
_JINJA = jinja2.Environment(line_statement_prefix="%", undefined=jinja2.StrictUndefined)
_compiled = cache(_JINJA.from_string)


class Fragment:
    """`helpers` is the template of its functions, and `block` that of its part of NAME_predict.

    Both see `fields`, and the traits as `has`. `code` is the bytes that a trait takes each time.
    """

    def __init__(
        self, name: str, dtype: str, code: footprint.Table, block: str, helpers: str = ""
    ) -> None:
        self.name, self.dtype, self.code = name, dtype, code
        self.block, self.helpers = block, helpers
        self.real = np.dtype("float64" if dtype == "float64" else "float32")
        self.arrays: dict[str, Array] = {}
        self.has: dict[str, Any] = {"base": True}
        self.n_scaled = self.multiply_adds = 0  # n_scaled: arrays of bytes that stand for reals
        self.overflows, integers, real = False, dtype == "int16", _c_type(self.real)
        self.fields: dict[str, object] = {
            "name": name,
            "integers": integers,
            "real": real,
            "f": "f" * (real == "float"),
            "value": "int32_t" if integers else real,
            "sum": "int64_t" if integers else real,
        }

    def reals(self, values: Array) -> Array:
        """Rounded to the program's type. C has no literal for what overflows that."""
        info = np.finfo(self.real)
        self.overflows |= bool((np.abs(values) > info.max).any())
        return np.asarray(np.clip(values, -info.max, info.max), self.real)

    def literal(self, value: float) -> str:
        return _literals(self.reals(np.array([value])))[0]

    def walk(self, part: str, values: Array) -> None:
        """The templates declare `pointer(part, "p")`, and then `read(part, "p++")`."""
        self.arrays[part] = (self.reals(values) if values.dtype.kind == "f" else values).ravel()

    def index(self, index: str, **arrays: Array) -> None:
        """Each array becomes a field: the C expression for its value at `index`."""
        self.fields |= {part: self.indexed(part, values, index) for part, values in arrays.items()}

    def indexed(self, part: str, values: Array, index: str) -> str:
        values = self.reals(values) if values.dtype.kind == "f" else values
        if (values == values[0]).all():
            return f"({_literals(values[:1])[0]})"
        read = f"{self.name}_at({self.name}_{part}, {index})"
        if (
            values.dtype.kind == "f"
            and len(values) >= _WORTH_SCALING
            and fewest_bits(values.astype(np.float64)) == 8
        ):
            step = float(step_for(values.astype(np.float64), 8))
            self.arrays[part] = (values.astype(np.float64) / step).astype(np.int8)
            self.n_scaled += 1
            return f"(({_c_type(self.real)}){read} * {self.literal(step)})"
        self.arrays[part] = values
        return read

    @property
    def flash(self) -> int:
        code = [
            size for trait, size in self.code.items() for _ in range(int(self.has.get(trait, 0)))
        ]
        data = sum(values.nbytes for values in self.arrays.values())
        return data + footprint.code_bytes(self.dtype, code, len(self.arrays), self.n_scaled)

    def render(self, template: str, **more: object) -> str:
        def pointer(part: str, variable: str) -> str:
            return f"const {_c_type(self.arrays[part].dtype)} *{variable} = {self.name}_{part}"

        def read(part: str, address: str) -> str:
            return f"{self.name}_get({self.name}_{part}, {address})"

        fields = self.fields | more
        return _compiled(template).render(fields, has=self.has, pointer=pointer, read=read).rstrip()

    def definitions(self) -> str:
        """Its constants and its functions."""
        parts = [
            f"static const {_c_type(values.dtype)} {self.name}_{part}[{len(values)}] "
            f"{self.name}_FLASH = {{\n{_wrapped(values)}\n}};"
            for part, values in self.arrays.items()
        ]
        return "".join(
            f"{part.strip()}\n\n" for part in [*parts, self.render(self.helpers)] if part
        )


def _c_type(dtype: np.dtype) -> str:
    return {"float64": "double", "float32": "float"}.get(dtype.name, f"{dtype.name}_t")


def _literals(values: Array) -> list[str]:
    """The shortest decimals that give the numbers back. NumPy's own `str` obeys print options."""
    if values.dtype == np.float32:
        return [f"{float(np.format_float_scientific(each))}f" for each in values]
    return list(map(repr, values.tolist()))


def _wrapped(values: Array) -> str:
    lines = textwrap.fill(", ".join(_literals(values)), 98, break_on_hyphens=False)
    return textwrap.indent(lines, "  ")
