"""Pins the public names and signatures. Lines may be added to the list, and never taken away."""

import inspect
from pathlib import Path

import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.datasets import load_iris

import growelm

PINNED = Path(__file__).parent / "data" / "public-interface.txt"


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    return inspect.Signature([p.replace(annotation=p.empty) for p in parameters])


def own_members(cls):
    """Leaves out what scikit-learn supplies, which differs between its releases."""
    for name in dir(cls):
        owner = next(base for base in cls.__mro__ if name in vars(base))
        is_ours = owner.__module__.startswith("growelm") and not name.endswith("_request")
        if is_ours and (name == "__init__" or not name.startswith("_")):
            yield name, getattr(cls, name)


def describe(name, thing):
    if inspect.ismodule(thing):
        for member in sorted(thing.__all__):
            yield from describe(f"{name}.{member}", getattr(thing, member))
    elif inspect.isclass(thing):
        yield name
        for member, value in own_members(thing):
            yield from describe(f"{name}.{member}", value)
    else:
        yield f"{name}{signature(thing)}" if callable(thing) else name


def fitted_estimators():
    X, y = load_iris(return_X_y=True)
    X = pd.DataFrame(X, columns=list("abcd"))
    for module in growelm, growelm.baselines:
        for name in module.__all__:
            if inspect.isclass(kind := getattr(module, name)) and issubclass(kind, BaseEstimator):
                yield f"{module.__name__}.{name}", kind(1, random_state=0).fit(X, y)


def data_attributes():
    """What only instances have. A record that is not exported is named by the way to it."""
    models = dict(fitted_estimators())
    for name, model in models.items():
        yield from (f"{name}.{each}" for each in vars(model) if each[0] != "_" == each[-1])
    model = models["growelm.AutoELMRegressor"]
    records = {
        "growelm.Network": model.network_,
        "growelm.Network.explain()": model.network_.explain([[5, 3, 1, 0.2]]),
        "growelm.AutoELMRegressor.columns_[0]": (column := model.columns_[0]),
    }
    for name, record in records.items():
        yield from (f"{name}.{each}" for each in vars(record) if not each.startswith("_"))
    for place, field in enumerate(column._fields):
        yield f"growelm.AutoELMRegressor.columns_[0].{field} at {place}"


def test_the_public_interface_is_the_pinned_one():
    found = sorted([*describe("growelm", growelm), *data_attributes()])
    assert found == PINNED.read_text("utf-8").splitlines()


def test_nothing_else_looks_public():
    names = {name for name in dir(growelm) if not name.startswith("_")}
    assert names <= set(growelm.__all__)
