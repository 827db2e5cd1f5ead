"""Other peers, the papers' own solver, and prediction."""

from functools import partial

from sklearn.neural_network import MLPRegressor

from benchmarks import peers
from benchmarks.pages import markdown_table
from benchmarks.race.contenders import SHAPES, hpelm_fits, label, like_peers
from benchmarks.timing import best, interleaved, synthetic_table


def _row(work, ours, against, theirs):
    return work, f"{ours * 1e3:.4g}", against, f"{theirs * 1e3:.4g}", f"{theirs / ours:.2f}×"


def _whole_path(rounds):
    for shape in SHAPES[:2]:
        rows, features, nodes = shape
        X, y = synthetic_table(rows, features)
        contenders = {
            "ours": partial(like_peers(nodes).fit, X, y),
            "numpy": partial(peers.fit_numpy, X, y, nodes),
            **{f"skelm {b}": partial(peers.scikit_elm(nodes, b).fit, X, y) for b in (1000, rows)},
        }
        t = interleaved(contenders, rounds)
        yield _row(f"k = 1; {label(shape)}", t["ours"], "one scikit-elm fit", best(t, "skelm"))
        yield _row(f"k = 1; {label(shape)}", t["ours"], "one NumPy fit", t["numpy"])


def _greville(rounds):
    rows, features, nodes = SHAPES[0]
    X, y = synthetic_table(rows, features)
    for solver, k in ("greville", 1), ("auto", 10):
        in_numpy = partial(peers.numpy_greville, X, y, nodes, k)
        contenders = {
            "ours": partial(like_peers(nodes, solver=solver, n_candidates=k).fit, X, y),
            "numpy": partial(in_numpy, rank_one_blas=False),
            "dger": partial(in_numpy, rank_one_blas=True),
        }
        t = interleaved(contenders, max(1, rounds // 2))
        work = f'"{solver}", k = {k}; {label(SHAPES[0])}'
        yield _row(work, t["ours"], "NumPy Greville", t["numpy"])
        yield _row(work, t["ours"], "the same with SciPy's `dger`", t["dger"])


def _prediction(rounds):
    X, y = synthetic_table(20000, 16)
    ours = like_peers(128).fit(X, y)
    theirs = {name: partial(fit().predict, X) for name, fit in hpelm_fits(X, y, 128).items()}
    t = interleaved({"ours": partial(ours.predict, X), **theirs}, 2 * rounds)
    yield _row("`predict`; 20,000 × 16, 128", t["ours"], "hpelm", best(t, "hpelm"))

    def many_times(predict):
        return lambda: [predict(X[:1]) for _ in range(500)]

    mlp = MLPRegressor(hidden_layer_sizes=(128,), activation="logistic").partial_fit(X, y)
    calls = {"ours": many_times(ours.network_.predict), "mlp": many_times(mlp.predict)}
    t = interleaved(calls, rounds)
    yield _row("`Network.predict`, one row", t["ours"] / 500, "`MLPRegressor`", t["mlp"] / 500)


def others(rounds):
    return markdown_table(
        ("work", "ms", "against", "ms", "speed-up"),
        (row for part in (_whole_path, _greville, _prediction) for row in part(rounds)),
    )
