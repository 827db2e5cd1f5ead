"""Holds a change of the code to the answers from before it.

Run `record FILE` on the old code and `compare FILE` on the new, under the same SIMD build.
"""

import argparse
import itertools
import sys
import warnings
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd

from growelm import AutoELMClassifier, AutoELMRegressor, ELMClassifier, ELMRegressor

METHODS = "predict", "decision_function", "predict_proba", "predict_interval"
ATTRIBUTES = "n_nodes_", "alpha_", "train_error_path_", "validation_error_", "stop_reason_"
PLAIN_SETTINGS = [
    *({"solver": name} for name in ("auto", "cholesky", "qr", "greville", "schur")),
    *({"solver": name, "alpha": 0, "n_candidates": 1} for name in ("auto", "greville", "schur")),
    *({"activation": name} for name in ("tanh", "relu", "sine", "gaussian")),
    *({"sampler": name, "alpha": 0.1} for name in ("uniform", "data")),
    {"dtype": "float32"},
    {"fit_intercept": False, "scale_inputs": False},
    {"target_error": 0.3, "step": 3},
    {"n_candidates": 70, "forgetting": 0.8},
]
AUTO_SETTINGS = [{}, {"n_networks": 1}, {"max_nodes": 40}, {"n_networks": 3, "max_nodes": 600}]


def tables():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((2500, 6))
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + 0.2 * rng.standard_normal(len(X))
    town = rng.integers(40, size=len(X))
    frame = pd.DataFrame(X, columns=list("abcdef")).assign(town=[f"t{n}" for n in town])
    frame.loc[::9, "b"] = np.nan
    targets = {
        "values": y,
        "two outputs": np.c_[y, 50 * X[:, 3] ** 2 + town],
        "two classes": y > 0,
        "four classes": np.array(list("wxyz"))[np.digitize(y + np.sin(town) / 3, [-1, 0, 1])],
    }
    return X, frame, targets, rng.uniform(0.2, 3, len(X))


def models():
    """Yields (name, fitted model, rows to try it on)."""
    X, frame, targets, weights = tables()
    for (target, y), settings in itertools.product(targets.items(), PLAIN_SETTINGS):
        kind = ELMClassifier if "classes" in target else ELMRegressor
        name, model = f"{target} {settings}", kind(60, random_state=0, n_threads=1, **settings)
        yield f"{name} fit", model.fit(X[:1500], y[:1500], weights[:1500]), X
        yield f"{name} truncate", model.truncate(model.n_nodes_ // 3), X
        yield f"{name} batch", model.partial_fit(X[1500:], y[1500:]), X
        yield f"{name} row", model.partial_fit(X[:1], y[:1]), X
        yield f"{name} warm", model.set_params(warm_start=True, max_nodes=80).fit(X, y), X
        if model.solver not in ("greville", "schur"):
            lazy = da.from_array(X, chunks=(900, -1))
            yield f"{name} Dask", model.set_params(warm_start=False).fit(lazy, y), X
    for (target, y), settings in itertools.product(targets.items(), AUTO_SETTINGS):
        kind = AutoELMClassifier if "classes" in target else AutoELMRegressor
        model = kind(random_state=0, **settings)
        yield f"automatic {target} {settings} array", model.fit(X, y), X
        yield f"automatic {target} {settings} frame", model.fit(frame, y, weights), frame


def answers():
    found = {}
    for name, model, X in models():
        for method in filter(lambda method: hasattr(model, method), METHODS):
            found[f"{name}: {method}"] = getattr(model, method)(X[::25])
        for attribute in filter(lambda attribute: hasattr(model, attribute), ATTRIBUTES):
            found[f"{name}: {attribute}"] = np.array(getattr(model, attribute))
    return found


def gap(new, old):
    """As a share of the largest old value; infinite for another shape or label."""
    if new.shape != old.shape or old.dtype.kind != "f":
        return 0.0 if np.array_equal(new, old) else np.inf
    return np.abs(new - old).max(initial=0) / (np.abs(old).max(initial=0) or 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["record", "compare"])
    parser.add_argument("file", type=Path, help="an .npz file")
    parser.add_argument("--tolerance", type=float, default=1e-6, help="AutoELM sums in float32")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if options.action == "record":
        np.savez(options.file, **answers())
        return
    new = answers()
    gaps = {name: gap(new[name], old) for name, old in np.load(options.file).items()}
    moved = [name for name in gaps if not gaps[name] <= options.tolerance]
    for name in moved:
        print(f"{gaps[name]:.1e}  {name}")
    print(f"{len(moved)} of {len(gaps)} answers moved; the largest gap: {max(gaps.values()):.1e}")
    sys.exit(bool(moved))


if __name__ == "__main__":
    main()
