"""A network as one C99 file."""

import json
import re
import textwrap
from collections.abc import Iterable
from string import Template
from typing import Any

from growelm._base.types import Floats
from growelm._core.config import __version__
from growelm._features.encoding import Kind
from growelm._fit.estimator import fitted_of
from growelm._model.head import ClassHead, Head
from growelm._model.layers import Layers
from growelm.export._layers import Padded

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,49}")

_ACTIVATIONS = {
    "sigmoid": "1 / (1 + exp(z < -700 ? 700 : -z))",
    "tanh": "tanh(z)",
    "relu": "z > 0 ? z : 0",
    "sine": "sin(z)",
    "gaussian": "exp(-z)",
}
_AFFINE = """\
double z = ${name}_biases[node];
    for (i = 0; i < $features; ++i) z += w[i] * features[i];"""
_RADIAL = """\
double z = 0;
    for (i = 0; i < $features; ++i) z += (features[i] - w[i]) * (features[i] - w[i]);
    z *= ${name}_biases[node];"""

_DIALS = """
/* Columns from $columns on are derived from times, such as the hour or the weekday. */
static const struct ${name}_dial {
  long column;
  double origin, step, slots;
  int wraps;
} ${name}_dials[] = {
$dial_rows
};

static double ${name}_read(long column, const double *x) {
  const struct ${name}_dial *d;
  double slot;
  if (column < $columns) return x[column];
  d = &${name}_dials[column - $columns];
  if (!isfinite(x[d->column])) return x[d->column];
  slot = floor((x[d->column] - d->origin) / d->step);
  if (d->wraps) return slot - d->slots * floor(slot / d->slots);
  return slot < 0 ? 0 : slot >= d->slots ? d->slots - 1 : slot;
}
"""

_BOXES = """
/* A row starts in part 0 of a tree. A box takes it from its parent's part into its own, if
   (feature > threshold) == above, and then adds its weights. */
static const struct ${name}_box {
  unsigned char place, parent, above;
  long feature;
  double threshold;
} ${name}_boxes[$boxes] = {
$box_rows
};

static void ${name}_add_boxes(const double *features, double *out) {
  long box, i;
  int part = 0;
  for (box = 0; box < $boxes; ++box) {
    const struct ${name}_box *b = &${name}_boxes[box];
    if (b->place == 1) part = 0;
    if (part != b->parent || (features[b->feature] > b->threshold) != b->above) continue;
    part = b->place;
    for (i = 0; i < $outputs; ++i) out[i] += ${name}_box_coef[box * $outputs + i];
  }
}
"""

_SOURCE = """\
/*
$comment
 */
#include <math.h>

void ${name}_predict(const double *x, double *out);

/* feature = (g(x[column]) - offset) * gain, where g depends on the kind. */
static const struct ${name}_feature {
  int kind;
  long column;
  double center, width, offset, gain;
} ${name}_features[$features] = {
$feature_rows
};

$arrays
$dials$trees
static double ${name}_encode(const struct ${name}_feature *f, const double *x) {
  const double value = $value;
  double g = 0;
  switch (f->kind) {
$cases
  }
  return (g - f->offset) * f->gain;
}

void ${name}_predict(const double *x, double *out) {
  double features[$features];
  long i, node;
  for (i = 0; i < $features; ++i) {
    features[i] = ${name}_encode(&${name}_features[i], x);
    if (!isfinite(features[i])) {
      for (i = 0; i < $outputs; ++i) out[i] = NAN;
      return;
    }
  }
  for (i = 0; i < $outputs; ++i) out[i] = 0;
  for (node = 0; node < $nodes; ++node) {
    const double *w = ${name}_weights + node * $features;
    $input
    z = $activation;
    for (i = 0; i < $outputs; ++i) out[i] += z * ${name}_coef[node * $outputs + i];
  }
$add_boxes  for (i = 0; i < $outputs; ++i) out[i] = $unlink(out[i] + ${name}_intercept[i]);
}
"""


