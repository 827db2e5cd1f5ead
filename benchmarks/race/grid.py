"""Each mode on each shape."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.pages import markdown_table
from benchmarks.race.contenders import (
    SHAPES,
    SMALL_SHAPES,
    defaults,
    hpelm_fits,
    label,
    like_peers,
    rounds_for,
)
from benchmarks.timing import best, interleaved, synthetic_table

DTYPES = "float64", "float32", "int16"
GEMM_SIDE = 1024


def _column(shape, rounds):
    rows, features, nodes = shape
    X, y = synthetic_table(rows, features)
    models = {dtype: like_peers(nodes, dtype=dtype) for dtype in DTYPES}
    models |= {
        "defaults": defaults(nodes),
        "auto": like_peers(nodes, alpha="auto"),
        "two": like_peers(nodes, n_threads=2),
    }
    squares = np.random.default_rng(0).standard_normal((2, GEMM_SIDE, GEMM_SIDE))
    contenders = {name: partial(model.fit, X, y) for name, model in models.items()}
    contenders |= {f"gemm {kind}": partial(np.matmul, *squares.astype(kind)) for kind in DTYPES[:2]}
    t = interleaved(contenders | hpelm_fits(X, y, nodes), rounds_for(shape, rounds))
    hpelm = best(t, "hpelm")

    def cell(name, gemm="float64"):
        model = models[name]
        products = rows * nodes * (nodes / 2 + model.n_candidates * features)
        share = products / t[name] / (GEMM_SIDE**3 / t[f"gemm {gemm}"])
        handed_over = f", in {model.dtype_}" * (model.dtype_ != model.dtype)
        return f"**{t[name] / hpelm:.2f}** ({share:.0%}{handed_over})"

    return {
        "one hpelm fit, ms": f"{1e3 * hpelm:.4g}",
        "k = 1, float64": cell("float64"),
        "k = 1, float32": cell("float32", "float32"),
        "k = 1, int16": cell("int16", "float32"),
        "the defaults": cell("defaults"),
        '`alpha="auto"` / a given `alpha`': f"{t['auto'] / t['float64']:.2f}",
        "speed-up on two threads": f"{t['float64'] / t['two']:.2f}",
    }


def grid(rounds):
    columns = [_column(shape, rounds) for shape in SMALL_SHAPES + SHAPES]
    return markdown_table(
        ("N × d, L", *map(label, SMALL_SHAPES + SHAPES)),
        ((name, *(column[name] for column in columns)) for name in columns[0]),
    )


def ten_times_the_rows(rows=3_000_000, features=16, nodes=256):
    with tempfile.TemporaryDirectory() as folder:
        X, y = synthetic_table(rows, features)
        np.save(Path(folder, "X.npy"), X)
        X, model = np.load(Path(folder, "X.npy"), mmap_mode="r"), like_peers(nodes, n_candidates=3)
        t = interleaved({n: partial(model.fit, X[:n], y[:n]) for n in (rows // 10, rows)}, 5)
    return (
        f"From a mapped file with k = 3, {label((rows, features, nodes))} takes "
        f"{t[rows] / t[rows // 10]:.1f} times as long as a tenth of the rows, "
        "as the median of five runs."
    )
