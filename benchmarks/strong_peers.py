"""Boosted trees as a careful user runs them: stopped early, and bagged or large."""

import time

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import KFold, StratifiedKFold

MAX_SECONDS = 300


class TooSlow(Exception):
    pass


class BaggedCatBoost:
    """The mean of five models, each stopped early on its own fold."""

    def __init__(self, model, classes: bool):
        self.model, self.classes = model, classes

    def fit(self, X, y):
        self.deadline, self.models = time.process_time() + MAX_SECONDS, []
        folds = (StratifiedKFold if self.classes else KFold)(5, shuffle=True, random_state=0)
        for training, held in folds.split(X, y):
            model = self.model.copy().set_params(learning_rate=0.05, iterations=4000)
            stopping = {"eval_set": (X.iloc[held], y[held]), "early_stopping_rounds": 100}
            model.fit(X.iloc[training], y[training], callbacks=[self], **stopping)
            if not self.after_iteration(None):
                raise TooSlow
            self.models.append(model)
        return self

    def after_iteration(self, info) -> bool:
        """CatBoost goes on while this is true."""
        return time.process_time() < self.deadline

    def predict(self, X):
        return np.mean([model.predict(X) for model in self.models], axis=0, dtype=float)

    def predict_proba(self, X):
        return np.mean([model.predict_proba(X) for model in self.models], axis=0)


class LargeLightGBM:
    """Stopped early on a tenth of the rows, which must be in random order."""

    def __init__(self, model, leaves: int):
        self.model = clone(model).set_params(
            num_leaves=leaves,
            learning_rate=0.05,
            n_estimators=10_000,
            colsample_bytree=0.7,
            max_bin=1023,
            cat_smooth=50,
        )

    def fit(self, X, y):
        from lightgbm import early_stopping

        cut = len(y) * 9 // 10
        stopping = {"eval_X": X[cut:], "eval_y": y[cut:]}
        self.model.fit(X[:cut], y[:cut], callbacks=[early_stopping(50, verbose=False)], **stopping)
        return self

    def __getattr__(self, name):
        return getattr(self.model, name)
