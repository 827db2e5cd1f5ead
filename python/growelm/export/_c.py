"""A network as one C99 file."""

import json
import re
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from growelm._base.checks import check_choice
from growelm._base.types import Array, Floats
from growelm._core.config import __version__
from growelm._firmware.program import Program
from growelm._model.head import ClassHead, Head, LabelHead
from growelm._model.imputation import DRAWS
from growelm._model.layers import Layers
from growelm._model.synthetic_rows import with_extremes
from growelm.export._exportable import exportable
from growelm.export._precision import given_rows, warn_if_imprecise

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,49}")
_SYNTHETIC_ROWS = 1200


def to_c(model: Any, name: str = "model", *, dtype: str = "float64", X: Any = None) -> str:
    """Export a model as C99 source that defines `void NAME_predict(const double *x, double *out)`.

    The function computes `network_.predict` for one unscaled row, and does not use the heap.
    Categories and times are passed as numbers; see `Network.codes`. The opening comment lists the
    inputs, the category codes, the classes, and the flash and stack needed on a Cortex-M4.

    Parameters
    ----------
    model : estimator or Network
        A fitted growelm regressor, classifier or network that does not use a "text" column.
    name : str, default="model"
        The function's prefix: a C identifier of up to 50 characters that starts with a letter.
    dtype : {"float64", "float32", "int16"}, default="float64"
        With "float32" and "int16", the function takes and returns `float`. "int16" stores 16-bit or
        8-bit weights, sums in integers, and needs no maths library.
    X : array-like of shape (n_samples, n_features), default=None
        Typical rows, used to guide the rounding and to measure its error. None uses synthetic rows.

    Returns
    -------
    source : str
        The contents of one C file.

    Warns
    -----
    PrecisionWarning
        If the expected error exceeds 0.1% of an output's range for "float32", or 0.4% for "int16".

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from growelm import ELMRegressor, export
    >>> X, y = load_diabetes(return_X_y=True)
    >>> "void risk_predict(" in export.to_c(ELMRegressor(20, random_state=0).fit(X, y), "risk")
    True
    """
    fitted = exportable(model)
    network = fitted.layers
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise ValueError(
            "name must be a C identifier of at most 50 characters: an ASCII letter, then letters, "
            f"digits or underscores; got {name!r}."
        )
    check_choice(dtype, "dtype", ("float64", "float32", "int16"))
    rows = given_rows(network, X)
    program = Program(network, dtype, name, partial(_rows_to_round_on, network, rows))
    if dtype != "float64":
        warn_if_imprecise(fitted, partial(_simulated, program), rows, dtype)
    lines = _comment(network, fitted.head, name, program)
    return "\n".join(["/*", *(f" * {line}".rstrip() for line in lines), " */", program.source()])


def _rows_to_round_on(network: Layers, given: Floats | None) -> Floats:
    """Some lie far out, so that the rounding does not suit only the bulk."""
    synthetic = [network.synthetic_rows(_SYNTHETIC_ROWS + spread, spread) for spread in (1, 2)]
    known = [network.typical_rows, with_extremes(network.typical_rows, network.encoding)]
    return np.vstack([*known, *synthetic, *([] if given is None else [given])])


def _simulated(program: Program, rows: Array) -> Array:
    """About what the compiled code gives for these rows of float32."""
    network, is_real = program.network, program.dtype != "int16"
    if any(each.overflows for each in program.fragments) or np.isinf(rows).any():
        return np.full((len(rows), len(network.intercept)), np.inf)
    if not is_real or len(network.coef) == 0:
        return network.run("predict", rows).astype(np.float32)
    hidden = network.changed(dtype="float32").run("hidden", rows).astype(np.float32)
    coefs = network.coef.T.astype(np.float32)
    sums = [np.cumsum(hidden * coef, axis=1)[:, -1] for coef in coefs]
    outputs = np.column_stack(sums) + network.intercept.astype(np.float32)
    return network.link(outputs)


def _quoted(text: object) -> str:
    """A JSON string in printable ASCII, without the * of a comment's end or the ? of a trigraph."""
    text = float(text) if isinstance(text, np.floating) else text  # whatever NumPy's print options
    return re.sub(r"[*?\x7f]", lambda found: f"\\u{ord(found[0]):04x}", json.dumps(str(text)))


def _comment(network: Layers, head: Head, name: str, program: Program) -> Iterable[str]:
    encoding, n_outputs = network.encoding, len(network.intercept)
    has_integers, real = program.dtype == "int16", program.main.fields["real"]
    yield f"{network.summary()}, exported by growelm {__version__}."
    yield "C99 or C++. No heap and no state. Do not compile with -ffast-math."
    yield "It sums in integers, and needs no maths library." if has_integers else "Link with -lm."
    yield ""
    yield "On a Cortex-M4 at -Os, without what it calls in libraries, at most:"
    yield f"  flash: {program.flash} bytes"
    yield f"  stack: {program.stack} bytes"
    yield f"  multiply-adds: {sum(each.multiply_adds for each in program.fragments)} a row"
    if real == "float":
        yield f"On an AVR the constants stay in flash. RAM, with x and out: {program.avr_ram} bytes"
    yield ""
    yield f"void {name}_predict(const {real} *x, {real} *out);"
    yield ""
    yield f"x is one raw row of length {encoding.n_columns}, and out has length {n_outputs}."
    if network.link.is_log:
        yield "The outputs are the predictions themselves, and not their logarithms."
    if encoding.takes_missing:
        yield "Give NAN for a missing value. An infinite number makes the outputs NAN."
    else:
        yield "An input that is not finite makes the outputs NAN."
    if network.imputation:
        yield f"A gap or a category that training never had makes a row take {DRAWS} times as long."
    if has_integers:
        yield "A finite number far beyond those of training saturates."
    if encoding.has_text:
        yield "A categorical column takes its category code, listed here, or -1 for other text."
    if encoding.reader.worded:
        yield "In Python such other text is also read by its words, so its answer may differ."
    if clocks := encoding.clocks:
        yield "A time column takes seconds since 1970-01-01 00:00 on its own clock: Unix time plus"
        yield "the offset of its zone at that moment."
    for column, categories in enumerate(encoding.categories):
        if encoding.names or categories is not None or column in clocks:
            yield f"  x[{column}] {_quoted(encoding.names[column]) if encoding.names else ''}"
        if encoding.readings and (unit := encoding.readings[column].unit):
            yield f"      a number, in {_quoted(unit)}"
        if column in clocks:
            yield f"      a time, in {_quoted(clocks[column])}"
        for code, category in enumerate(categories or ()):
            yield f"      {code} = {_quoted(category)}"
    if isinstance(head, ClassHead):
        yield ""
        yield from _class_comment(
            list(map(_quoted, head.targets.labels)), float(head.inverse_temperature)
        )
    elif isinstance(head, LabelHead):
        yield ""
        yield "A row has label i if out[i] > 0, with the probability 1 / (1 + exp(-s * out[i]))."
        for label, inverse_temperature in enumerate(head.inverse_temperature.tolist()):
            yield f"  out[{label}] s = {inverse_temperature!r}"


def _class_comment(labels: list[str], inverse_temperature: float) -> Iterable[str]:
    if len(labels) == 2:
        yield f"The class is {labels[1]} if out[0] > 0, and otherwise {labels[0]}."
        yield f"The probability of the former is 1 / (1 + exp(-{inverse_temperature!r} * out[0]))."
        return
    yield "The class is that of the largest output."
    yield f"The probabilities are softmax({inverse_temperature!r} * out)."
    for output, label in enumerate(labels):
        yield f"  out[{output}] {label}"
