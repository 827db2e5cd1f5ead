"""Price made-up motor policies under rules, and draw each column's effect on the premium.

Needs pandas and matplotlib. Writes pricing.png to the current folder.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.inspection import PartialDependenceDisplay

import growelm

rng, n = np.random.default_rng(0), 30_000
X = pd.DataFrame(
    {
        "driver_age": rng.uniform(18, 85, n),
        "engine_kw": rng.lognormal(4.2, 0.35, n),
        "penalty_points": rng.poisson(2, n).astype(float),
        "area": rng.choice(["city", "town", "country"], n),
    }
)
claims_a_year = 0.1 * (1 + 2 * np.exp((18 - X.driver_age) / 8)) * 1.15**X.penalty_points
claims_a_year *= X.area.map({"city": 1.4, "town": 1, "country": 0.7})
years = rng.uniform(0.1, 1, n)
claims = rng.poisson(claims_a_year * years)
paid = rng.gamma(2 * claims, 8 * X.engine_kw)

# The premium must never fall as the engine or the points grow, or rise as the driver ages.
rules = {"driver_age": -1, "engine_kw": 1, "penalty_points": 1}
model = growelm.AutoELMRegressor(loss="tweedie", monotonic_cst=rules, random_state=0)
model.fit(X, paid / years, sample_weight=years)
print(f"premiums cover {model.predict(X) @ years / paid.sum():.1%} of the claims")
dearer = model.predict(X.assign(driver_age=X.driver_age + 1)) > model.predict(X)
print(f"{dearer.sum()} drivers would pay more for being a year older")

figure, axes = plt.subplots(1, 4, figsize=(11, 2.8), sharey=True, layout="constrained")
PartialDependenceDisplay.from_estimator(
    model, X[:300], list(X), categorical_features=["area"], percentiles=(0, 1), ax=axes
)
plt.setp(axes, ylabel="")
axes[0].set_ylabel("premium for a year")
plt.savefig("pricing.png", dpi=110)
