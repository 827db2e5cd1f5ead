# Every SIMD build has this interface. The headers under cpp/growelm say what each call does.
from collections.abc import Callable, Sequence

from growelm._types import Array, Floats

ACTIVATIONS: tuple[str, ...]
SAMPLERS: tuple[str, ...]
SOLVERS: tuple[str, ...]
VECTOR_BITS: int
EIGEN_VERSION: str

class Encoding:
    def __init__(
        self, columns: int, takes_missing: bool, features: Floats, lookup: Floats, /
    ) -> None: ...

class Layout:
    def __init__(self, features: int, outputs: int, intercept: bool, classes: bool, /) -> None: ...

class Rows:
    def __init__(
        self,
        layout: Layout,
        encoding: Encoding,
        target_offset: Floats,
        target_scale: float,
        weight_unit: float,
        x: Array,
        y: Array,
        weights: Array | None,
        mapped: bool,
        /,
    ) -> None: ...
    def sketch(self, size: int, threads: int, /) -> tuple[Array, Array, Floats]: ...

class Network:
    def __init__(
        self,
        encoding: Encoding,
        activation: str,
        nodes: Floats,
        coef: Floats,
        intercept: Floats,
        single: bool,
        /,
    ) -> None: ...
    def predict_few(self, x: object, /) -> Floats | None: ...
    def predict(self, x: Array, mapped: bool, threads: int, /) -> Floats: ...
    def hidden(self, x: Array, mapped: bool, threads: int, /) -> Floats: ...
    def encode(self, x: Array, mapped: bool, threads: int, /) -> Floats: ...

class Factor:
    ridge: float
    def __init__(
        self,
        layout: Layout,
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
    def error_path(self) -> Floats: ...
    def ridge_profile(self, ridges: Floats, /) -> tuple[Floats, Floats]: ...
    def raise_ridge(self, ridge: float, /) -> None: ...
    def absorb(self, other: Factor, /) -> None: ...
    def calibrate(
        self,
        activation: str,
        nodes: Floats,
        sample: Rows,
        sizes: Sequence[int],
        earlier: Floats,
        threads: int,
        /,
    ) -> Floats: ...

class Pseudoinverse:
    def __init__(self, targets: Array, capacity: int, threads: int, /) -> None: ...
    def append(self, columns: Array, /) -> None: ...
    def gains(self, candidates: Array, /) -> Floats: ...
    def append_best(self, candidates: Array, /) -> int: ...
    def H(self) -> Floats: ...
    def pinv_transposed(self) -> Floats: ...
    def coef(self) -> Floats: ...
    def residual(self) -> Floats: ...

class Member:
    nodes: Floats
    weights: Floats
    held_outputs: Floats
    rounds: list[list[float]]
    stop: str

def grow_members(
    jobs: Sequence[tuple[Rows, Rows, int]],
    effort: float,
    seed: int,
    seconds: float | None,
    report: Callable[[int, float], None] | None,
    threads: int,
    /,
) -> list[Member | None]: ...
def column_moments(
    table: Array, weights: Array | None, mapped: bool, name: str, threads: int, /
) -> tuple[float, Floats, Floats]: ...
def merge_moments(
    first: tuple[float, Floats, Floats], second: tuple[float, Floats, Floats], /
) -> tuple[float, Floats, Floats]: ...
def fit(
    *,
    rows: object,
    sample: Rows,
    total_weight: float,
    earlier: Factor | None,
    activation: str,
    kept: Floats,
    draws_used: Sequence[int],
    solver: str,
    sampler: str,
    max_nodes: int,
    candidates: int,
    target_error: float | None,
    step: int,
    ridge: float,
    ridge_is_negligible: bool,
    single: bool,
    seed: int,
    report: Callable[[int, float], None] | None,
    threads: int,
) -> tuple[Factor, Floats, list[int], str, str]: ...
def products(
    rows: Rows,
    threads: int,
    activation: str,
    nodes: Floats,
    shift: Floats,
    wanted: int,
    single: bool,
    /,
) -> tuple[Floats, Floats]: ...
def triangle(
    rows: Rows, threads: int, activation: str, nodes: Floats, shift: Floats, /
) -> tuple[Floats, Floats, Floats]: ...
def mistakes(
    rows: Rows,
    threads: int,
    activation: str,
    nodes: Floats,
    shift: Floats,
    weights: Floats,
    steps: Floats,
    /,
) -> Floats: ...
def fit_sharpness(outputs: Floats, codes: Floats, weights: Floats, /) -> float: ...
def take_rows(table: Array, rows: Sequence[int], mapped: bool, /) -> Floats: ...
