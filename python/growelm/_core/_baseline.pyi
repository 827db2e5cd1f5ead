# Every SIMD build has this interface. The headers under cpp/growelm say what each call does.
import enum
from collections.abc import Callable, Sequence
from typing import Any

from growelm._base.types import Array, Floats

ACTIVATIONS: tuple[str, ...]
SAMPLERS: tuple[str, ...]
SOLVERS: tuple[str, ...]
VECTOR_BITS: int
HAS_VNNI: bool
EIGEN_VERSION: str

_Moments = tuple[float, Floats, Floats, Floats, Floats]

class Encoding:
    def __init__(
        self,
        columns: int,
        takes_missing: bool,
        features: Floats,
        lookup: Floats,
        dials: Floats,
        usual: Floats,
        limit: float,
        /,
    ) -> None: ...

class Precision(enum.Enum):
    float64 = ...
    float32 = ...
    int16 = ...

class TargetKind(enum.Enum):
    values = ...
    classes = ...
    labels = ...

class Targets:
    def __init__(self, kind: TargetKind, offset: Floats, scale: Floats, /) -> None: ...

class Problem:
    def __init__(
        self,
        encoding: Encoding,
        targets: Targets,
        *,
        intercept: bool,
        weight_unit: float,
        links: bool,
    ) -> None: ...

class Rows:
    def __init__(
        self, problem: Problem, x: Array, y: Array, weights: Array | None, *, mapped: bool
    ) -> None: ...
    def sketch(
        self, uniform_size: int, far_size: int, threads: int, /
    ) -> tuple[tuple[Array, Array, Floats], ...]: ...

class Explainer:
    base: Floats
    def __init__(self, network: Network, background: Floats, /) -> None: ...
    def explain(self, x: Array, mapped: bool, threads: int, /) -> tuple[Floats, bool]: ...

class Network:
    def __init__(
        self,
        encoding: Encoding,
        activation: str,
        terms: Sequence[tuple[str, dict[str, Floats]]],
        intercept: Floats,
        link: tuple[bool, Floats, Floats, Sequence[int]],
        precision: Precision,
        /,
    ) -> None: ...
    def multiplications(self, n_rows: int, /) -> float: ...
    def repays_threads(self, n_rows: int, /) -> bool: ...
    def predict_few(self, x: object, /) -> Floats | None: ...
    def predict(self, x: Array, mapped: bool, threads: int, /) -> tuple[Floats, bool]: ...
    def hidden(self, x: Array, mapped: bool, threads: int, /) -> tuple[Floats, bool]: ...
    def encode(self, x: Array, mapped: bool, threads: int, /) -> tuple[Floats, bool]: ...

class Factor:
    ridge: float
    def __init__(
        self,
        problem: Problem,
        R: Floats,
        Z: Floats,
        rss: Floats,
        ridge: float,
        total_weight: float,
        /,
    ) -> None: ...
    def arrays(self) -> tuple[Floats, Floats, Floats]: ...
    def solve(self) -> Floats: ...
    def inverse(self) -> Floats: ...
    def error_path(self, units: Floats, /) -> Floats: ...
    def raise_ridge(self, ridge: float, /) -> None: ...
    def absorb(self, other: Factor, /) -> None: ...

class Pseudoinverse:
    def __init__(self, targets: Array, capacity: int, threads: int, /) -> None: ...
    def append(self, columns: Array, /) -> None: ...
    def gains(self, candidates: Array, /) -> Floats: ...
    def append_best(self, candidates: Array, /) -> int: ...
    def H(self) -> Floats: ...
    def pinv_transposed(self) -> Floats: ...
    def coef(self) -> Floats: ...
    def residual(self) -> Floats: ...

class FitOptions:
    activation: str
    solver: str
    precision: Precision
    max_nodes: int
    seed: int
    candidates: int
    ridge: float | None
    target_error: float | None
    error_units: Floats
    def __init__(self, **fields: object) -> None: ...  # those of cpp/growelm/growth/options.hpp
    def growing_ridge(self, total_weight: float, /) -> float: ...
    def far_sample_size(self, problem: Problem, rows: int, /) -> int: ...

