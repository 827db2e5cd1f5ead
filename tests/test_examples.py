"""The short examples run, and show what they claim to."""

import re
import runpy
from importlib.util import find_spec
from pathlib import Path

import matplotlib
import pytest
from host_compiler import needs_arm

EXAMPLES = Path(__file__).parent.parent / "examples"
matplotlib.use("Agg")


@pytest.mark.parametrize(
    ("name", "printed", "files"),
    [
        ("demo", r"(.*k=10?\) +\d+ +99\.[5-9]% +9[5-9]\.\d% .* ms\n){3}[\s\S]*SIMD build", []),
        ("resize", r"grown back to 300 nodes; largest difference (0.0e|\S+e-0[6-9]|\S+e-1\d)", []),
        ("see", "wrote growth.png", ["growth.png"]),
        ("stack", r"two layers: 9[5-9]\.\d%", []),
        ("anomalies", r"AUC 0\.9[5-9]", []),
        ("reviews", r"new reviews: 9[5-9]\.\d%\n(100|[7-9]\d)% happy.*\n[1-4]?\d% happy", []),
        pytest.param(
            "pricing", "cover 100.0% .*\n0 drivers", ["pricing.png"], marks=pytest.mark.extended
        ),
        ("keep", "identical: True", ["digits-network.elm", "digits.elm"]),
        pytest.param(
            "why",
            "most important: bmi s5",
            ["beeswarm.png", "why.png"],
            marks=[
                pytest.mark.extended,
                pytest.mark.skipif(not find_spec("shap"), reason="shap is not installed"),
            ],
        ),
        (
            "ship",
            r"(.*same labels: True; probabilities within \S+e-0[5-9]\n){2}",
            ["wine-pipeline.onnx", "wine.c", "wine.onnx"],
        ),
        pytest.param(
            "firmware",
            r"nodes in (3\d\d|40[0-8])\d bytes.*\n.* is a 2. It is a 2.\nAccuracy 0.9[6-9]",
            [],
            marks=needs_arm,
        ),
    ],
    ids=[
        "demo",
        "resize",
        "see",
        "stack",
        "anomalies",
        "reviews",
        "pricing",
        "keep",
        "why",
        "ship",
        "firmware",
    ],
)
def test_example(name, printed, files, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    assert re.search(printed, capsys.readouterr().out)
    assert sorted(path.name for path in tmp_path.iterdir()) == files
