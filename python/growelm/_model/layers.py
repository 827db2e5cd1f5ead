"""A network as the package sees it. `Network` is the face that users see."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from sklearn.utils import gen_batches

from growelm._base.types import Array, Floats
from growelm._core import core
from growelm._core.threads import map_in_threads, thread_count
from growelm._data.arrays import is_mapped
from growelm._data.containers import Rows, like, with_columns
from growelm._data.notices import Notices
from growelm._data.tensors import TensorRows, on_host
from growelm._data.texts import TextRows
from growelm._features.encoding import Encoding
from growelm._model.background import MAX_ROWS
from growelm._model.explanation import Explanation, adding_up_to, shares_of_exp
from growelm._model.imputation import Imputation, mean_of
from growelm._model.on_device import run_network
from growelm._model.synthetic_rows import synthetic_rows
from growelm._model.terms import Linear, Nodes, Term
from growelm._model.terms.term import frozen
from growelm._targets import Values
from growelm._targets.link import Link

What = Literal["predict", "hidden", "encode"]

_CELLS_AT_ONCE = 2**21


@dataclass(eq=False, repr=False)
class Layers:
    """outputs = intercept + the sum of the terms on the encoded features."""

    encoding: Encoding
    terms: Sequence[Term]  # in the order of `KINDS`. Empty ones are left out, but for `Nodes`
    intercept: Floats
    dtype: str = "float64"
    link: Link = field(default_factory=Link)
    background: Floats | None = None
    imputation: Imputation | None = None

    def __post_init__(self) -> None:
        self.intercept = frozen(self.intercept)
        self.terms = tuple(term for term in self.terms if len(term) or isinstance(term, Nodes))
        self.nodes = next(term for term in self.terms if isinstance(term, Nodes))
        self.background = None if self.background is None else frozen(self.background)
        self.n_features = len(self.encoding.features)
        self.n_nodes = sum(term.n_nodes for term in self.terms)
        self.coef = frozen(np.vstack([term.coef for term in self.terms]))
        self.compiled = core.Network(
            self.encoding.to_core(imputed=self.imputation),
            self.nodes.activation,
            [(term.kind, term.arrays) for term in self.terms],
            self.intercept,
            self.link.to_core(len(self.intercept)),
            getattr(core.Precision, self.dtype),
        )

    @property
    def is_plain(self) -> bool:
        """Whether a plain estimator could have made it."""
        are_smooth = all(isinstance(term, Linear | Nodes) for term in self.terms)
        return self.encoding.is_plain and are_smooth and self.link.is_trivial

    def run(
        self,
        what: What,
        numbers: Rows,
        n_threads: int | None = None,
        notices: Notices | None = None,
    ) -> Floats:
        """`numbers` are what the encoding makes of X. `notices` hears of far values."""
        return np.asarray(on_host(self.answer(what, numbers, n_threads, notices)))

    def answer(
        self,
        what: What,
        numbers: Rows,
        n_threads: int | None,
        notices: Notices | None,
        convert: Callable[[Floats], Array] | None = None,
    ) -> Any:
        """As `run`, and then converted. A tensor gets a tensor."""
        if numbers.shape[1] == self.encoding.n_filled < self.encoding.n_columns:  # made-up rows
            return self.compact.answer(what, numbers, n_threads, None, convert)
        if isinstance(numbers, TensorRows) and self.is_plain:
            result = self._run_on_device(what, numbers, notices)
        else:
            average = self._mean_prediction if what == "predict" else _mean
            result = self._run(getattr(self.compiled, what), numbers, n_threads, notices, average)
        if convert and not isinstance(getattr(convert, "__self__", None), Values):
            result = on_host(result)  # values are only reshaped, which a tensor can be too
        return like(numbers, convert(result) if convert else result)

    def _run_on_device(self, what: What, X: TensorRows, notices: Notices | None) -> Any:
        result, is_unusable = run_network(what, X, self)
        if is_unusable.any():  # the core words the refusal
            self.run(what, on_host(X.tensor[is_unusable][:1]))
            raise ValueError("A result overflows: X has values far too large for this model.")
        if notices:
            self.encoding.reader.tell_if_far(X, notices)
        return result

    def _run(
        self,
        method: Any,
        numbers: Rows,
        n_threads: int | None,
        notices: Notices | None,
        average: Callable[[Iterable[Floats], Any], Floats] | None = None,
    ) -> Floats:
        """`average` joins the results for a row's imputations."""
        numbers = np.asarray(numbers) if isinstance(numbers, TensorRows) else numbers
        threads = thread_count(n_threads) if self.compiled.repays_threads(len(numbers)) else 1
        result, is_unusual = method(numbers, is_mapped(numbers), threads)
        if is_unusual and notices:
            self.encoding.reader.tell_if_far(numbers, notices)
        if is_unusual and average:
            self._impute(result, numbers, lambda x: self._run(method, x, n_threads, None), average)
        return np.asarray(result)

    def _impute(self, results: Floats, numbers: Any, answer: Any, average: Any) -> list[Array]:
        """In place, for the rows that have new cells. Gives those, in batches."""
        if not (imputation := self.imputation):
            return []
        found = []
        for part in batches(len(numbers), numbers.shape[1] + math.prod(results.shape[1:])):
            some = numbers[part] if isinstance(numbers, TextRows) else np.asarray(numbers[part])
            if len(rows := imputation.rows_of(some)):
                results[part][rows] = average(
                    map(answer, imputation.completed(own := some[rows])), own
                )
                found.append(part.start + rows)
        return found

    def _mean_prediction(self, predictions: Iterable[Floats], numbers: Any) -> Floats:
        assert self.imputation
        mean = self.imputation.averaged(predictions)
        for is_new, shift in zip(
            self.imputation.are_new(numbers).T, self.imputation.shifts, strict=True
        ):
            mean[is_new] += shift
        return mean.clip(*self.link.bounds(len(self.intercept)))

    def explain(
        self, numbers: Array, n_threads: int | None = None, notices: Notices | None = None
    ) -> Explanation:
        def shares(rows: Array, notices: Notices | None = None) -> tuple[Floats, Floats]:
            values, base = self._shares_of_sum(rows, n_threads, notices)
            if self.link.is_log and not self.link.explains_logs:
                values, base = shares_of_exp(values, base)
                mean, filled = self._mean_shares_of_exp, self.encoding.filled
                values[:, slice(None) if filled is None else filled] -= mean
                base = base + mean.sum(axis=0)
            return values, base

        values, base = shares(numbers, notices)
        are_imputed = self._impute(values, numbers, lambda rows: shares(rows)[0], _mean)
        is_bent = self.link.limits is not None or self.link.rising
        if self.dtype == "float32" or is_bent or are_imputed:
            totals = self.run("predict", numbers, n_threads)
            if self.link.explains_logs:
                totals = np.log(np.maximum(totals, np.finfo(float).tiny))
            rows = slice(None) if self.dtype == "float32" or is_bent else np.r_[*are_imputed]
            values[rows] = adding_up_to(totals[rows] - base, values[rows])
        return Explanation(values, base, self.encoding.column_names)

    def _shares_of_sum(
        self, numbers: Array, n_threads: int | None, notices: Notices | None
    ) -> tuple[Floats, Floats]:
        """(N, d, m), and the base values."""
        if (filled := self.encoding.filled) is None:
            values = self._run(self._explainer.explain, numbers, n_threads, notices)
            base = np.array(self._explainer.base)
            return values.reshape(len(numbers), self.encoding.n_columns, len(base)), base
        self.run("predict", numbers, n_threads, notices)  # checks the empty columns too
        values = np.zeros((*numbers.shape, len(self.intercept)))
        own = with_columns(numbers, filled)
        values[:, filled], base = self.compact._shares_of_sum(own, n_threads, None)  # noqa: SLF001
        for term in self.terms:
            term.add_other_shares(numbers, filled, values, base)
        return values, base

    @cached_property
    def _mean_shares_of_exp(self) -> Floats:
        """To take these off moves the base value from the geometric mean to the mean."""
        found = self.compact._shares_of_sum(self.typical_rows, 1, None)  # noqa: SLF001
        return np.asarray(shares_of_exp(*found)[0].mean(axis=0))

    @property
    def compact(self) -> "Layers":
        """The same network, for rows that have only the filled columns, as made-up ones do."""
        return self if self.encoding.filled is None else self._compact

    @cached_property
    def _compact(self) -> "Layers":
        terms = [term.on_columns(np.asarray(self.encoding.filled)) for term in self.terms]
        return self.changed(encoding=self.encoding.compact(), terms=terms)

    @cached_property
    def typical_rows(self) -> Floats:
        """A file of format 1 has no background."""
        return self.synthetic_rows(MAX_ROWS) if self.background is None else self.background

    @cached_property
    def _explainer(self) -> core.Explainer:
        return core.Explainer(self.compiled, self.typical_rows)

    def synthetic_rows(self, n_rows: int, spread: float = 1.0) -> Floats:
        return synthetic_rows(
            self.encoding.compact(), self.nodes.activation, self.nodes.parameters, n_rows, spread
        )

    def summary(self) -> str:
        return ", ".join(term.summary() for term in self.terms)

    def changed(self, **parts: Any) -> "Layers":
        return replace(self, **parts)

    @property
    def unlinked(self) -> "Layers":
        """It predicts the sum of the terms."""
        return self if self.link.is_trivial else self.changed(link=Link())

    def with_nodes(self, **arrays: Any) -> "Layers":
        nodes = replace(self.nodes, **arrays)
        return self.changed(terms=[nodes if term is self.nodes else term for term in self.terms])

    def scaled(self, factors: Floats | float, shifts: Floats | float) -> "Layers":
        """With factors · outputs + shifts."""
        terms = [term.scaled(factors) for term in self.terms]
        return self.changed(terms=terms, intercept=self.intercept * factors + shifts)

    def __reduce__(self) -> tuple[Any, ...]:
        # NumPy state only, so that any SIMD build can read it.
        return Layers, tuple(getattr(self, each.name) for each in fields(self))


