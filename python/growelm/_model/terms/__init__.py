"""The kinds of term. A new one is a file here, one in cpp/growelm/terms, and its name below."""

from growelm._model.terms.forest import Forest
from growelm._model.terms.linear import Linear
from growelm._model.terms.nodes import Nodes
from growelm._model.terms.sparse import Sparse
from growelm._model.terms.term import Term
from growelm._model.terms.trees import Trees
from growelm._model.terms.trend import Trend

__all__ = ["KINDS", "Forest", "Linear", "Nodes", "Sparse", "Term", "Trees", "Trend"]

# In the order of `Network.hidden`.
KINDS: tuple[type[Term], ...] = Linear, Nodes, Trees, Forest, Sparse, Trend
