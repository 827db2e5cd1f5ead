"""What the plain estimators share: parameters, fitted state and their life cycle."""

import copy
from collections.abc import Callable
from dataclasses import KW_ONLY
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import is_classifier
from sklearn.utils import Tags, check_consistent_length

from growelm._base import checks
from growelm._base.types import Seed
from growelm._core import core
from growelm._core.threads import thread_count
from growelm._data import dask
from growelm._data.arrays import check_weights, numeric_array
from growelm._data.containers import Rows, as_array
from growelm._data.frames import open_table
from growelm._data.sources import Chunk, LocalSource, Source
from growelm._data.sparse import SparseRows
from growelm._data.tensors import TensorRows, on_host
from growelm._fit.estimator import Estimator, adopt, fitted_of, with_parameters
from growelm._model.stages import truncated
from growelm._plain.fitting import Settings, grow
from growelm._plain.stream import add_batch, check_activation
from growelm._targets import Targets
from growelm._targets.classes import check_class_weight


def _with_targets(targets_for: Callable[[Rows, Any], Rows], X: Rows, y: Any, weights: Any) -> Chunk:
    check_consistent_length(X, y := targets_for(X, y))
    return Chunk(X, y, check_weights(as_array(weights), len(X)))


def _check_chunk(targets_for: Callable[[Rows, Any], Rows], X: Any, y: Any, weights: Any) -> Chunk:
    rows = SparseRows.of(X) if issparse(X) else numeric_array(X, "X")
    return _with_targets(targets_for, rows, y, weights)


def _where_it_can_be_fitted(X: Rows, settings: Settings) -> Rows:
    """A tensor in the CPU's memory serves as an array for what only the core can do."""
    if not isinstance(X, TensorRows):
        return X
    solver, precision = settings.options.solver, settings.options.precision
    if solver not in ("greville", "schur") and precision != core.Precision.int16:
        return X
    if X.tensor.device.type != "cpu":
        raise ValueError(
            f"On {X.tensor.device}, solver must be 'auto', 'cholesky' or 'qr', and dtype "
            "'float64' or 'float32'. For the others, give X.cpu()."
        )
    return on_host(X.tensor)


