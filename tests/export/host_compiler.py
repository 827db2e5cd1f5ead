"""Compiles exported C strictly for this machine, and runs it."""

import subprocess
import warnings

import arduino_uno
import cortex_m4
import numpy as np
import pytest
from model_zoo import network_of

from growelm.export import PrecisionWarning, to_c

WARNINGS = "-Wall", "-Wextra", "-pedantic", "-Werror", "-Wdouble-promotion", "-Wshadow"
COMPILE = ["cc", "-std=c99", *WARNINGS, "-Wconversion", "-Wmissing-prototypes", "-Wvla", "-O2"]
# An overflow, a bad shift, a cast out of range or a read past an array then ends the program.
TRAPS = "-fsanitize=undefined,float-cast-overflow", "-fsanitize-undefined-trap-on-error"
MAIN = """
#include <stdio.h>
void net_predict(const REAL *x, REAL *out);
int main(void) {
  REAL x[INPUTS], out[OUTPUTS];
  while (fread(x, sizeof x, 1, stdin) == 1) {
    net_predict(x, out);
    fwrite(out, sizeof out, 1, stdout);
  }
  return 0;
}
"""

needs_arm = pytest.mark.skipif(
    not cortex_m4.IS_INSTALLED, reason=f"it needs Debian's {cortex_m4.PACKAGES}"
)
needs_avr = pytest.mark.skipif(
    not arduino_uno.IS_INSTALLED, reason=f"it needs Debian's {arduino_uno.PACKAGES}"
)


def quietly_to_c(model, name="model", **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", PrecisionWarning)
        return to_c(model, name, **options)


def run_in_c(model, codes, folder, dtype="float64", **options):
    n_outputs = len(network_of(model).intercept)
    real, numpy_type = ("double", np.float64) if dtype == "float64" else ("float", np.float32)
    (folder / "net.c").write_text(quietly_to_c(model, "net", dtype=dtype, **options), "ascii")
    (folder / "main.c").write_text(MAIN)
    sizes = f"-DINPUTS={codes.shape[1]}", f"-DOUTPUTS={n_outputs}", f"-DREAL={real}"
    libm = ["-lm"] * (dtype != "int16")
    command = [*COMPILE, *TRAPS, *sizes, "net.c", "main.c", *libm, "-o", "net"]
    subprocess.run(command, cwd=folder, check=True)
    printed = subprocess.check_output(folder / "net", input=codes.astype(numpy_type).tobytes())
    return np.frombuffer(printed, numpy_type).reshape(len(codes), n_outputs).astype(float)
