"""The term that carries a trend on past the last time of training: a damped line a series."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from growelm._base.fixed_point import unsigned
from growelm._base.types import Array, Floats
from growelm._features.encoding import Encoding
from growelm._model.terms.term import Grid, Quantised, Term

MAX_SIZE, MAX_KEYS = 2**24, 2**31  # a float holds a cell below the first, and a long the second
_SCALED = "levels", "slopes", "seasons"
_CODE = {"base": (280, 260, 380), "series": (190, 190, 260), "outputs": (60, 50, 50)}

_BLOCK = """\
/* After the last time of training, the trend goes on, damped. */
const {{real}} h = x[{{time_column}}] - {{origin}}{{" - " ~ origin_rest}};
long series = {{n_keys}};
(void)features;
(void)series;
% if has.series
long key = 0, digit = 0;
for (; h > 0 && digit < {{n_digits}}; ++digit) {
  const {{real}} cell = x[{{digit_column}}];
  if (!(cell >= 0 && cell < ({{real}}){{digit_size}} && cell == ({{real}})(long)cell)) break;
  key = key * (long){{digit_size}} + (long)cell;
}
if (digit == {{n_digits}})
  for (series = 0; series < {{n_keys}} && (long){{series_key}} != key;) ++series;
% endif
for (i = 0; h > 0 && i < {{n_outputs}}; ++i) {
  const long season = (h / {{step}} < {{most}} ? (long)(h / {{step}}) : {{most}}) % {{n_seasons}};
  const {{real}} rise = ({{trend_level}} + {{trend_season}}) * (h < {{onset}} ? h / {{onset}} : 1) +
      {{trend_reach}} / ({{damping}} / h + 1);
  (void)season;
  sums[i] = {{"(int32_t)" if integers}}rise;
}
"""


@dataclass(frozen=True, eq=False)
class Trend(Term):
    """See cpp/growelm/terms/trend.cpp. `coef` is the identity."""

    kind, are_nodes = "trend", False
    timing: Floats
    columns: Floats
    sizes: Floats
    keys: Floats
    levels: Floats
    slopes: Floats
    seasons: Floats

    def scaled(self, factors: Floats | float) -> Self:
        return replace(self, **{name: self.arrays[name] * factors for name in _SCALED})

    def marked(self, encoding: Encoding) -> Encoding:
        """With readings that say that these columns' cells are read."""
        own, readings = {int(self.timing[0]), *self.columns.astype(int)}, encoding.readings or ()
        marked = (replace(each, flags=each.flags or j in own) for j, each in enumerate(readings))
        return replace(encoding, readings=tuple(marked))

    def summary(self) -> str:
        return f"a trend in each of {len(self.keys)} series" if len(self.columns) else "a trend"

    def importances(self, sizes: Floats, n_features: int) -> Floats:
        return np.zeros(n_features)

    def on_features(self, places: Array, units: Floats) -> Self:
        return self

    def describe(self) -> dict[str, Any]:
        whole = {name: self.arrays[name].astype(np.uint64) for name in ("columns", "sizes", "keys")}
        return {"trend": whole | {name: self.arrays[name] for name in ("timing", *_SCALED)}}

    @classmethod
    def restore(cls, fields: Any, coef: Floats, n_features: int) -> Self | None:
        if not fields.has("trend"):
            return None
        own, m = fields.section("trend"), coef.shape[1]
        timing, columns = own.array("timing", 5), own.array("columns", None, dtype="uint64")
        own.require(timing[0] % 1 == 0 and (timing[2:] > 0).all(), "timing", "well formed")
        sizes = own.array("sizes", len(columns), dtype="uint64") * 1.0
        are_small = ((sizes > 0) & (sizes <= MAX_SIZE)).all() and np.log2(sizes).sum() <= 31
        own.require(are_small, "sizes", f"from 1 to {MAX_SIZE}, with a product up to {MAX_KEYS}")
        keys = own.array("keys", None, dtype="uint64") * 1.0
        are_sorted = (np.diff(keys, append=sizes.prod()) > 0).all()
        own.require(
            (are_sorted and len(keys) * len(sizes) > 0) or len(keys) + len(sizes) == 0,
            "keys",
            "those of some series, in rising order",
        )
        levels, slopes = (own.array(name, len(keys) + 1, m) for name in ("levels", "slopes"))
        return cls(
            np.eye(m), timing, columns, sizes, keys, levels, slopes, own.array("seasons", None, m)
        )

    def to_onnx(self, graph: Any, features: str) -> str:
        column, origin, onset, damping, step = self.timing
        time = graph("Gather", graph.rows, [int(column)], axis=1)
        h = graph.centred(time, np.array([origin]))
        h = graph("Where", graph("Greater", h, 0.0), h, 0.0)
        series = np.zeros(1, np.int64)
        if len(self.columns):
            x = graph("Gather", graph.rows, self.columns.astype(np.int64), axis=1)
            is_inside = graph("And", graph("GreaterOrEqual", x, 0.0), graph("Less", x, self.sizes))
            digits = graph("Cast", graph("Where", is_inside, x, 0.0), to=graph.index_type)
            is_whole = graph("Equal", graph("Cast", digits, to=graph.real_type), x)
            worth = (self.sizes.prod() / self.sizes.cumprod()).astype(np.int64)
            parts = graph("Where", is_whole, graph("Mul", digits, worth), MAX_KEYS)
            key = graph("ReduceSum", parts, [1], keepdims=0)
            series = graph.find(self.keys.astype(np.int64), key)
        begun = graph("Min", graph("Div", h, onset), 1.0)
        damped = graph("Div", h, graph("Add", h, damping))
        level, reach = (graph("Gather", each, series) for each in (self.levels, self._reaches))
        count = graph("Min", graph("Reshape", graph("Div", h, step), [-1]), float(MAX_SIZE))
        season = graph("Mod", graph("Cast", count, to=graph.index_type), len(self.seasons))
        level = graph("Add", level, graph("Gather", self.seasons, season))
        return str(graph("Add", graph("Mul", level, begun), graph("Mul", reach, damped)))

    @property
    def _reaches(self) -> Floats:
        """What the slopes add in the end."""
        return np.asarray(self.slopes * self.timing[3])

    def quantised(self, grid: Grid) -> Quantised:
        """It is computed in floats, and only then becomes an integer of 30 bits."""
        most = sum(np.abs(each).max(axis=0) for each in (self.levels, self._reaches, self.seasons))
        steps = np.where(most > 0, most, 1) * 2.0**-30
        return Quantised(self, steps, steps, 32, {})

    def to_c(self, program: Any, integers: Quantised | None) -> Any:
        c, (column, origin, onset, damping, step) = program.fragment(_CODE, _BLOCK), self.timing
        unit, rest = integers.steps if integers else 1, origin - float(c.reals(origin))
        numbers = {
            "origin": origin,
            "origin_rest": rest,
            "onset": onset,
            "damping": damping,
            "step": step,
        }
        c.fields |= {name: f"({c.literal(value)})" for name, value in numbers.items()}
        c.fields |= {"time_column": int(column), "n_keys": len(self.keys)}
        lines = {"trend_level": self.levels / unit, "trend_reach": self._reaches / unit}
        c.index(f"series * {len(self)} + i", **{k: each.ravel() for k, each in lines.items()})
        c.index(f"season * {len(self)} + i", trend_season=(self.seasons / unit).ravel())
        c.fields |= {
            "n_digits": len(self.columns),
            "n_seasons": len(self.seasons),
            "most": MAX_SIZE,
        }
        c.has["series"] = len(self.columns) > 0
        if c.has["series"]:
            c.index("digit", digit_column=unsigned(self.columns), digit_size=unsigned(self.sizes))
            c.index("series", series_key=unsigned(self.keys))
        return c
