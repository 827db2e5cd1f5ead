"""Brings an older file's contents to today's format, so that the readers know only that one."""

from collections.abc import Callable
from typing import Any

Contents = tuple[Any, bytes]  # the JSON, not yet checked, and the bytes of the arrays


def _from_format_1(document: Any, arrays: bytes) -> Contents:
    """It had no screening, final dtype, ranges, limit, boxes, links, background or log loss.

    Its columns were of two kinds, and its intervals of one width.
    """
    match document:
        case {"growth": dict(growth), "parameters": dict(parameters), "network": {"dtype": dtype}}:
            parameters["screening"], growth["own_scales"], growth["dtype"] = None, None, dtype
    match document:
        case {"network": {"columns": dict(columns), "features": dict(features)} as network}:
            network["boxes"], network["link"], network["background"] = None, "identity", None
            each = columns.pop("categories", False)
            readings = list(map(_reading_in_format_1, each)) if type(each) is list else each
            columns["readings"], columns["bounds"], features["dials"] = readings, None, None
            features["limit"], network["links"] = None, None
    match document:
        case {"validation": dict(validation)}:
            validation["loss"] = None if "sharpness" in validation else validation.get("error")
    match document:
        case {"validation": {"half_widths": _, "coverages": _} as validation}:
            validation["intervals"] = dict.fromkeys(("sides", "limits", "spread")) | {
                "multiples": validation.pop("half_widths"),
                "coverages": validation.pop("coverages"),
            }
    match document:
        case {"parameters": _}:
            document["requests"] = {}
    return document, arrays


def _reading_in_format_1(categories: Any) -> dict[str, Any]:
    kind = "number" if categories is None else "category"
    unrecorded = dict.fromkeys(("held", "zone", "missing", "unused"))
    return {"kind": kind, "categories": categories, "unknown": 0.5} | unrecorded


def _from_format_2(document: Any, arrays: bytes) -> Contents:
    """It left out no empty column, and had no Platt scaling, units, sparse weights or limits.

    Its one log link was that of the Poisson loss.
    """
    is_log = False
    match document:
        case {"network": {"link": link} as network}:
            is_log = link == "log"
            network |= {"limits": None, "rising": None, "explains_logs": is_log}
            network["imputation"] = None
    match document:
        case {"validation": {"intervals": dict(intervals)}}:
            intervals |= {"power": float(is_log), "ranges": None, "drift": None, "reaches": None}
    match document:
        case {"validation": dict(validation)}:
            validation |= {"rounds_are_losses": False, "deviations": None}
    match document:
        case {"network": {"columns": dict(columns)}}:
            columns["filled"] = None
    match document:
        case {"network": {"columns": {"readings": list(readings)}}}:
            for reading in (each for each in readings if isinstance(each, dict)):
                reading |= {"unit": None, "flags": False, "words": False}
    match document:
        case {"validation": {"intervals": {"spread": dict(spread)}}}:
            _from_format_2(spread, arrays)  # it has a network of its own
    match document:
        case {"growth": dict(growth)}:
            growth["platt"] = None
    return document, arrays


# Entry i takes format i + 1 to the next. Each is one function, and is never changed once released.
MIGRATIONS: list[Callable[[Any, bytes], Contents]] = [_from_format_1, _from_format_2]
FORMAT = len(MIGRATIONS) + 1


def brought_up_to_date(version: int, document: Any, arrays: bytes) -> Contents:
    for migrate in MIGRATIONS[version - 1 :]:
        document, arrays = migrate(document, arrays)
    return document, arrays
