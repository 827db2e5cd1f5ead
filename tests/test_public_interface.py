"""Pins the public names and signatures. Lines may be added to the list, and never taken away."""

import inspect
from pathlib import Path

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


def test_the_public_interface_is_the_pinned_one():
    assert list(describe("growelm", growelm)) == PINNED.read_text("utf-8").splitlines()


def test_nothing_else_looks_public():
    names = {name for name in dir(growelm) if not name.startswith("_")}
    assert names <= set(growelm.__all__)
