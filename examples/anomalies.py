"""Find anomalies by an autoencoder's reconstruction error: rows unlike those that it learned."""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

from growelm import ELMTransformer

X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)

# It sees only the digits 3 and 8. The pixels share a unit, and some hardly vary, so none is scaled.
usual, is_odd = X[np.isin(y, [3, 8])] / 16, ~np.isin(y_test, [3, 8])
learned, held_back = train_test_split(usual, random_state=0)
model = ELMTransformer(40, scale_inputs=False, random_state=0).fit(learned)


def error(rows):
    return np.square(model.inverse_transform(model.transform(rows)) - rows).mean(axis=1)


errors, threshold = error(X_test / 16), np.quantile(error(held_back), 0.95)
print(f"AUC {roc_auc_score(is_odd, errors):.3f}")
print(f"flagged: {np.mean(errors[is_odd] > threshold):.0%} of the other digits,", end=" ")
print(f"{np.mean(errors[~is_odd] > threshold):.0%} of the 3s and 8s")
