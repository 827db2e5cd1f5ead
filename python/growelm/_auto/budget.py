"""Which features a budget of bytes can pay for."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from growelm._base.types import Array, Floats
from growelm._features.encoding import KIND, Encoding, Kind
from growelm._firmware.size_model import MAX_FEATURES, Economy, SizeModel
from growelm._targets import Classes, Targets
from growelm._targets.link import Link
from growelm._targets.losses import Loss

# Each kind of feature brings code of its own, which may be this share of the room that it leaves:
# for a kind that reads some column, for one that only reshapes other features, and for asinh.
_MAX_CODE, _MAX_CODE_TO_RESHAPE, _MAX_CODE_FOR_TAILS = 1.0, 0.25, 0.25
_MAX_WITH_RESHAPED = 128  # features on offer; more would slow the learning


@dataclass(frozen=True)
class Budget:
    max_bytes: int
    max_nodes: int | None
    encoding: Encoding
    n_outputs: int
    coef_bits: int
    link: Link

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
        """It does without asinh where that code would crowd out the nodes."""
        both = [Economy.of(self.encoding, keeps_asinh=keeps) for keeps in (True, False)]
        one = np.flatnonzero(self.encoding.features[:, KIND] == Kind.ASINH)[:1]
        if one.size == 0:
            return both[0]
        dear, cheap = (self.size_model(one, economy).fixed for economy in both)
        return both[dear - cheap > _MAX_CODE_FOR_TAILS * (self.max_bytes - dear)]

    def size_model(self, places: Array, economy: Economy | None = None) -> SizeModel:
        encoding = (economy or self.economy).encoding.only(places)
        return SizeModel.of(encoding, self.n_outputs, self.coef_bits, self.link)

    @cached_property
    def _groups(self) -> Array:
        """Features that need the same code share a number."""
        kind, column = self.economy.encoding.features.T[:2]
        return np.asarray(2 * kind + (column >= self.encoding.n_columns))

    @cached_property
    def least(self) -> Floats:
        """For each feature: the bytes of a model that has one node, on that one."""
        least = np.empty(len(self._groups))
        for group in np.unique(self._groups):
            places = np.flatnonzero(self._groups == group)
            for some in np.array_split(places, len(places) // MAX_FEATURES + 1):
                least[some] = self.size_model(some).of_one_node
        return least

    def on_offer(self, importances: Floats, plain: list[int]) -> Array:
        """The features that a small network may choose among."""
        ranked = np.argsort(-importances, kind="stable")
        ranked = ranked[self.least[ranked] <= self.max_bytes]
        is_plain = np.isin(ranked, plain)
        spare = max(_MAX_WITH_RESHAPED - is_plain.sum(), 1) * (not self.economy.straightened.any())
        few = ranked[is_plain | (np.cumsum(~is_plain) <= spare)][:MAX_FEATURES]
        few = few[np.argsort(~np.isin(few, plain), kind="stable")]
        chosen = few[:1]
        spent = self.size_model(chosen).fixed
        groups, firsts = np.unique(self._groups[few], return_index=True)
        for group, first in sorted(zip(groups, firsts, strict=True), key=lambda pair: pair[1]):
            more = np.union1d(chosen, few[self._groups[few] == group])
            sizes = self.size_model(more)
            share = _MAX_CODE if few[first] in plain else _MAX_CODE_TO_RESHAPE
            is_worth = first == 0 or sizes.fixed - spent <= share * (self.max_bytes - sizes.fixed)
            if is_worth and (more := more[sizes.of_one_node <= self.max_bytes]).size:
                chosen, spent = more, sizes.fixed
        return chosen
