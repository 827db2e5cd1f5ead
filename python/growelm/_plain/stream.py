"""`partial_fit`: a stream's nodes are provisional at first, and then fixed."""

from dataclasses import replace

import numpy as np

from growelm._data.sources import Chunk, LocalSource
from growelm._fit.estimator import Coding
from growelm._model.fitted import Fitted
from growelm._model.stages import truncated
from growelm._plain.fitting import Settings, grow, learn_batch
from growelm._targets import Targets

_LEAST_ROWS_TO_FIX, _ROWS_A_NODE_TO_FIX = 200, 2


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
    if earlier and not earlier.growth.provisional_rows:
        source = LocalSource(coding(batch), settings.threads)
        return learn_batch(settings, source, targets, _as_settings_ask(settings, earlier))

    weights = np.ones(len(batch.X)) if batch.weights is None else batch.weights
    if earlier and (old := earlier.growth.provisional_rows):
        weights = np.concatenate([settings.forgetting * np.asarray(old.weights), weights])
        y = np.concatenate([old.y, batch.y.reshape(-1, *old.y.shape[1:])])
        batch = Chunk(np.concatenate([old.X, batch.X]), y, weights)
    fitted = grow(settings, LocalSource(coding(batch), settings.threads), targets, names, seed)
    counted = weights > 0
    if counted.sum() >= max(_LEAST_ROWS_TO_FIX, _ROWS_A_NODE_TO_FIX * settings.options.max_nodes):
        return fitted
    rows = Chunk(batch.X[counted].astype(np.float64), batch.y[counted], weights[counted])
    return replace(
        fitted, history=replace(fitted.growth, provisional_rows=Chunk(*map(np.asarray, rows)))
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
