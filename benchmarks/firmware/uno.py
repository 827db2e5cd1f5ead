"""Flash, RAM and time of exported models on an emulated Arduino Uno."""

import argparse

import numpy as np
from examples import arduino_uno
from sklearn.datasets import load_digits, load_wine
from sklearn.model_selection import train_test_split

import growelm
from benchmarks.pages import markdown_table, publish

HEADER = "model", "`dtype`", "flash, bytes", "RAM, bytes", "ms a row", "board − `predict`"
CASES = (
    ("wine, 20 sigmoid nodes", load_wine, growelm.ELMClassifier(20), ("float32", "int16")),
    ("wine, `max_bytes=1024`", load_wine, growelm.AutoELMClassifier(max_bytes=1024), ("int16",)),
    (
        "digits, `max_bytes=4096`",
        load_digits,
        growelm.AutoELMClassifier(max_bytes=4096),
        ("int16",),
    ),
)


def measured():
    for name, load, model, dtypes in CASES:
        X, X_test, y, _ = train_test_split(*load(return_X_y=True), random_state=0)
        scores = model.set_params(random_state=0).fit(X, y).decision_function(X_test[:20])
        for dtype in dtypes:
            source = growelm.export.to_c(model, dtype=dtype, X=X)
            board = arduino_uno.run(source, X_test[:20], scores.shape[1])
            milliseconds = 1000 * int(board.cycles.max()) / arduino_uno.HERTZ
            error = np.abs(board.outputs - scores).max() / scores.std()
            yield name, f'"{dtype}"', board.flash, board.ram, f"{milliseconds:.1f}", f"{error:.0e}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="update docs/accuracy.md")
    options = parser.parse_args()
    if not arduino_uno.IS_INSTALLED:
        raise SystemExit(f"This needs Debian's {arduino_uno.PACKAGES}.")
    publish("accuracy.md", {"uno": markdown_table(HEADER, measured())}, write=options.write)
