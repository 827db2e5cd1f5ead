"""The docstrings are static, agree with the signatures and each other, and their examples run."""

import ast
import doctest
import inspect
import re
import textwrap
from pathlib import Path

import matplotlib
import pytest
from matplotlib import pyplot
from test_public_interface import fitted_estimators, own_members

import growelm
from growelm import baselines, export

NAMES = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (growelm, export, baselines)
    for name in module.__all__
    if callable(getattr(module, name))
}
MEMBERS = {
    f"{name}.{member}": inspect.unwrap(getattr(value, "fget", value))
    for name, cls in NAMES.items()
    if inspect.isclass(cls)
    for member, value in own_members(cls)
    if member != "__init__"
}
# An inherited method comes once.
PUBLIC = {
    thing.__module__ + "." + thing.__qualname__: thing for thing in (NAMES | MEMBERS).values()
}
FAMILIES = [
    [growelm.ELMRegressor, growelm.ELMClassifier, growelm.ELMTransformer],
    [growelm.AutoELMRegressor, growelm.AutoELMClassifier],
    [getattr(baselines, name) for name in baselines.__all__],
]


def entries(thing, section):
    """From each name in a numpydoc section to its type and its description."""
    body = re.search(rf"^{section}\n-+\n(.*?)(\n\n|\Z)", inspect.getdoc(thing), re.M | re.S)
    found = re.findall(r"^(\w+) : (.*)((?:\n    .*)+)", body[1] if body else "", re.M)
    return {name: (kind, " ".join(text.split())) for name, kind, text in found}


def is_property(thing):
    return [*inspect.signature(thing).parameters] == ["self"]


def is_warning(thing):
    return inspect.isclass(thing) and issubclass(thing, Warning)


@pytest.mark.parametrize("name", PUBLIC)
def test_the_docstring_is_a_literal_that_describes_the_signature(name):
    thing = PUBLIC[name]
    assert ast.get_docstring(ast.parse(textwrap.dedent(inspect.getsource(thing))).body[0])
    if is_warning(thing):
        return
    signature, described = inspect.signature(thing), entries(thing, "Parameters")
    parameters = [each for each in signature.parameters.values() if each.name != "self"]
    assert list(described) == [each.name for each in parameters]
    for each in parameters:
        kind, _, default = described[each.name][0].partition(", default=")
        assert default == (
            "" if each.default is each.empty else repr(each.default).replace("'", '"')
        )
        if kind.startswith("{"):  # numpydoc takes the first choice for the default
            assert kind.startswith("{" + default)
    has_result = inspect.isfunction(thing) and signature.return_annotation is not None
    if has_result and not is_property(thing):
        assert entries(thing, "Returns") or entries(thing, "Yields")


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family[0].__name__)
def test_shared_parameters_have_the_same_entry(family):
    first = {}
    for cls in family:
        for name, entry in entries(cls, "Parameters").items():
            assert first.setdefault(name, entry) == entry, (cls, name)


def test_fitted_attributes_are_described():
    """A class may leave those that it shares to another class that its docstring names."""

    def described(cls, seen=()):
        named = re.findall(r"`(\w+Regressor)`", cls.__doc__) if "attributes" in cls.__doc__ else []
        others = [each for each in NAMES.values() if each.__name__ in named and each not in seen]
        own = {*entries(cls, "Attributes"), *re.findall(r"`(classes_)`", cls.__doc__)}
        return own.union(*(described(other, (*seen, cls)) for other in others[:1]))

    for name, model in fitted_estimators():
        fitted = {each for each in vars(model) if each[0] != "_" == each[-1]}
        assert fitted == described(type(model)), name


def test_every_class_method_and_function_has_an_example():
    lacking = (thing for thing in PUBLIC.values() if ">>>" not in thing.__doc__)
    assert [thing for thing in lacking if not is_property(thing)] == []


@pytest.mark.parametrize("name", [name for name in PUBLIC if ">>>" in (PUBLIC[name].__doc__ or "")])
@pytest.mark.filterwarnings("error::growelm.DataWarning", "error::growelm.export.PrecisionWarning")
def test_the_example_runs(name, tmp_path, monkeypatch):
    matplotlib.use("Agg")
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {}, name, None, None)
    failures = doctest.DocTestRunner(verbose=False).run(example).failed
    pyplot.close("all")
    assert failures == 0


def test_the_reference_page_has_every_name():
    page = (Path(__file__).parents[1] / "docs" / "reference.md").read_text("utf-8")
    assert set(NAMES) <= set(re.findall(r"^::: (\S+)", page, re.M))
