"""Explain a model, with growelm's plots and with those of the shap package.

Needs matplotlib and shap. Writes why.png and beeswarm.png to the current folder.
"""

import matplotlib.pyplot as plt
import shap
from sklearn.datasets import load_diabetes

import growelm

X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
model = growelm.AutoELMRegressor(random_state=0).fit(X, y)
print("most important:", *sorted(X.columns[model.feature_importances_.argsort()[-2:]]))

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
growelm.plot_importances(model, ax=left)
growelm.plot_explanation(model, X.iloc[0], ax=right)
figure.savefig("why.png", dpi=110)

found = model.explain(X)
for_shap = shap.Explanation(
    values=found.values[:, :, 0],
    base_values=found.base_values.repeat(len(X)),
    data=X.to_numpy(),
    feature_names=found.feature_names,
)
plt.figure()
shap.plots.beeswarm(for_shap, show=False)
plt.savefig("beeswarm.png", bbox_inches="tight")
