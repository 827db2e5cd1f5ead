"""Which features a budget of bytes can pay for."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from growelm._base.types import Array, Floats
from growelm._features.encoding import Encoding
from growelm._firmware.essentials import with_features
from growelm._firmware.prices import MOST_FEATURES, Economy, Prices
from growelm._targets import Classes, Targets
from growelm._targets.losses import Loss

_MOST_SPENT_ON_CODE = 0.75  # each kind of feature brings code of its own
_MOST_WITH_RESHAPED = 128  # features on offer; more would slow the learning


@dataclass(frozen=True)
class Budget:
    max_bytes: int
    max_nodes: int | None
    encoding: Encoding
    n_outputs: int
    coef_bits: int
    link: str

    @classmethod
    def of(
        cls, max_bytes: int, max_nodes: int | None, encoding: Encoding, targets: Targets, loss: Loss
    ) -> "Budget":
        """Raises if no model fits. Scores of classes, which are many, do with 8 bits."""
        bits = 8 if isinstance(targets, Classes) and targets.n_outputs > 1 else 16
        budget = cls(int(max_bytes), max_nodes, encoding, targets.n_outputs, bits, loss.link)
        if max_bytes < (least := int(budget.least.min())):
            raise ValueError(
                f"max_bytes is too small for any model of this table: the least is {least}."
            )
        return budget

    @cached_property
    def economy(self) -> Economy:
        return Economy.of(self.encoding)

    def prices(self, places: Array) -> Prices:
        encoding = with_features(self.economy.encoding, places)
        return Prices.of(encoding, self.n_outputs, self.coef_bits, self.link)

    @cached_property
    def _groups(self) -> Array:
        """Features that need the same code share a number."""
        kind, column = self.encoding.features.T[:2]
        return np.asarray(2 * kind + (column >= self.encoding.n_columns))

    @cached_property
    def least(self) -> Floats:
        """For each feature: the bytes of a model that has one node, on that one."""
        least = np.empty(len(self._groups))
        for group in np.unique(self._groups):
            places = np.flatnonzero(self._groups == group)
            for some in np.array_split(places, len(places) // MOST_FEATURES + 1):
                least[some] = self.prices(some).of_one_node
        return least

    def on_offer(self, importances: Floats, plain: list[int]) -> Array:
        """The features that a small network may choose among."""
        ranked = np.argsort(-importances, kind="stable")
        ranked = ranked[self.least[ranked] <= self.max_bytes]
        is_plain = np.isin(ranked, plain)
        spare = _MOST_WITH_RESHAPED - is_plain.sum()
        few = ranked[is_plain | (np.cumsum(~is_plain) <= max(spare, 1))][:MOST_FEATURES]
        chosen = few[:1]
        groups, firsts = np.unique(self._groups[few], return_index=True)
        for group in groups[np.argsort(firsts)]:
            more = np.union1d(chosen, few[self._groups[few] == group])
            prices, is_first = self.prices(more), group == self._groups[few[0]]
            more = more[prices.of_one_node <= self.max_bytes]
            if len(more) and (is_first or prices.fixed <= _MOST_SPENT_ON_CODE * self.max_bytes):
                chosen = more
        return chosen
