"""LightGBM, charged as if its trees were packed tightly."""

import itertools

import lightgbm
import numpy as np

BYTES_A_LEAF, BYTES_OF_CODE = 6, 200
_LEAVES, _RATES = (2, 4, 8, 16, 32, 64), (0.03, 0.1, 0.2, 0.4, 0.7)


def _rounds_within(model, budget: int) -> int:
    """A tree may have fewer leaves than it is allowed, and pays only for those."""
    leaves = [tree["num_leaves"] for tree in model.booster_.dump_model()["tree_info"]]
    by_round = np.reshape(leaves, (-1, model.booster_.num_model_per_iteration())).sum(axis=1)
    return int(np.sum(BYTES_OF_CODE + BYTES_A_LEAF * np.cumsum(by_round) <= budget))


def predict(classes: bool, X, y, X_test, budget: int) -> np.ndarray:
    """The leaves, the rate and the rounds are chosen on a fifth of the rows. Then it fits all."""
    kind = lightgbm.LGBMClassifier if classes else lightgbm.LGBMRegressor
    trees = len(np.unique(y)) if classes and len(np.unique(y)) > 2 else 1
    held = (np.arange(len(y)) % 5 == 0) & np.isin(y, y[np.arange(len(y)) % 5 > 0] if classes else y)
    tried = []
    for leaves, rate in itertools.product(_LEAVES, _RATES):
        rounds = 2 * budget // (BYTES_A_LEAF * leaves * trees) + 1
        # Without a little L2, a rare class makes LightGBM diverge.
        model = kind(
            num_leaves=leaves, learning_rate=rate, n_estimators=rounds, reg_lambda=0.1, n_jobs=1
        ).set_params(verbose=-1)
        model.fit(X[~held], y[~held], eval_set=[(X[held], y[held])])
        (losses,) = model.evals_result_["valid_0"].values()
        if (most := _rounds_within(model, budget)) > 0:
            best = int(np.argmin(losses[:most])) + 1
            tried.append((losses[best - 1], model.set_params(n_estimators=best)))
    model = min(tried, key=lambda each: each[0])[1].fit(X, y)
    return model.predict(X_test, num_iteration=max(_rounds_within(model, budget), 1))
