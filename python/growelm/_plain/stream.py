"""`partial_fit`: a stream's nodes are provisional at first, and then fixed."""

import math
from dataclasses import replace

import numpy as np

from growelm._base.chance import is_unexpected
from growelm._data.containers import Rows, stacked, to_keep
from growelm._data.notices import Notices, warn
from growelm._data.sources import Chunk, LocalSource
from growelm._fit.estimator import Coding
from growelm._model.fitted import Fitted
from growelm._model.stages import truncated
from growelm._plain.fitting import Settings, grow, learn_batch
from growelm._targets import Classes, Reconstruction, Targets, Values
from growelm._targets.values import rmse

_MIN_ROWS_TO_FIX, _ROWS_A_NODE_TO_FIX = 200, 2
_ROWS_GROW_BY = 1.25
_SPARE_ERROR = 0.1  # new rows are misclassified more often than training rows


def check_activation(settings: Settings, earlier: Fitted, how: str) -> None:
    if settings.options.activation != (activation := earlier.layers.nodes.activation):
        raise ValueError(f"{how} keeps the nodes, so activation must stay {activation!r}.")


def add_batch(
    settings: Settings,
    batch: Chunk,
    targets: Targets,
    coding: Coding,
    names: tuple[str, ...] | None,
    seed: int,
    earlier: Fitted | None,
) -> Fitted:
    source = LocalSource(coding(batch), settings.threads)
    if earlier and not earlier.growth.provisional_rows:
        fitted = learn_batch(settings, source, targets, _as_settings_ask(settings, earlier))
        _tell_if_outgrown(settings, batch, earlier, fitted)
        return fitted

    rows, n_earlier = batch, 0
    weights = np.ones(len(batch.X)) if batch.weights is None else batch.weights
    if earlier and (old := earlier.growth.provisional_rows):
        weights = np.concatenate([settings.forgetting * np.asarray(old.weights), weights])
        X = y = stacked(old.X, batch.X)
        if not isinstance(targets, Reconstruction):
            y = np.concatenate([old.y, batch.y.reshape(-1, *old.y.shape[1:])])
        rows, n_earlier = Chunk(X, y, weights), len(old.X)
    counted = weights > 0
    n_rows = int(counted.sum())
    fixes = n_rows >= max(_MIN_ROWS_TO_FIX, _ROWS_A_NODE_TO_FIX * settings.options.max_nodes)
    if earlier and not fixes and _era(n_rows) == _era(n_earlier) and _suits(settings, earlier):
        fitted = learn_batch(settings, source, targets, earlier)
    else:
        if fixes and settings.target_error is not None and _are_one_sided(rows.y[counted], targets):
            settings = replace(settings, target_error=None)  # they would meet it with too few nodes
        fitted = grow(settings, LocalSource(coding(rows), settings.threads), targets, names, seed)
    if fixes:
        return fitted
    X = to_keep(rows.X[counted])
    y = X if isinstance(targets, Reconstruction) else np.asarray(rows.y[counted])
    kept = Chunk(X, y, weights[counted])
    return replace(fitted, history=replace(fitted.growth, provisional_rows=kept))


def _are_one_sided(y: Rows, targets: Targets) -> bool:
    """Whether a stream's first rows lack a class, or have one target only, as when it is sorted."""
    if isinstance(targets, Reconstruction):
        y = np.asarray(y[:_MIN_ROWS_TO_FIX])
    n_seen = len(np.unique(y, axis=0 if y.ndim == 2 else None))
    return n_seen < (max(len(targets.labels), 2) if isinstance(targets, Classes) else 2)


def _tell_if_outgrown(settings: Settings, batch: Chunk, earlier: Fitted, fitted: Fitted) -> None:
    """The scaling and the nodes are fixed, and later rows may be too unlike the first for them."""
    X, y = batch[:2] if batch.weights is None else (part[batch.weights > 0] for part in batch[:2])
    with Notices() as notices:
        fitted.layers.encoding.reader.tell_if_far(X, notices)
    if settings.target_error is None or earlier.growth.stop_reason != "target_error":
        return
    old, new = earlier.head.targets, fitted.head.targets
    if not isinstance(old, Values):
        outputs = earlier.layers.run("predict", X, settings.threads)
        n_wrong = round(old.error(outputs, y) * len(y)) if len(y) else 0
        is_short = is_unexpected(n_wrong, len(y), 2 * settings.target_error + _SPARE_ERROR)
        if isinstance(old, Classes) and isinstance(new, Classes):
            is_short |= len(new.labels) > len(old.labels)
    else:
        factor, scale = fitted.growth.factor, fitted.growth.problem.target_scale
        error = rmse(np.sqrt(factor.rss[None] / factor.total_weight) * scale)
        is_short = error > 2 * settings.target_error
    if is_short:
        warn(
            f"y has changed since the first rows, on which target_error fixed the stream at "
            f"{fitted.layers.n_nodes} nodes. It cannot add more, and may now miss that target. "
            "Shuffle the batches, or leave target_error unset."
        )


def _era(n_rows: int) -> int:
    """Nodes are chosen anew once an era, so that all the choosing costs a few fits."""
    return math.floor(math.log(max(n_rows, 1), _ROWS_GROW_BY))


def _suits(settings: Settings, earlier: Fitted) -> bool:
    """Whether provisional nodes can serve under the parameters as they are now."""
    spare = settings.options.max_nodes - earlier.layers.n_nodes
    return (
        settings.options.activation == earlier.layers.nodes.activation
        and settings.fit_intercept == earlier.growth.problem.intercept
        and settings.direct_links == earlier.growth.problem.links
        and (spare == 0 if earlier.growth.stop_reason == "max_nodes" else spare >= 0)
    )


def _as_settings_ask(settings: Settings, earlier: Fitted) -> Fitted:
    """A parameter that has changed since the nodes were fixed is used, or refused."""
    check_activation(settings, earlier, "partial_fit")
    if settings.fit_intercept != (intercept := earlier.growth.problem.intercept):
        raise ValueError(f"For partial_fit, fit_intercept must stay {intercept}.")
    if settings.direct_links != (links := earlier.growth.problem.links):
        raise ValueError(f"For partial_fit, direct_links must stay {links}.")
    n_nodes, max_nodes = earlier.layers.n_nodes, settings.options.max_nodes
    if max_nodes > max(n_nodes, 1) and earlier.growth.stop_reason == "max_nodes":
        raise ValueError(
            f"partial_fit cannot add nodes, since the earlier rows are gone: max_nodes must stay "
            f"at most {n_nodes}. To grow on, use fit with warm_start=True."
        )
    return truncated(earlier, max_nodes) if max_nodes < n_nodes else earlier
