"""Sparse X beside scikit-elm, RVFL beside gfdl, and a GPU. For Linux."""

import argparse
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

import growelm
from benchmarks import peers
from benchmarks.machine import memory_added, processor
from benchmarks.pages import markdown_table, publish
from benchmarks.timing import best, interleaved, synthetic_table

SPARSE_SHAPE, STORED, SPARSE_NODES = (100_000, 50_000), 20, 500
HEADER = "figure", "measured"


def plain(nodes, **settings):
    return growelm.ELMRegressor(
        nodes, n_candidates=1, alpha=peers.ALPHA, n_threads=1, random_state=0, **settings
    )


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def speed_up(ours, theirs):
    return f"{theirs / ours:.1f}× ({ours:.2f} s against {theirs:.2f} s)"


def sparse_table():
    (rows, columns), rng = SPARSE_SHAPE, np.random.default_rng(0)
    places, starts = rng.integers(columns, size=rows * STORED), np.arange(rows + 1) * STORED
    X = sparse.csr_matrix((rng.random(rows * STORED), places, starts), SPARSE_SHAPE)
    X.sum_duplicates()
    return X, np.tanh(X @ rng.standard_normal(columns))


def memory_of_sparse_fit():
    X, y = sparse_table()
    return memory_added(lambda: plain(SPARSE_NODES).fit(X, y))[0]


def sparse_input(options):
    X, y = sparse_table()
    contenders = {
        dtype: lambda dtype=dtype: plain(SPARSE_NODES, dtype=dtype).fit(X, y)
        for dtype in ("float64", "float32")
    }
    contenders["k = 10"] = lambda: plain(SPARSE_NODES).set_params(n_candidates=10).fit(X, y)
    for batch in 2000, 10_000, 25_000, len(y):
        contenders[f"peer {batch}"] = lambda b=batch: peers.scikit_elm(SPARSE_NODES, b).fit(X, y)
    seconds = interleaved(contenders, options.rounds)
    yield "speed / scikit-elm's", speed_up(seconds["float64"], best(seconds, "peer"))
    yield "the same in float32", speed_up(seconds["float32"], best(seconds, "peer"))
    yield "time with ten candidates / with one", f"{seconds['k = 10'] / seconds['float64']:.1f}"
    yield "MiB added", f"{in_new_process(memory_of_sparse_fit):.0f}"


def direct_links(options):
    if sys.version_info < (3, 12):
        sys.exit("gfdl needs Python 3.12: make .venv anew, with PYTHON=python3.12.")
    from gfdl.model import GFDLRegressor

    X, y = synthetic_table(20_000, 32)
    contenders = {
        dtype: partial(plain(512, direct_links=True, dtype=dtype).fit, X, y)
        for dtype in ("float64", "float32")
    }
    for name, ridge in ("ridge", peers.ALPHA), ("pseudoinverse", None):
        peer = GFDLRegressor((512,), activation="sigmoid", seed=0, reg_alpha=ridge)
        contenders[f"peer {name}"] = partial(peer.fit, X, y)
    seconds = interleaved(contenders, options.rounds)
    yield "speed / gfdl's", speed_up(seconds["float64"], best(seconds, "peer"))
    yield "the same in float32", speed_up(seconds["float32"], best(seconds, "peer"))


def torch_batch_solve(X, y, nodes):
    import torch

    weights = torch.rand(X.shape[1] + 1, nodes, device=X.device) * 2 - 1
    H = torch.addmm(weights[-1], X, weights[:-1]).sigmoid_()
    gram = (H.T @ H).double() + peers.ALPHA * torch.eye(nodes, device=X.device)
    factor = torch.linalg.cholesky_ex(gram).L
    return torch.cholesky_solve((H.T @ y[:, None]).double(), factor).cpu()


def gpu(options):
    import torch

    X, y = (
        torch.tensor(part, dtype=torch.float32, device=options.device)
        for part in synthetic_table(options.device_rows, 32)
    )
    model = plain(2048, dtype="float32").set_params(n_threads=None)
    contenders = {"ours": partial(model.fit, X, y), "peer": partial(torch_batch_solve, X, y, 2048)}
    seconds = interleaved(contenders, options.rounds)
    found = f"{speed_up(seconds['ours'], seconds['peer'])}, finished in {model.dtype_}"
    yield "speed / one PyTorch batch solve", found


PARTS = {"sparse": sparse_input, "links": direct_links, "gpu": gpu}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=["sparse", "links"])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--device-rows", type=int, default=5_000_000)
    parser.add_argument("--write", action="store_true", help="renew docs/benchmarks.md")
    options = parser.parse_args()
    for name in options.parts:
        with threadpool_limits(None if name == "gpu" else 1):
            table = markdown_table(HEADER, PARTS[name](options))
        write = options.write and name != "gpu"
        publish("benchmarks.md", {name: f"{processor()}\n\n{table}"}, write=write)


if __name__ == "__main__":
    main()
