"""`partial_fit`: a stream's nodes are provisional at first, and then fixed."""

import math
from dataclasses import replace

import numpy as np

from growelm._data.sources import Chunk, LocalSource
from growelm._fit.estimator import Coding
from growelm._model.fitted import Fitted
from growelm._model.stages import truncated
from growelm._plain.fitting import Settings, grow, learn_batch
from growelm._targets import Targets

_LEAST_ROWS_TO_FIX, _ROWS_A_NODE_TO_FIX = 200, 2
_ROWS_GROW_BY = 1.25


def check_activation(settings: Settings, earlier: Fitted, how: str) -> None:
    if settings.options.activation != (activation := earlier.layers.activation):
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
        return learn_batch(settings, source, targets, _as_settings_ask(settings, earlier))

    rows, n_earlier = batch, 0
    weights = np.ones(len(batch.X)) if batch.weights is None else batch.weights
    if earlier and (old := earlier.growth.provisional_rows):
        weights = np.concatenate([settings.forgetting * np.asarray(old.weights), weights])
        y = np.concatenate([old.y, batch.y.reshape(-1, *old.y.shape[1:])])
        rows, n_earlier = Chunk(np.concatenate([old.X, batch.X]), y, weights), len(old.X)
    counted = weights > 0
    n_rows = int(counted.sum())
    fixes = n_rows >= max(_LEAST_ROWS_TO_FIX, _ROWS_A_NODE_TO_FIX * settings.options.max_nodes)
    if earlier and not fixes and _era(n_rows) == _era(n_earlier) and _suits(settings, earlier):
        fitted = learn_batch(settings, source, targets, earlier)
    else:
        fitted = grow(settings, LocalSource(coding(rows), settings.threads), targets, names, seed)
    if fixes:
        return fitted
    kept = rows.X[counted].astype(np.float64), rows.y[counted], weights[counted]
    return replace(
        fitted, history=replace(fitted.growth, provisional_rows=Chunk(*map(np.asarray, kept)))
    )


def _era(n_rows: int) -> int:
    """Nodes are chosen anew once an era, so that all the choosing costs a few fits."""
    return math.floor(math.log(max(n_rows, 1), _ROWS_GROW_BY))


def _suits(settings: Settings, earlier: Fitted) -> bool:
    """Whether provisional nodes can serve under the parameters as they are now."""
    spare = settings.options.max_nodes - len(earlier.layers.biases)
    return (
        settings.options.activation == earlier.layers.activation
        and settings.fit_intercept == earlier.growth.problem.intercept
        and (spare == 0 if earlier.growth.stop_reason == "max_nodes" else spare >= 0)
    )


def _as_settings_ask(settings: Settings, earlier: Fitted) -> Fitted:
    """A parameter that has changed since the nodes were fixed is used, or refused."""
    check_activation(settings, earlier, "partial_fit")
    if settings.fit_intercept != (intercept := earlier.growth.problem.intercept):
        raise ValueError(f"For partial_fit, fit_intercept must stay {intercept}.")
    n_nodes, max_nodes = len(earlier.layers.biases), settings.options.max_nodes
    if max_nodes > max(n_nodes, 1) and earlier.growth.stop_reason == "max_nodes":
        raise ValueError(
            f"partial_fit cannot add nodes, since the earlier rows are gone: max_nodes must stay "
            f"at most {n_nodes}. To grow on, use fit with warm_start=True."
        )
    return truncated(earlier, max_nodes) if max_nodes < n_nodes else earlier
