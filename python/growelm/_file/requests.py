"""What scikit-learn was told by `set_fit_request` and its kin, and by `set_output`."""

from typing import Any

from sklearn import config_context

from growelm._file.fields import Fields

_METHODS = "fit", "partial_fit", "score"


def describe(model: Any) -> dict[str, Any]:
    routing = model.get_metadata_routing()
    requests = {
        method: {k: v for k, v in getattr(routing, method).requests.items() if v is not None}
        for method in _METHODS
    }
    return {method: made for method, made in requests.items() if made}


def restore(model: Any, fields: Fields) -> None:
    for method in set(_METHODS).intersection(fields.names()):
        try:
            with config_context(enable_metadata_routing=True):
                made = fields.take(method, dict)
                fields.require(all(type(v) in (bool, str) for v in made.values()), method, "flags")
                getattr(model, f"set_{method}_request")(**made)
        except (AttributeError, TypeError) as error:
            fields.refuse(method, f"is not a request that this estimator takes: {error}")


def describe_output(model: Any) -> str | None:
    """`set_output` has no getter. This attribute is the one that `clone` copies."""
    kind: str | None = getattr(model, "_sklearn_output_config", {}).get("transform")
    return kind


def restore_output(model: Any, fields: Fields) -> None:
    if not fields.is_null("output"):
        model.set_output(transform=fields.choice("output", ("default", "pandas", "polars")))
