"""Checks on the papers' data: OP-ELM against hpelm's, and "auto" against "qr" and the SVD."""

import hpelm
import numpy as np
from hpelm.modules import mrsr
from scipy.spatial.distance import cdist

from benchmarks.papers.protocol import baseline, grown, present, score, seeded
from benchmarks.papers.published import KASSANI_2016, LAN_2010
from benchmarks.papers.report import Report

SCORE_TOLERANCE = 0.1  # relative; the two libraries cut by different rules
EXCESS_TOLERANCE = 1e-6


def _targets(table, y):
    if table.is_regression:
        return y[:, None]
    codes = np.where(y[:, None] == np.unique(y), 1.0, -1.0)
    return codes[:, 1:] if codes.shape[1] == 2 else codes


def against_hpelm(tables, trials=20):
    report = Report(("data", "equal rankings", "nodes, hpelm", "growelm", "test, hpelm", "growelm"))
    for name, table, block in present(LAN_2010, tables):
        if name == "satellite":  # segment covers many outputs, in far less time
            continue
        pool = block.results["OP-ELM"].nodes if table.is_regression else 100
        runs = [_both_opelms(table, block.train_rows, pool, trial) for trial in range(trials)]
        equal, their_nodes, nodes, theirs, ours = np.mean(runs, axis=0)
        report.add(
            *(name, f"{equal * trials:.0f} of {trials}", f"{their_nodes:.1f}", f"{nodes:.1f}"),
            *(f"{theirs:.4f}", f"{ours:.4f}"),
        )
        report.require(equal == 1, f"{name}: OP-ELM's ranking differs from hpelm's")
        worse_by = ours / theirs - 1 if table.is_regression else (theirs - ours) / (1 - theirs)
        report.require(
            worse_by <= SCORE_TOLERANCE, f"{name}: OP-ELM errs {worse_by:.0%} more than hpelm's"
        )
    return report


def _both_opelms(table, train_rows, pool, trial):
    X, y, X_test, y_test = table.split(train_rows, trial)
    T = _targets(table, y)
    ours = seeded(baseline(table, "OPELM", pool, intercept=True), trial).fit(X, y)
    centres, sharpness = ours.candidates_[:-1], ours.candidates_[-1]

    H = np.exp(-sharpness * cdist(X, centres.T, "sqeuclidean"))
    H -= H.mean(axis=0)
    ranking = mrsr(H / np.linalg.norm(H, axis=0), T - T.mean(axis=0), ours.n_nodes_ + 1)
    is_equal = np.array_equal(ranking[: ours.n_nodes_], ours.ranking_[: ours.n_nodes_])

    theirs = hpelm.ELM(X.shape[1], T.shape[1])
    theirs.add_neurons(pool, "rbf_l2", centres.copy(), 1 / sharpness)
    theirs.train(X, T, "LOO", "OP", "r")
    outputs = theirs.predict(X_test)
    predicted = outputs[:, 0] if table.is_regression else outputs.argmax(axis=1)
    scores = score(table, predicted, y_test), score(table, ours.predict(X_test), y_test)
    return is_equal, theirs.nnet.L, ours.n_nodes_, *scores


def auto_against_qr(tables, trials=3):
    report = Report((
        "data", "nodes", "cond(H)", '"auto" ends on', 'excess error, "auto"', '"qr"',
        'test, "auto"', '"qr"',
    ))  # fmt: skip
    cases = [(n, t, b.train_rows, b.nodes, True) for n, t, b in present(KASSANI_2016, tables)]
    cases += [
        (name, table, block.train_rows, block.results["ELM"].nodes, False)
        for name, table, block in present(LAN_2010, tables)
    ]
    for name, table, train_rows, nodes, intercept in cases:
        auto, qr = (
            [
                _against_svd(table, train_rows, grown(table, nodes, s, intercept=intercept), trial)
                for trial in range(trials)
            ]
            for s in ("auto", "qr")
        )
        solvers, conditions, auto_excess, auto_scores = zip(*auto, strict=True)
        _, _, qr_excess, qr_scores = zip(*qr, strict=True)
        report.add(
            *(name.replace("_classes", ", classes"), nodes, f"{max(conditions):.0e}"),
            *(", ".join(sorted(set(solvers))), f"{max(auto_excess):.0e}", f"{max(qr_excess):.0e}"),
            *(f"{np.mean(auto_scores):.4f}", f"{np.mean(qr_scores):.4f}"),
        )
        report.require(
            max(auto_excess) <= EXCESS_TOLERANCE
            and np.allclose(auto_scores, qr_scores, rtol=1e-4, atol=0),
            f'{name}: "auto" is less accurate than "qr"',
        )
    return report


def _against_svd(table, train_rows, model, trial):
    """The excess is the relative gap in training RMSE from an SVD solve on the same nodes."""
    X, y, X_test, y_test = table.split(train_rows, trial)
    model, T = seeded(model, trial).fit(X, y), _targets(table, y)
    H = np.hstack([np.ones((len(X), int(model.fit_intercept))), model.network_.hidden(X)])
    B, _, _, singular = np.linalg.lstsq(H, T, rcond=1e-15)
    excess = abs(np.linalg.norm(model.network_.predict(X) - T) / np.linalg.norm(H @ B - T) - 1)
    test = score(table, model.predict(X_test), y_test)
    return model.solver_, singular[0] / singular[-1], excess, test
