"""A PyTorch tensor as rows that stay on its device. PyTorch is imported only once one has come."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.utils import check_array

from growelm._base.extras import is_instance
from growelm._base.types import Array, Floats

_CELLS_IN_A_TILE = 2**25


def is_tensor(data: object) -> bool:
    return is_instance(data, "torch", "Tensor")


def on_host(data: Any) -> Any:
    """A tensor as an array; anything else as it is."""
    if not is_tensor(data):
        return data
    is_narrow = data.is_floating_point() and data.element_size() < 4  # NumPy lacks bfloat16
    return (data.float() if is_narrow else data).detach().cpu().numpy()


class TensorRows:
    def __init__(self, tensor: Any) -> None:
        self.tensor, self.shape = tensor, tuple(tensor.shape)

    @classmethod
    def of(cls, given: Any, **options: Any) -> "TensorRows":
        """`options` go to `check_array`, which sees only the shape."""
        import torch

        if given.layout != torch.strided:
            raise TypeError("X is a sparse tensor. Give X.to_dense(), or a SciPy sparse matrix.")
        if given.device.type == "mps":
            raise ValueError(f"The sums need float64, which {given.device} lacks. Give X.cpu().")
        if given.is_complex():
            raise ValueError("Complex data not supported.")
        check_array(
            np.broadcast_to(0.0, given.shape), ensure_all_finite=False, input_name="X", **options
        )
        return cls(given.detach())

    def __len__(self) -> int:
        return int(self.shape[0])

    def __getitem__(self, rows: slice | Array) -> "TensorRows":
        return TensorRows(self.tensor[rows if isinstance(rows, slice) else self.placed(rows)])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(on_host(self.tensor), dtype)

    def placed(self, data: Any, dtype: Any = None) -> Any:
        """Other rows, or an array, as a tensor on this device."""
        import torch

        if isinstance(data, TensorRows):
            return data.tensor.to(self.tensor.device)
        return torch.from_numpy(np.array(data, dtype, order="C")).to(self.tensor.device)

    def preceded_by(self, rows: Any) -> "TensorRows":
        import torch

        return TensorRows(torch.cat([self.placed(rows, np.float64), self.tensor.double()]))

    def tiles(self, width: int, most_rows: int = _CELLS_IN_A_TILE) -> Iterator[slice]:
        """For work that holds so many values of each row."""
        size = max(min(_CELLS_IN_A_TILE // (width + self.shape[1]), most_rows), 1)
        return (slice(first, first + size) for first in range(0, len(self), size))

    def count_outside(self, low: Floats, high: Floats) -> Array:
        """For each column."""
        least, most = self.placed(low), self.placed(high)
        tiles = (self.tensor[rows].double() for rows in self.tiles(0))
        return np.asarray(on_host(sum(((x < least) | (x > most)).sum(0) for x in tiles)))

    def column(self, j: int) -> Array:
        return np.asarray(on_host(self.tensor[:, j]))

    def moments_of_tiles(self, weights: Floats | None) -> Iterator[Any]:
        """Each as `core.column_moments` gives them; or a row with a value that must be refused."""
        import torch

        for rows in self.tiles(3 * self.shape[1]):
            x = self.tensor[rows].double()
            if not (is_finite := x.isfinite().all(1)).all():
                yield on_host(x[~is_finite][:1])
            share, total = x.new_full((len(x),), 1 / len(x)), float(len(x))
            if weights is not None:
                if (total := float(weights[rows].sum())) == 0:
                    yield (0.0, *np.zeros((4, self.shape[1])))
                    continue
                share = self.placed(weights[rows] / total)
                x, share = x[share > 0], share[share > 0]
            (low, high), origin = x.aminmax(dim=0), x[share.argmax()]
            # The origin makes a constant's mean exact, and the unit keeps the squares in range.
            unit = torch.maximum(origin - low, high - origin).clamp(min=np.finfo(float).tiny)
            x = (x - origin) / unit
            mean = share @ x
            deviation = (share @ x.sub_(mean).square_()).sqrt()
            if not deviation.isfinite().all():
                yield on_host(torch.stack([low, high]))
            found = torch.stack([origin + mean * unit, deviation * unit, low + 0.0, high + 0.0])
            yield (total, *on_host(found))
