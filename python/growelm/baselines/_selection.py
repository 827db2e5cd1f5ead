"""OP-ELM's two stages: ranking columns, and the leave-one-out error of each leading set."""

import numpy as np

from growelm._base.types import Array, Floats

_DEPENDENT = 1e-8  # the share of a column's norm below which nothing is left of it


def standardised(H: Floats, centre: bool) -> Floats:
    """Columns of norm 1; or 0, if centring leaves nothing."""
    centred = H - H.mean(axis=0) * centre
    norms = np.linalg.norm(centred, axis=0)
    is_left = norms > _DEPENDENT * np.linalg.norm(H, axis=0)
    return np.asarray(centred / np.where(is_left, norms, np.inf))


def rank_columns(H: Floats, T: Floats) -> Array:
    """Multi-response sparse regression (Similä and Tikka, 2005); for one output, LARS.

    The fit Y moves towards least squares on the columns ranked so far. The next column is the
    first whose correlation ‖hᵀ(T − Y)‖₁ comes level with theirs. H's columns have norm 1 or 0.
    """
    # A rotation changes no product, and leaves at most L + m rows.
    C, residual = np.hsplit(np.linalg.qr(np.hstack([H, T]), mode="r"), [H.shape[1]])
    now = C.T @ residual  # Hᵀ(T − Y), (L, m)
    strengths = np.abs(now).sum(axis=1)
    best, level = int(strengths.argmax()), float(strengths.max())
    ranking = []
    while level > 0:
        ranking.append(best)
        # C and the residual are what least squares on the ranked columns leaves of H and T.
        q = C[:, best] / np.linalg.norm(C[:, best])
        C = C - np.outer(q, q @ C)
        residual = residual - np.outer(q, q @ residual)
        waiting = np.flatnonzero(np.linalg.norm(C, axis=0) > _DEPENDENT)
        if len(waiting) == 0:
            break
        at_end = C.T @ residual
        steps = _catch_up(now[waiting], at_end[waiting], level)
        best, step = int(waiting[steps.argmin()]), float(steps.min())
        now, level = (1 - step) * now + step * at_end, (1 - step) * level
    return np.array(ranking, dtype=np.intp)


def _catch_up(now: Floats, at_end: Floats, level: float) -> Floats:
    """For each row, the γ in [0, 1] at which ‖(1 − γ)·now + γ·at_end‖₁ = (1 − γ)·level.

    The difference is convex, in at most m + 1 linear pieces, so Newton's method from γ = 1 is
    exact in as many rounds. That spares trying all 2ᵐ patterns of signs.
    """
    steps = np.ones(len(now))
    for _ in range(now.shape[1] + 1):
        signs = np.sign(now + steps[:, None] * (at_end - now))
        gap = np.maximum(level - (signs * now).sum(axis=1), 0)
        slope = gap + (signs * at_end).sum(axis=1)
        earlier = np.divide(gap, slope, out=steps.copy(), where=slope > 0)
        if (earlier >= steps).all():
            break
        steps = np.minimum(steps, earlier)
    return steps


def leave_one_out_path(H: Floats, T: Floats, fit_intercept: bool) -> Floats:
    """The leave-one-out RMSE of least squares on the first 0, 1, ..., L columns.

    Leaving out row i turns its residual r into r / (1 − leverage). Where a row alone decides a
    weight, the error is infinite.
    """
    ones = int(fit_intercept)
    Q = np.linalg.qr(np.hstack([np.ones((len(H), ones)), H]))[0]
    residual, slack = T.copy(), np.ones(len(H))
    errors = np.full(ones + H.shape[1] + 1, np.inf)
    errors[0] = np.sqrt(np.mean(T**2))
    for size, q in enumerate(np.ascontiguousarray(Q.T), 1):
        residual -= np.outer(q, q @ residual)
        slack -= q**2
        if slack.min() < 1e-10:
            break
        errors[size] = np.sqrt(np.mean((residual / slack[:, None]) ** 2))
    return errors[ones:]