class Survey:
    def __init__(
        self,
        sample: Rows,
        far: Rows,
        far_hashes: Sequence[int],
        *,
        distinct_rows: float,
        feature_size: float,
    ) -> None: ...

class Start:
    def __init__(
        self, nodes: Floats, draws: Sequence[int], sharpness: Floats, earlier: Factor | None, /
    ) -> None: ...

class PlainFit:
    weights: Floats
    stop: str
    factor: Factor
    ridge: float
    solver: str
    precision: Precision
    draws_used: list[int]
    sharpness: Floats
    def take_nodes(self) -> Floats:
        """The nodes' [w; b], moved into a read-only array."""

def fit_plain(
    options: FitOptions,
    *,
    rows: object,
    survey: Survey,
    total_weight: float,
    start: Start,
    report: Callable[[int, float], None] | None,
    threads: int,
) -> PlainFit: ...
def fit_automatic(
    recipe: object,
    jobs: Sequence[object],
    *,
    seed: int,
    seconds: float | None,
    report: Callable[[int, float], None] | None,
    threads: int,
) -> list[tuple[Any, ...] | None]: ...

class Prices:
    def __init__(
        self, *, node: float, weight: float, placed_weight: float, features: Floats
    ) -> None: ...

class Allowance:
    def __init__(self, *, bytes: float, multiplications: float, seconds: float | None) -> None: ...

def distil(
    features: Array,
    targets: Array,
    loss: str,
    signs: Floats,
    prices: Prices,
    allowance: Allowance,
    *,
    max_nodes: int,
    seed: int,
    threads: int,
) -> tuple[list[int], Array, Array, Array]: ...
def calibrated_sizes(n_nodes: int, /) -> list[int]: ...
def column_moments(
    table: Array, weights: Array | None, name: str, threads: int, *, mapped: bool = False
) -> _Moments: ...
def merge_moments(first: _Moments, second: _Moments, /) -> _Moments: ...
def platt_scaling(
    factor: Factor,
    activation: str,
    nodes: Floats,
    sample: Rows,
    batch_weight: float,
    earlier: Floats,
    threads: int,
    /,
) -> Floats: ...
def take_rows(table: Array, rows: Sequence[int], mapped: bool, /) -> Floats: ...

_Shape = tuple[Sequence[float], float, float]
_Outline = tuple[Floats, Floats]
_Plan = tuple[list[int], list[int]]

def find_thresholds(x: Array, max_bins: int, /) -> list[float]: ...
def find_bins(x: Array, thresholds: Array, /) -> Array: ...
def derivatives(
    loss: str, shape: _Shape, Y: Array, T: Array, w: Array, /
) -> tuple[float, Array, Array]: ...
def loss_shape(loss: str, shape: _Shape, Y: Array, T: Array, w: Array, /) -> _Shape: ...
def draw_samples(
    bins: Array, G: Array, H: Array, plans: Sequence[_Plan], share: float, seed: int, /
) -> list[tuple[Array, Array]]: ...
def grow_greedy(bins: Array, sums: Array, thresholds: Array, ridge: float, /) -> _Outline: ...
def grow_randomised(
    bins: Array, sums: Array, thresholds: Array, ridge: float, seed: int, /
) -> _Outline: ...
def find_leaves(tree: _Outline, bins: Array, /) -> Array: ...
def sum_by_leaf(leaves: Array, n_leaves: int, G: Array, H: Array, /) -> Floats: ...
def add_steps(Y: Array, leaves: Sequence[Array], steps: Sequence[Floats], /) -> Array: ...
def newton_steps(
    tree: _Outline, sums: Floats, ridge: float, doubt: float, /
) -> tuple[Floats, _Outline, Floats]: ...
def softmax(outputs: Floats, inverse_temperature: float, classes: int, /) -> Floats: ...
