"""Which models the exports take."""

from typing import Any

from growelm._fit.estimator import fitted_of
from growelm._model.fitted import Fitted
from growelm._targets import Reconstruction


def exportable(model: Any) -> Fitted:
    fitted = fitted_of(model)
    if isinstance(fitted.head.targets, Reconstruction):
        raise TypeError(
            "An ELMTransformer's transform cannot be exported. Export its network_, which gives "
            "the reconstruction of X."
        )
    fitted.layers.encoding.reader.refuse_text("an exported model")
    return fitted
