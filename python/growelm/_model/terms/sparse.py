"""The sparse term: a weight for each category, each token of a text, each column of a sparse X."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from growelm._base.fixed_point import NODE_BITS, signed, step_for, unsigned
from growelm._base.types import Array, Floats
from growelm._core import core
from growelm._data.containers import Rows, with_columns
from growelm._features.encoding import Encoding
from growelm._model.terms.term import Grid, Quantised, Term
from growelm._targets.link import Link

# The keys of cpp/growelm/terms/sparse_columns.hpp. Two more add nothing to the outputs: the mean
# and the deviation of a column's share, as far as the background cannot show them. That holds no
# text, and few columns of a sparse X.
MISSING, ENTRY, CENTRE, DEVIATION, FIRST_CODE = 0, 2, 3, 4, 8
SLOTS, FIRST_PAIR, FIRST_HASH = 2**19, 2**51, 2**52

_CODE = {"base": (270, 270, 310), "outputs": (60, 60, 60), "wide": (120, 120, 120)}

_BLOCK = """\
(void)features;
% if has.entries
{{pointer("entry_weights", "w")}};
for (long entry = 0; entry < {{n_entries}}; ++entry, w += {{n_outputs}}) {
  const {{real}} given = x[{{entry_column}}], limit = {{entry_limit}};
  const {{real}} cell = given > limit ? limit : given < -limit ? -limit : given;
  if (cell != cell) continue;
  fault += given - given;
  for (i = 0; i < {{n_outputs}}; ++i) sums[i] += {{read("entry_weights", "w + i")}} * cell;
}
% else
/* A weight for a category, or for a pair of cells. Its key is found by binary search. */
{{pointer("key_weights", "w")}};
for (long table = 0; table < {{n_tables}}; ++table) {
  const long column = {{table_column}}, partner = {{table_partner}};
  long place = 0, last = {{n_keys}} - 1;
  {{key}} key = ({{key}})table;
  for (i = 0; i < 2; ++i) {
    const {{real}} cell = x[i ? partner : column];
    const long size = i ? {{sizes[1]}} : {{sizes[0]}};
    key *= ({{key}})size;
    if (cell != cell || (i && partner == column)) continue;
    if (!(cell >= 0 && cell < ({{real}})(size - 1) && cell == ({{real}})(long)cell)) break;
    key += ({{key}})((long)cell + 1);
  }
  if (i < 2) continue;
  while (place < last) {
    const long middle = (place + last) / 2;
    if ({{read("keys", name ~ "_keys + middle")}} < key) place = middle + 1;
    else last = middle;
  }
  if ({{read("keys", name ~ "_keys + place")}} != key) continue;
  for (i = 0; i < {{n_outputs}}; ++i)
    sums[i] += ({{sum}}){{read("key_weights", "w + place * " ~ n_outputs ~ " + i")}}{{one}};
}
% endif
"""


@dataclass(frozen=True, eq=False)
class Sparse(Term):
    """Its columns of the hidden layer are its sums, so `coef` is the identity.

    A known category's weight includes its words. Tokens serve only the other cells.
    """

    kind, are_nodes = "sparse", False
    column: Floats  # of X, for each row of the weights. They are sorted by it, and then by key
    key: Floats
    weights: Floats
    limits: Floats = field(default_factory=lambda: np.empty(0))  # on the size of each ENTRY

    @classmethod
    def sum_of(cls, parts: list[dict[str, Floats]]) -> Self:
        column, key = (
            np.concatenate([part[name].ravel() for part in parts]) for name in ("column", "key")
        )
        order = np.lexsort([key, column])
        column, key = column[order], key[order]
        first = np.flatnonzero((np.diff(column, prepend=-1) != 0) | (np.diff(key, prepend=-1) != 0))
        weights = np.add.reduceat(np.vstack([part["weights"] for part in parts])[order], first)
        return cls(np.eye(weights.shape[1]), column[first], key[first], weights)

    def scaled(self, factors: Floats | float) -> Self:
        return replace(self, weights=self.weights * factors)

    @property
    def are_pairs(self) -> Array:
        return (self.key >= FIRST_PAIR) & (self.key < FIRST_HASH)

    def keyed(self, key: int) -> tuple[Array, Floats]:
        """The columns that have this key, and their weights."""
        return self.column[self.key == key].astype(np.intp), self.weights[self.key == key]

    def sums(self, cells: Rows) -> Floats:
        """(N, m), for the term of one input, and its cells: one column, a pair or a sparse X."""
        key = np.where(self.are_pairs, FIRST_PAIR + SLOTS**2 + self.key % SLOTS**2, self.key)
        arrays = self.arrays | {"column": self.column * (key == ENTRY), "key": key}
        alone = core.Network(
            Encoding(cells.shape[1], np.empty((0, 6))).to_core(),
            "sigmoid",
            [(self.kind, arrays)],
            np.zeros(self.weights.shape[1]),
            Link().to_core(self.coef.shape[1]),
            core.Precision.float64,
        )
        return np.asarray(alone.predict(cells, False, 1)[0])

    def on_columns(self, filled: Array) -> Self:
        own = np.isin(self.column, filled) & (self.key == ENTRY)
        column = filled.searchsorted(self.column[own]).astype(np.float64)
        return type(self)(
            self.coef, column, self.key[own], self.weights[own], self.limits[own[self.key == ENTRY]]
        )

    def add_other_shares(self, rows: Rows, filled: Array, values: Floats, base: Floats) -> None:
        (columns, weights), (_, centres) = self.keyed(ENTRY), self.keyed(CENTRE)
        own = ~np.isin(columns, filled)
        x = np.nan_to_num(np.asarray(with_columns(rows, columns[own])), copy=False)
        x.clip(-self.limits[own], self.limits[own], out=x)
        values[:, columns[own]] = x[:, :, None] * weights[own] - centres[own]
        base += centres[own].sum(axis=0)

    def other_deviations(self, encoding: Encoding) -> Floats:
        found = np.zeros((encoding.n_columns, len(self)))
        columns, deviations = self.keyed(DEVIATION)
        found[columns] = deviations
        found[[] if encoding.filled is None else encoding.filled] = 0
        return found

    def summary(self) -> str:
        return f"{np.count_nonzero(~np.isin(self.key, [CENTRE, DEVIATION]))} sparse weights"

    def importances(self, sizes: Floats, n_features: int) -> Floats:
        return np.zeros(n_features)

    def on_features(self, places: Array, units: Floats) -> Self:
        return self

    def describe(self) -> dict[str, Any]:
        numbers = {"column": self.column.astype(np.uint64), "key": self.key.astype(np.uint64)}
        return {"sparse": numbers | {"weights": self.weights, "limits": self.limits}}

    @classmethod
    def restore(cls, fields: Any, coef: Floats, n_features: int) -> Self | None:
        if not fields.has("sparse"):
            return None
        own = fields.section("sparse")
        weights = own.array("weights", None, coef.shape[1])
        column, key = (own.array(name, len(weights), dtype="uint64") for name in ("column", "key"))
        own.require((key < 2 * FIRST_HASH).all(), "key", "below 2**53")
        own.require((column[:-1] <= column[1:]).all(), "column", "in rising order")
        are_centred = np.array_equal(column[key == ENTRY], column[key == CENTRE])
        own.require(are_centred, "key", "that of a centre for each entry")
        own.require(~np.isin(key, [CENTRE, DEVIATION]).all(), "key", "that of some weight")
        limits = own.array("limits", np.count_nonzero(key == ENTRY), least=0)
        return cls(np.eye(coef.shape[1]), column, key, weights, limits)

    def _lookups(self) -> tuple[Array, list[int], Array, Floats]:
        """What exports take: tables of (column, partner), two sizes, sorted keys and weights.

        A key has three digits: its table, and each cell's slot. A lone column is its own partner,
        whose slot is 0.
        """
        is_pair = self.are_pairs
        own = is_pair | (self.key == MISSING) | ((self.key >= FIRST_CODE) & (self.key < FIRST_PAIR))
        column, key = (each.astype(np.int64) for each in (self.column, self.key))
        partner = np.where(is_pair, (key - FIRST_PAIR) // SLOTS**2, column)
        first = np.where(is_pair, key // SLOTS % SLOTS, np.maximum(key - FIRST_CODE + 1, 0))
        digits = np.array([column, partner, first, key % SLOTS * (partner != column)])[:, own]
        tables, number = np.unique(digits[:2], axis=1, return_inverse=True)
        sizes = (digits[2:].max(axis=1) + 1).tolist()
        keys = (number.ravel() * sizes[0] + digits[2]) * sizes[1] + digits[3]
        return tables, sizes, np.sort(keys), self.weights[own][np.argsort(keys)]

    def to_onnx(self, graph: Any, features: str) -> str:
        columns, weights = self.keyed(ENTRY)
        if len(columns):
            x = graph("Gather", graph.rows, columns.astype(np.int64), axis=1)
            x = graph("Where", graph("Equal", x, x), x, 0.0)
            clipped = graph("Min", graph("Max", x, -self.limits), self.limits)
            return str(graph("Gemm", graph("Add", clipped, graph("Sub", x, x)), weights))
        tables, sizes, keys, weights = self._lookups()
        key: Any = np.arange(tables.shape[1])
        is_usable: Any = np.True_
        for columns, size, is_read in zip(
            tables, sizes, (True, tables[0] != tables[1]), strict=True
        ):
            x = graph(
                "Where", np.array(is_read), graph("Gather", graph.rows, columns, axis=1), np.nan
            )
            is_inside = graph("And", graph("GreaterOrEqual", x, 0.0), graph("Less", x, size - 1.0))
            slot = graph("Add", graph("Where", is_inside, x, -1.0), 1.0)
            slot = graph("Cast", slot, to=graph.index_type)
            is_whole = graph("Equal", graph("Cast", slot, to=graph.real_type), graph("Add", x, 1.0))
            lacks_slot = graph("Xor", graph("And", is_inside, is_whole), graph("Equal", x, x))
            is_usable = graph("And", is_usable, graph("Not", lacks_slot))
            key = graph("Add", graph("Mul", key, size), slot)
        rows = graph("Where", is_usable, graph.find(keys, key), len(keys))
        found = graph("Gather", np.vstack([weights, 0 * weights[0]]), rows)
        return str(graph("ReduceSum", found, [1], keepdims=0))

    def quantised(self, grid: Grid) -> Quantised:
        if (self.key == ENTRY).any():
            raise ValueError(
                "dtype='int16' cannot hold a weight for each column of a sparse X. Export this "
                "model in float32."
            )
        steps = step_for(self._lookups()[3], 16)
        rounded = replace(self, weights=np.rint(self.weights / steps) * steps)
        return Quantised(rounded, steps, steps * 2.0**-NODE_BITS, 16, {})

    def to_c(self, program: Any, integers: Quantised | None) -> Any:
        c, (columns, weights) = program.fragment(_CODE, _BLOCK), self.keyed(ENTRY)
        c.has["entries"] = len(columns) > 0
        if len(columns):
            c.walk("entry_weights", weights)
            c.index("entry", entry_column=unsigned(columns), entry_limit=self.limits)
            c.fields["n_entries"], c.multiply_adds = len(columns), weights.size
            return c
        tables, sizes, keys, weights = self._lookups()
        c.walk("key_weights", signed(weights / integers.steps, 16) if integers else weights)
        c.walk("keys", unsigned(keys))
        c.index("table", table_column=unsigned(tables[0]), table_partner=unsigned(tables[1]))
        c.has["wide"] = tables.shape[1] * sizes[0] * sizes[1] > 2**32
        c.fields |= {"n_tables": tables.shape[1], "n_keys": len(keys), "sizes": sizes}
        c.fields["key"] = "uint64_t" if c.has["wide"] else "uint32_t"
        c.fields["one"] = f" * {2**NODE_BITS}" if integers else ""
        return c
