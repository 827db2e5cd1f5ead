"""What `ELMRegressor` and `ELMClassifier` share: parameters, fitted state and their life cycle."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import check_is_fitted, validate_data

from growelm import _checks, _dask, _growth
from growelm._native import core
from growelm._network import Network
from growelm._problem import Chunk
from growelm._sources import LocalSource, Source
from growelm._stages import staged_outputs
from growelm._threads import thread_count
from growelm._types import Array, Floats, Seed

Model = TypeVar("Model", bound="PlainELM")

PARAMETERS = """
    Parameters
    ----------
    max_nodes : int, default=100
        The most hidden nodes; the intercept is not one.
    n_candidates : int, default=10
        Each step adds the best of this many random nodes.
    target_error : float, default=None
        Stop at this training error: RMSE in y's units, or the share of rows misclassified.
    step : int, default=1
        Nodes added between checks of `target_error`.
    solver : {"auto", "greville", "schur", "qr", "cholesky"}, default="auto"
        "auto" takes the fastest that stays accurate. One seed gives the same nodes under each.
    alpha : float or "auto", default="auto"
        Ridge on the output weights, as in `Ridge`. "auto" is chosen from the data after growth.
    activation : {"sigmoid", "tanh", "relu", "sine", "gaussian"}, default="sigmoid"
    sampler : {"auto", "uniform", "data"}, default="auto"
        Blind draws scaled to the number of features; U[-1, 1]; or draws guided by the rows.
    scale_inputs : bool, default=True
        Standardise the features.
    fit_intercept : bool, default=True
        The intercept is never penalised.
    dtype : {"float64", "float32"}, default="float64"
        The precision of the hidden layer.
    warm_start : bool, default=False
        Keep the scaling and the nodes of the last fit, solve on the new X, and grow on.
    random_state : int, RandomState or None, default=None
    n_threads : int, default=None
        None follows OMP_NUM_THREADS, threadpoolctl and the CPUs allowed; -1 takes all CPUs.
    verbose : bool, default=False
        Show a progress bar.
    forgetting : float, default=1.0
        Each `partial_fit` first multiplies the weight of all earlier rows by this.
"""

ATTRIBUTES = """
    Attributes
    ----------
    network_ : Network
    n_nodes_ : int
    stop_reason_ : {"max_nodes", "target_error", "rank"}
    solver_ : str
        The solver that finished the growth.
    alpha_ : float
    train_error_path_ : array of shape (n_nodes_,)
        Entry i is the training RMSE with i + 1 nodes, under the ridge used while growing.
"""


@dataclass(frozen=True, eq=False)
class Buffer:
    """A stream's first rows, kept until there are enough to fix the scaling and the nodes."""

    X: Floats
    y: Array
    weights: Floats


def _check_chunk(check_y: Callable[[Any], Array], X: Any, y: Any, weights: Any) -> Chunk:
    X, y = _checks.numeric_array(X, "X"), check_y(y)
    check_consistent_length(X, y)
    return Chunk(X, y, _checks.check_weights(weights, len(X)))


def _predict_block(network: Network, convert: Callable[[Floats], Array], X: Array) -> Array:
    return convert(network._predict_numbers(X, 1))