@with_parameters
class PlainELM(Estimator):
    max_nodes: int = 100
    _: KW_ONLY
    n_candidates: int = 10
    target_error: float | None = None
    step: int = 1
    solver: str = "auto"
    alpha: float | str = "auto"
    activation: str = "sigmoid"
    sampler: str = "auto"
    scale_inputs: bool | str = "auto"
    fit_intercept: bool = True
    dtype: str = "float64"
    warm_start: bool = False
    random_state: Seed = None
    n_threads: int | None = None
    verbose: bool = False
    forgetting: float = 1.0

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the hidden layer and solve for the output weights.

        If `fit` fails or is interrupted, the estimator is unchanged. Fits of one estimator from
        several threads run one after another, and `predict` meanwhile uses either the old model or
        the new one. `verbose` writes to standard error or, with ipywidgets, to a notebook widget;
        its bar moves once per block of nodes, which is up to 1024 with `n_candidates=1`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Finite numbers, as an array, DataFrame, memory map, sparse matrix, PyTorch tensor or
            Dask collection.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Target values, class labels, or a matrix of 0 and 1 for multi-label classification.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. An integer weight has the effect of repeating the row.

        Returns
        -------
        self : object
            The fitted estimator.

        Raises
        ------
        MemoryError
            If the fit needs more memory than the machine or its container (cgroup v1 or v2) has.

        Examples
        --------
        >>> from growelm import ELMRegressor
        >>> X, y = [[x] for x in range(50)], [2 * x for x in range(50)]
        >>> ELMRegressor(20, target_error=1, random_state=0).fit(X, y).stop_reason_
        'target_error'
        """
        with self._turn():
            settings = self._check_parameters()
            kept = getattr(self, "_fitted", None) if self.warm_start else None
            if kept:
                n_kept = kept.layers.n_nodes
                check_activation(settings, kept, "warm_start")
                if self.max_nodes < n_kept:
                    raise ValueError(
                        f"With warm_start, max_nodes={self.max_nodes} must be at least the "
                        f"{n_kept} nodes grown so far. Use truncate for a smaller model."
                    )
            source: Source
            if dask.is_dask(X):
                names = self._names(dask.columns_of(X, numeric=True), y, reset=not kept)
                check = partial(_check_chunk, self._targets_for)
                source = dask.DaskSource.of(X, as_array(y), as_array(sample_weight), check)
            else:
                chunk, names = self._read_rows(settings, X, y, sample_weight, reset=not kept)
                source = LocalSource(chunk, settings.threads)
            seed = kept.growth.seed if kept else checks.draw_seed(self.random_state)
            targets, coding = self._find_targets(source, None)
            adopt(self, grow(settings, source.map(coding), targets, names, seed, kept))
        return self

    def truncate(self, n_nodes: int) -> Self:
        """Return a smaller model made of the first hidden nodes, without needing the data again.

        Parameters
        ----------
        n_nodes : int
            The number of nodes to keep, from 0 to `n_nodes_`.

        Returns
        -------
        model : object
            A new fitted estimator. Its output weights are solved for that size, with the same
            `alpha_`.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from growelm import ELMRegressor
        >>> X, y = load_diabetes(return_X_y=True)
        >>> model = ELMRegressor(20, random_state=0).fit(X, y)
        >>> len(list(model.staged_predict(X))), model.truncate(5).n_nodes_
        (20, 5)
        """
        fitted = fitted_of(self)
        checks.check_count(n_nodes, "n_nodes", 0, fitted.layers.n_nodes)
        smaller = copy.deepcopy(self, {id(fitted): None, id(self.network_): None})
        smaller.max_nodes = max(int(n_nodes), 1)
        adopt(smaller, truncated(fitted, int(n_nodes)))
        return smaller

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @classmethod
    def _targets_for(cls, X: Rows, y: Any) -> Rows:
        return cls._check_y(as_array(y))

    def _check_parameters(self) -> Settings:
        for name in ("max_nodes", "n_candidates", "step"):
            checks.check_count(getattr(self, name), name)
        for name in ("fit_intercept", "warm_start"):
            checks.check_flag(getattr(self, name), name)
        if isinstance(scale_inputs := self.scale_inputs, bool | np.bool_):
            scale_inputs = bool(scale_inputs)
        elif not (isinstance(scale_inputs, str) and scale_inputs == "auto"):
            raise ValueError(f"scale_inputs must be 'auto', True or False; got {scale_inputs!r}.")
        checks.check_flag(direct_links := getattr(self, "direct_links", False), "direct_links")
        dtype = self.dtype
        if not isinstance(dtype, str) and dtype in (np.float32, np.float64, np.int16):
            dtype = np.dtype(dtype).name
        checks.check_choice(dtype, "dtype", ("float64", "float32", "int16"))
        if not isinstance(self.screening, str | None) or self.screening not in (None, "auto"):
            raise ValueError(f"screening must be 'auto' or None; got {self.screening!r}.")
        checks.check_choice(self.solver, "solver", core.SOLVERS)
        checks.check_choice(self.activation, "activation", core.ACTIVATIONS)
        checks.check_choice(self.sampler, "sampler", core.SAMPLERS)
        if not isinstance(self.alpha, str):
            checks.check_real(self.alpha, "alpha", most=1e100)
        elif self.alpha != "auto":
            raise ValueError(f"alpha must be 'auto' or a number; got {self.alpha!r}.")
        if self.target_error is not None:
            most = 1.0 if is_classifier(self) else None
            checks.check_real(self.target_error, "target_error", most=most)
        checks.check_real(self.forgetting, "forgetting", positive=True, most=1)
        checks.check_threads(self.n_threads)
        check_class_weight(getattr(self, "class_weight", None))
        options = core.FitOptions(
            activation=self.activation,
            precision=getattr(core.Precision, dtype),
            max_nodes=int(self.max_nodes),
            solver=self.solver,
            sampler=self.sampler,
            candidates=int(self.n_candidates),
            screening=self.screening is not None,
            step=int(self.step),
        )
        return Settings(
            options,
            alpha=None if self.alpha == "auto" else float(self.alpha),
            target_error=None if self.target_error is None else float(self.target_error),
            scale_inputs=scale_inputs,
            fit_intercept=bool(self.fit_intercept),
            direct_links=bool(direct_links),
            forgetting=float(self.forgetting),
            threads=thread_count(self.n_threads),
            verbose=bool(self.verbose),
        )

    def _read_rows(
        self, settings: Settings, X: Any, y: Any, weights: Any, *, reset: bool
    ) -> tuple[Chunk, tuple[str, ...] | None]:
        X, y, weights = dask.together(X=X, y=y, sample_weight=weights)
        keys = None if reset else fitted_of(self).feature_names or ()
        table = open_table(X, numeric=True, keys=keys, estimator=self)
        names = self._names(table, y, reset=reset)
        numbers = _where_it_can_be_fitted(table.only_numbers(), settings)
        return _with_targets(self._targets_for, numbers, y, weights), names

    def _partial_fit(self, X: Any, y: Any, weights: Any, announced: Targets | None) -> Self:
        with self._turn():
            settings, earlier = self._check_parameters(), getattr(self, "_fitted", None)
            chunk, names = self._read_rows(settings, X, y, weights, reset=not earlier)
            known = [each for each in (earlier and earlier.head.targets, announced) if each]
            targets, coding = self._find_targets(LocalSource(chunk, 1), known)
            seed = earlier.growth.seed if earlier else checks.draw_seed(self.random_state)
            adopt(self, add_batch(settings, chunk, targets, coding, names, seed, earlier))
        return self