def to_c(model: Any, name: str = "model") -> str:
    """C99 source that defines `void NAME_predict(const double *x, double *out)`.

    It maps one raw row to `network_.predict` of it, needs only <math.h>, and uses no heap. A text
    column takes its category code, and a time its seconds (see `Network.codes`). The opening
    comment lists the inputs, the codes and the classes.
    """
    fitted = fitted_of(model)
    network = fitted.layers
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise ValueError(
            "name must be a C identifier of at most 50 characters: an ASCII letter, then letters, "
            f"digits or underscores; got {name!r}."
        )
    layers = Padded.of(network)
    kinds = [Kind(int(kind)) for kind in sorted(set(layers.features[:, 0]))]
    arrays = {
        "weights": layers.weights.T,
        "biases": layers.biases,
        "coef": layers.coef,
        "intercept": layers.intercept,
    }
    if Kind.LOOKUP in kinds:
        arrays["lookup"] = layers.lookup
    if has_boxes := len(layers.boxes) > 0:
        arrays["box_coef"] = layers.box_coef
    source = _SOURCE.replace("$input", _RADIAL if network.activation == "gaussian" else _AFFINE)
    source = source.replace("$dials", _DIALS if len(layers.dials) else "")
    source = source.replace("$trees", _BOXES * has_boxes)
    return Template(source).substitute(
        add_boxes=f"  {name}_add_boxes(features, out);\n" * has_boxes,
        unlink={"identity": "", "log": "exp"}[network.link],
        boxes=len(layers.boxes),
        box_rows="\n".join(
            f"  {{{place:.0f}, {parent:.0f}, {above:.0f}, {feature:.0f}, {threshold!r}}},"
            for place, parent, feature, threshold, above in layers.boxes.tolist()
        ),
        value=f"{name}_read(f->column, x)" if len(layers.dials) else "x[f->column]",
        columns=network.encoding.n_columns,
        dial_rows="\n".join(
            f"  {{{dial[0]:.0f}, {_numbers(dial[1:4])}, {dial[4]:.0f}}}," for dial in layers.dials
        ),
        name=name,
        comment="\n".join(f" * {line}".rstrip() for line in _comment(network, fitted.head, name)),
        features=len(layers.features),
        nodes=len(layers.biases),
        outputs=len(layers.intercept),
        feature_rows="\n".join(map(_feature_row, layers.features)),
        arrays="\n\n".join(_array(f"{name}_{part}", values) for part, values in arrays.items()),
        cases="\n".join(_case(kind, name, network.encoding.takes_missing) for kind in kinds),
        activation=_ACTIVATIONS[network.activation],
    )


def _numbers(values: Floats) -> str:
    """Python's repr is the shortest decimal that gives the same double back."""
    return ", ".join(map(repr, values.ravel().tolist()))


def _feature_row(feature: Floats) -> str:
    return f"  {{{feature[0]:.0f}, {feature[1]:.0f}, {_numbers(feature[2:])}}},"


def _array(name: str, values: Floats) -> str:
    lines = textwrap.wrap(_numbers(values), 98, break_on_hyphens=False)
    return f"static const double {name}[{values.size}] = {{\n  " + "\n  ".join(lines) + "\n};"


def _case(kind: Kind, name: str, takes_missing: bool) -> str:
    if_present = "if (!isnan(value)) " if takes_missing else ""
    statement = {
        Kind.LINEAR: f"{if_present}g = (value - f->center) / f->width;",
        Kind.ASINH: f"{if_present}g = asinh((value - f->center) / f->width);",
        Kind.MISSING: "g = isnan(value) ? 1 : 0;",
        Kind.EQUALS: "g = value == f->center ? 1 : 0;",
        Kind.LOOKUP: "if (value >= 0 && value < f->width) "
        f"g = {name}_lookup[(long)f->center + (long)value];",
    }[kind]
    return f"    case {kind.value}:\n      {statement}\n      break;"


def _quoted(text: object) -> str:
    """A JSON string in printable ASCII, without the * of a comment's end or the ? of a trigraph."""
    return re.sub(r"[*?\x7f]", lambda found: f"\\u{ord(found[0]):04x}", json.dumps(str(text)))


def _comment(network: Layers, head: Head, name: str) -> Iterable[str]:
    encoding, n_outputs = network.encoding, len(network.intercept)
    yield f"{network.summary()}, exported by growelm {__version__}."
    yield "C99; link with -lm. No heap and no state. Do not compile with -ffast-math."
    yield ""
    yield f"void {name}_predict(const double *x, double *out);"
    yield ""
    yield f"x is one raw row of length {encoding.n_columns}, and out has length {n_outputs}."
    if network.link == "log":
        yield "The outputs are the predictions themselves, and not their logarithms."
    if encoding.takes_missing:
        yield "Give NAN for a missing value. An infinite number makes the outputs NAN."
    else:
        yield "An input that is not finite makes the outputs NAN."
    if encoding.has_text:
        yield "A text column takes its category code, as listed here, or -1 for any other text."
    if clocks := encoding.clocks:
        yield "A time column takes seconds since 1970-01-01 00:00 on its own clock: Unix time plus"
        yield "the offset of its zone at that moment."
    for column, categories in enumerate(encoding.categories):
        if encoding.names or categories is not None or column in clocks:
            yield f"  x[{column}] {_quoted(encoding.names[column]) if encoding.names else ''}"
        if column in clocks:
            yield f"      a time, in {_quoted(clocks[column])}"
        for code, category in enumerate(categories or ()):
            yield f"      {code} = {_quoted(category)}"
    if isinstance(head, ClassHead):
        yield ""
        yield from _class_comment(list(map(_quoted, head.targets.labels)), head.sharpness)


def _class_comment(labels: list[str], sharpness: float) -> Iterable[str]:
    if len(labels) == 2:
        yield f"The class is {labels[1]} if out[0] > 0, and otherwise {labels[0]}."
        yield f"The probability of the former is 1 / (1 + exp(-{sharpness!r} * out[0]))."
        return
    yield "The class is that of the largest output."
    yield f"The probabilities are softmax({sharpness!r} * out)."
    for output, label in enumerate(labels):
        yield f"  out[{output}] {label}"
