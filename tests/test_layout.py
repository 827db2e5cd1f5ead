"""The core's includes run one way. For Python, `make lint` holds that with import-linter."""

import re
from pathlib import Path

CORE = Path(__file__).parents[1] / "cpp" / "growelm"
ORDER = [
    "base",
    "linalg",
    "data",
    "model",
    "losses",
    "passes",
    "factor",
    "solvers",
    "outputs",
    "samplers",
    "forest",
    "terms",
    "growth",
    "distil",
]


def test_a_folder_includes_only_those_before_it():
    assert sorted(path.name for path in CORE.iterdir()) == sorted(ORDER)
    for path in CORE.glob("*/*"):
        included = re.findall(r'#include "(?:growelm/)?(\w+)/', path.read_text("utf-8"))
        assert set(included) <= set(ORDER[: ORDER.index(path.parent.name) + 1]), path
