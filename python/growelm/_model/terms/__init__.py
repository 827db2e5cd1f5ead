"""The kinds of term. A new one is a file here, one in cpp/growelm/terms, and its name below."""

from growelm._model.terms.linear import Linear
from growelm._model.terms.nodes import Nodes
from growelm._model.terms.sparse import Sparse
from growelm._model.terms.term import Term
from growelm._model.terms.trees import Trees

__all__ = ["KINDS", "Linear", "Nodes", "Sparse", "Term", "Trees"]

KINDS: tuple[type[Term], ...] = Linear, Nodes, Trees, Sparse  # in the order of `Network.hidden`
