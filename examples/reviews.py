"""A column of free text needs no preparation. These reviews are made up from stock phrases."""

import numpy as np

import growelm

PRAISE = "works well", "not bad at all", "love it", "great value", "never crashes", "so easy"
BLAME = "stopped working", "not great", "hate it", "poor value", "always crashes", "so slow"
FILLER = "bought last week", "for my tablet", "as a gift", "my second order", "came on Monday"

rng = np.random.default_rng(0)
is_happy, rows = rng.random(3000) < 0.6, []
for happy in is_happy:
    verdicts = [rng.choice(PRAISE if happy == (rng.random() < 0.9) else BLAME) for _ in range(3)]
    phrases = rng.permutation([*verdicts, *rng.choice(FILLER, 2)])
    rows.append({"review": ", ".join(phrases).capitalize(), "price": rng.uniform(1, 20)})

model = growelm.AutoELMClassifier(random_state=0).fit(rows[:2000], is_happy[:2000])
print(model.columns_)
print(f"Accuracy on new reviews: {model.score(rows[2000:], is_happy[2000:]):.1%}")

new = [{"review": text, "price": 5} for text in ("Not bad, LOVE the value", "Slow; it crashes!")]
for row, (_, chance) in zip(new, model.predict_proba(new), strict=True):
    print(f"{chance:.0%} happy: {row['review']}")
