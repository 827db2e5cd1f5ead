"""A multi-layer ELM: two autoencoders in a pipeline, under a classifier."""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from growelm import ELMClassifier, ELMTransformer

X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)

# Each layer keeps the nodes from which its own input is best rebuilt.
model = make_pipeline(
    ELMTransformer(300, random_state=0),
    ELMTransformer(200, random_state=1),
    ELMClassifier(300, direct_links=True, random_state=2),
).fit(X, y)
print(f"features after each layer: {[model[:n].transform(X_test).shape[1] for n in (1, 2)]}")
print(f"accuracy on two layers: {model.score(X_test, y_test):.1%}")