class PlainELM(BaseEstimator):
    def __init__(
        self,
        max_nodes: int = 100,
        *,
        n_candidates: int = 10,
        target_error: float | None = None,
        step: int = 1,
        solver: str = "auto",
        alpha: float | str = "auto",
        activation: str = "sigmoid",
        sampler: str = "auto",
        scale_inputs: bool = True,
        fit_intercept: bool = True,
        dtype: str = "float64",
        warm_start: bool = False,
        random_state: Seed = None,
        n_threads: int | None = None,
        verbose: bool = False,
        forgetting: float = 1.0,
    ) -> None:
        self.max_nodes = max_nodes
        self.n_candidates = n_candidates
        self.target_error = target_error
        self.step = step
        self.solver = solver
        self.alpha = alpha
        self.activation = activation
        self.sampler = sampler
        self.scale_inputs = scale_inputs
        self.fit_intercept = fit_intercept
        self.dtype = dtype
        self.warm_start = warm_start
        self.random_state = random_state
        self.n_threads = n_threads
        self.verbose = verbose
        self.forgetting = forgetting

    def fit(self: Model, X: Any, y: Any, sample_weight: Any = None) -> Model:
        """Grow a network. X may be an array, a frame, a memory map or a Dask collection.

        If this raises or is interrupted, the estimator stays as it was.
        """
        with _checks.restored_on_failure(self):
            settings = self._settings()
            start = self._grown if self.warm_start and self.__sklearn_is_fitted__() else None
            if start is not None:
                self._check_can_go_on(settings, "warm_start")
                if settings.max_nodes < start.n_nodes:
                    raise ValueError(
                        f"With warm_start, max_nodes={settings.max_nodes} must be at least the "
                        f"{start.n_nodes} nodes grown so far. Use truncate for a smaller model."
                    )
            source: Source
            if _dask.is_dask(X):
                self._check_columns(_dask.empty_like(X), y, reset=start is None)
                check = partial(_check_chunk, self._check_y)
                source = _dask.DaskSource.of(X, y, sample_weight, check)
            else:
                chunk = self._check_rows(X, y, sample_weight, reset=start is None)
                source = LocalSource(chunk, settings.threads)
            seed = start.seed if start else _checks.draw_seed(self.random_state)
            self._grow(settings, source, seed, start, None)
            self._buffer: Buffer | None = None
        return self

    def truncate(self: Model, n_nodes: int) -> Model:
        """A new fitted model: the first `n_nodes` nodes, with their least-squares weights.

        It keeps `alpha_`, and needs no data.
        """
        check_is_fitted(self)
        _checks.check_count(n_nodes, "n_nodes", 0, self.n_nodes_)
        smaller = copy.deepcopy(self, {id(self._grown): self._grown, id(self.network_): None})
        smaller.max_nodes = max(int(n_nodes), 1)
        smaller._buffer = None
        smaller._adopt(self._grown.truncated(int(n_nodes)).solved())
        return smaller

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """Yield the prediction of `truncate(n)` for n = 1, 2, ..., `n_nodes_`."""
        stages = staged_outputs(*self._fitted_with(X), self.n_threads)
        return map(self._prediction(), stages)

    def predict(self, X: Any) -> Any:
        """The prediction for each row; lazy if X is a Dask collection."""
        check_is_fitted(self)
        return self._outputs(X, self._prediction())

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_grown")

    # What a subclass supplies.

    @staticmethod
    def _check_y(y: Any) -> Array:
        raise NotImplementedError

    def _prediction(self) -> Callable[[Floats], Array]:
        """The way from the network's outputs to what `predict` returns."""
        raise NotImplementedError

    def _batch_classes(self, chunk: Chunk, announced: Array | None) -> Array | None:
        return None

    def _code_targets(self, source: Source, classes: Array | None) -> tuple[Source, int | None]:
        """Note what y is like. Returns the rows as the core takes them, and `n_codes`."""
        raise NotImplementedError

    def _code_batch(self, chunk: Chunk, classes: Array | None) -> tuple[Chunk, _growth.Grown]:
        """As `_code_targets`, for a later batch. Returns the earlier state too, made to match."""
        raise NotImplementedError

    def _settings(self) -> _growth.Settings:
        for name in ("max_nodes", "n_candidates", "step"):
            _checks.check_count(getattr(self, name), name)
        for name in ("scale_inputs", "fit_intercept", "warm_start"):
            _checks.check_flag(getattr(self, name), name)
        dtype = self.dtype
        if not isinstance(dtype, str) and dtype in (np.float32, np.float64):
            dtype = np.dtype(dtype).name
        _checks.check_choice(dtype, "dtype", ("float64", "float32"))
        _checks.check_choice(self.solver, "solver", core.SOLVERS)
        _checks.check_choice(self.activation, "activation", core.ACTIVATIONS)
        _checks.check_choice(self.sampler, "sampler", core.SAMPLERS)
        if not isinstance(self.alpha, str):
            _checks.check_real(self.alpha, "alpha", most=1e100)
        elif self.alpha != "auto":
            raise ValueError(f"alpha must be 'auto' or a number; got {self.alpha!r}.")
        if self.target_error is not None:
            _checks.check_real(self.target_error, "target_error")
        _checks.check_real(self.forgetting, "forgetting", positive=True, most=1)
        _checks.check_threads(self.n_threads)
        return _growth.Settings(
            max_nodes=int(self.max_nodes),
            n_candidates=int(self.n_candidates),
            target_error=None if self.target_error is None else float(self.target_error),
            step=int(self.step),
            solver=self.solver,
            alpha=None if self.alpha == "auto" else float(self.alpha),
            activation=self.activation,
            sampler=self.sampler,
            scale_inputs=bool(self.scale_inputs),
            fit_intercept=bool(self.fit_intercept),
            dtype=dtype,
            forgetting=float(self.forgetting),
            threads=thread_count(self.n_threads),
            verbose=bool(self.verbose),
        )

    def _check_can_go_on(self, settings: _growth.Settings, how: str) -> None:
        problem = self._grown.problem
        if settings.activation != problem.activation:
            raise ValueError(
                f"{how} keeps the nodes, so activation must stay {problem.activation!r}."
            )
        if how == "partial_fit" and settings.fit_intercept != problem.intercept:
            raise ValueError(f"For partial_fit, fit_intercept must stay {problem.intercept}.")

    def _check_columns(self, X: Any, y: Any, *, reset: bool) -> None:
        validate_data(self, X, y, reset=reset, skip_check_array=True)

    def _check_rows(self, X: Any, y: Any, sample_weight: Any, *, reset: bool) -> Chunk:
        if y is None:
            self._check_columns(X, y, reset=reset)  # scikit-learn words the refusal
        X = self._check_X(X, reset=reset)
        y = self._check_y(_dask.in_memory(y))
        check_consistent_length(X, y)
        return Chunk(X, y, _checks.check_weights(_dask.in_memory(sample_weight), len(X)))

    def _check_X(self, X: Any, *, reset: bool = False) -> Array:
        X = _checks.unmasked(_dask.in_memory(X))
        return _checks.readable(validate_data(self, X, reset=reset, ensure_all_finite=False), "X")

    def _fitted_with(self, X: Any) -> tuple[_growth.Grown, Array]:
        check_is_fitted(self)
        return self._grown, self._check_X(X)

    def _outputs(self, X: Any, convert: Callable[[Floats], Array]) -> Any:
        _checks.check_threads(self.n_threads)
        if not _dask.is_dask(X):
            return convert(self.network_._predict_numbers(self._check_X(X), self.n_threads))
        self._check_columns(_dask.empty_like(X), "no_validation", reset=False)
        return _dask.map_rows(partial(_predict_block, self.network_, convert), X)

    def _grow(
        self,
        settings: _growth.Settings,
        source: Source,
        seed: int,
        start: _growth.Grown | None,
        classes: Array | None,
    ) -> None:
        source, n_codes = self._code_targets(source, classes)
        names = tuple(self.feature_names_in_) if hasattr(self, "feature_names_in_") else None
        self._adopt(_growth.grow(settings, source, n_codes, names, seed, start))

    def _adopt(self, fitted: _growth.Fitted) -> None:
        self._grown, self.network_, self.train_error_path_ = fitted
        self.n_nodes_ = self._grown.n_nodes
        self.stop_reason_ = self._grown.stop_reason
        self.solver_ = self._grown.solver
        self.alpha_ = self._grown.ridge * self._grown.problem.weight_unit

    def _partial_fit(self, X: Any, y: Any, sample_weight: Any, classes: Array | None) -> None:
        with _checks.restored_on_failure(self):
            settings = self._settings()
            is_first = not self.__sklearn_is_fitted__()
            chunk = self._check_rows(X, y, sample_weight, reset=is_first)
            classes = self._batch_classes(chunk, classes)
            if is_first or self._buffer is not None:
                self._fit_provisionally(settings, chunk, classes, is_first)
                return
            self._check_can_go_on(settings, "partial_fit")
            chunk, earlier = self._code_batch(chunk, classes)
            source = LocalSource(chunk, settings.threads)
            self._adopt(_growth.learn_batch(settings, source, earlier))

    def _fit_provisionally(
        self, settings: _growth.Settings, chunk: Chunk, classes: Array | None, is_first: bool
    ) -> None:
        weights = np.ones(len(chunk.X)) if chunk.weights is None else chunk.weights
        if is_first:
            seed = _checks.draw_seed(self.random_state)
        else:
            assert self._buffer is not None
            seed, old = self._grown.seed, self._buffer
            self._code_batch(chunk, classes)  # refuses a y that does not match the earlier ones
            weights = np.concatenate([settings.forgetting * old.weights, weights])
            y = np.concatenate([old.y, chunk.y.reshape(-1, *old.y.shape[1:])])
            chunk = Chunk(np.concatenate([old.X, chunk.X]), y, weights)
            classes = getattr(self, "classes_", None)
        self._grow(settings, LocalSource(chunk, settings.threads), seed, None, classes)
        counted = weights > 0
        self._buffer = None
        if np.count_nonzero(counted) < max(200, 2 * settings.max_nodes):
            X = np.array(chunk.X[counted], dtype=np.float64)
            self._buffer = Buffer(X, np.array(chunk.y[counted]), weights[counted])
