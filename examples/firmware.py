"""From a table to a prediction on an emulated Cortex-M4, in 4 KB of flash."""

import cortex_m4
import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import growelm

if not cortex_m4.IS_INSTALLED:
    raise SystemExit(f"This needs Debian's {cortex_m4.PACKAGES}.")

X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
model = growelm.AutoELMClassifier(max_bytes=4096, random_state=0).fit(X, y)
source = growelm.export.to_c(model, dtype="int16", X=X)
print(f"{model.n_nodes_} nodes in {cortex_m4.flash_bytes(source)} bytes of flash")

scores, instructions = cortex_m4.run(source, model.network_.codes(X_test), len(model.classes_))
digits = model.classes_[scores.argmax(axis=1)]
print(f"The board says that the first picture is a {digits[0]}. It is a {y_test[0]}.")
print(f"Accuracy {np.mean(digits == y_test):.3f}, at {instructions.mean():.0f} instructions a row")
assert np.allclose(scores, model.decision_function(X_test), atol=1e-3)