def _mean(results: Iterable[Floats], numbers: Any) -> Floats:
    return mean_of(results)


def plain_terms(activation: str, parameters: Floats, coef: Floats) -> list[Term]:
    """The rows of `coef` that the nodes leave are those of direct links, and come first."""
    links, own = np.split(coef, [len(coef) - parameters.shape[1]])
    return [Linear(links), Nodes(own, parameters, activation)]


def encode(encoding: Encoding, numbers: Any, notices: Notices | None, threads: int = 1) -> Array:
    """The features in float32. `numbers` needs only a length and slices."""
    width = len(encoding.features)
    encoder = Layers(encoding, [Nodes(np.empty((0, 1)), np.empty((width + 1, 0)))], np.zeros(1))
    encoded = np.empty((len(numbers), width), np.float32)

    def fill(part: slice) -> None:
        encoded[part] = encoder.run("encode", numbers[part], 1, notices)

    map_in_threads(fill, batches(len(numbers), 4 * width), threads)
    return encoded


def on_features(network: Layers, dtype: str = "float64") -> Layers:
    """From encoded features to the outputs before the link."""
    given = Encoding.as_given(network.n_features)
    return network.changed(
        encoding=given, dtype=dtype, link=Link(), background=None, imputation=None
    )


def batches(n_rows: int, width: int) -> list[slice]:
    return list(gen_batches(n_rows or 1, max(_CELLS_AT_ONCE // width, 1000)))
