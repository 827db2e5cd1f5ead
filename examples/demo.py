"""Grow three networks on handwritten digits until each reaches the same training accuracy."""

from time import perf_counter

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import growelm

TARGET_ERROR = 0.005
METHODS = {
    "PDI-ELM (greville, k=1)": {"solver": "greville", "n_candidates": 1},
    "EEM-ELM (greville, k=10)": {"solver": "greville", "n_candidates": 10},
    "default (auto, k=10)": {},
}

X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)
growelm.ELMClassifier(5).fit(X_train, y_train)  # one-time set-up stays out of the times

print(f"Digits: {len(X_train)} rows to train on, {len(X_test)} to test on.")
print(f"Each network grows until its training accuracy is {1 - TARGET_ERROR:.1%}.\n")
print(f"{'method':<26}{'nodes':>6}{'training':>10}{'test':>8}{'time':>11}")
for name, method in METHODS.items():
    model = growelm.ELMClassifier(1000, target_error=TARGET_ERROR, random_state=0, **method)
    start = perf_counter()
    model.fit(X_train, y_train)
    milliseconds = 1000 * (perf_counter() - start)
    training, test = model.score(X_train, y_train), model.score(X_test, y_test)
    print(f"{name:<26}{model.n_nodes_:>6}{training:>10.1%}{test:>8.1%}{milliseconds:>8.1f} ms")

print()
growelm.show_config()
