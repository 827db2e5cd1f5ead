"""Watch a network grow, and plot its error. Writes growth.png to the current folder."""

import matplotlib.pyplot as plt
from sklearn.datasets import make_friedman1
from sklearn.model_selection import train_test_split

import growelm

X, y = make_friedman1(4000, n_features=5, noise=0.5, random_state=0)
X_train, X_test, y_train, y_test = train_test_split(X, y, train_size=1000, random_state=0)

plain = growelm.ELMRegressor(max_nodes=200, random_state=0, verbose=True).fit(X_train, y_train)
automatic = growelm.AutoELMRegressor(random_state=0, verbose=True).fit(X_train, y_train)

figure, axes = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
for model, ax in zip((plain, automatic), axes, strict=True):
    growelm.plot_growth(model, X_test, y_test, ax=ax).set_title(type(model).__name__)
figure.savefig("growth.png", dpi=110)
print("wrote growth.png")
