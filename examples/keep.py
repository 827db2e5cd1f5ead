"""Save a classifier, load it, and let it learn on. Writes two files to the current folder."""

from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

import growelm

X, y = load_digits(return_X_y=True)
model = growelm.ELMClassifier(max_nodes=200, random_state=0).fit(X[:500], y[:500])

growelm.save(model, "digits.elm")
loaded = growelm.load("digits.elm")
print("identical:", np.array_equal(loaded.predict_proba(X), model.predict_proba(X)))

# The first 500 rows still count, though the file does not hold them.
print(f"accuracy after 500 rows:  {loaded.score(X[1500:], y[1500:]):.3f}")
loaded.partial_fit(X[500:1500], y[500:1500])
print(f"accuracy after 1500 rows: {loaded.score(X[1500:], y[1500:]):.3f}")

# To compute outputs and nothing else, the network is enough.
growelm.save(loaded.network_, "digits-network.elm")
for name in ("digits.elm", "digits-network.elm"):
    print(f"{name}: {Path(name).stat().st_size // 1024} KiB")
