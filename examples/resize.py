"""Choose the number of nodes from one fit, then shrink the model or grow it further."""

import numpy as np
from sklearn.datasets import make_friedman1
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import train_test_split

from growelm import ELMRegressor

X, y = make_friedman1(800, noise=1.0, random_state=0)
X_train, X_valid, y_train, y_valid = train_test_split(X, y, random_state=0)
model = ELMRegressor(max_nodes=300, alpha=1e-6, random_state=0).fit(X_train, y_train)

# The whole validation curve, with no refit.
errors = [root_mean_squared_error(y_valid, stage) for stage in model.staged_predict(X_valid)]
best = int(np.argmin(errors)) + 1
print(f"validation RMSE: {errors[-1]:.2f} with 300 nodes, {errors[best - 1]:.2f} with {best}")

# Shrinking needs no data.
smaller = model.truncate(best)
print(f"truncated: {smaller.n_nodes_} nodes, R2 {smaller.score(X_valid, y_valid):.3f}")

# Growing on adds the nodes that one fit would have chosen.
regrown = smaller.set_params(warm_start=True, max_nodes=300).fit(X_train, y_train)
difference = np.abs(regrown.predict(X_valid) - model.predict(X_valid)).max()
print(f"grown back to {regrown.n_nodes_} nodes; largest difference {difference:.1e}")
