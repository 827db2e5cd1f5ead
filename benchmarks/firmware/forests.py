"""Trees and forests as emlearn writes them, compiled for the Cortex-M4."""

import numpy as np
from examples import cortex_m4
from sklearn import ensemble

with np.errstate():  # its import makes NumPy raise on every underflow
    import emlearn

_SHAPES = (1, 32), (3, 32), (5, 64), (10, 64), (10, 256)  # trees, and the most leaves of each


def sizes_and_predictions(classes: bool, X, y, X_test) -> list[tuple[int, object]]:
    """The predictions are scikit-learn's own, so emlearn is not charged for its rounding."""
    kind = ensemble.RandomForestClassifier if classes else ensemble.RandomForestRegressor
    found = []
    for trees, leaves in _SHAPES:
        model = kind(trees, max_leaf_nodes=leaves, max_features=0.5 if trees > 1 else None)
        model.set_params(bootstrap=trees > 1, random_state=0).fit(X, y)
        source = emlearn.convert(model, method="inline", dtype="float").save(name="forest")
        # The header's unused static functions are dropped, which leaves predict alone.
        source = source.replace("int forest_predict_proba", "static int forest_predict_proba")
        flags = *cortex_m4.WITH_FPU, f"-I{emlearn.includedir}", "-w"
        found.append((cortex_m4.flash_bytes(source, flags), model.predict(X_test)))
    return found
