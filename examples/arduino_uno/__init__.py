"""Compiles an exported model as the Arduino IDE would, and runs it on an emulated Uno."""

import re
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

PACKAGES = "gcc-avr avr-libc simavr"
IS_INSTALLED = all(map(shutil.which, ["avr-gcc", "simavr"]))
UNO, MEGA, HERTZ = "atmega328p", "atmega2560", 16_000_000
OPTIONS = "-Os", "-flto", "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"
AS_C = "avr-gcc", "-std=gnu11"
AS_CPP = "avr-g++", "-std=gnu++11", "-fno-exceptions", "-fno-threadsafe-statics", "-xc++"


class Result(NamedTuple):
    outputs: np.ndarray
    cycles: np.ndarray  # for each row
    flash: int  # the whole program but for its rows, with the library's routines
    ram: int  # static data, which include x and out, and the deepest stack


def run(source: str, rows: np.ndarray, n_outputs: int, compiler=AS_CPP, chip=UNO) -> Result:
    """The rows share the flash with the model. A refusal by the compiler is a `ValueError`."""
    sizes = f"-DINPUTS={rows.shape[1]}", f"-DOUTPUTS={n_outputs}"
    words = np.asarray(rows, np.float32).view(np.uint32)
    main = Path(__file__).with_name("main.c")
    command = [*compiler, f"-mmcu={chip}", *OPTIONS, *sizes, "-I.", main, "-o", "board.elf"]
    with TemporaryDirectory() as folder:
        Path(folder, "model.h").write_text(source)
        np.savetxt(Path(folder, "rows.h"), words, "{" + "%du," * rows.shape[1] + "},")
        built = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if built.returncode:
            raise ValueError(built.stderr)
        table = subprocess.check_output(["avr-size", "board.elf"], cwd=folder, text=True)
        emulate = "simavr", "-m", chip, "-f", str(HERTZ), "board.elf"
        printed = subprocess.check_output(
            emulate, cwd=folder, stderr=subprocess.STDOUT, text=True, timeout=60
        )
    text, data, bss = map(int, table.splitlines()[1].split()[:3])
    found = np.array([int(word, 16) for word in re.findall(r"=(\w{8})", printed)], np.uint32)
    cycles, stack, outputs = np.hsplit(found.reshape(len(rows), 2 + n_outputs), [1, 2])
    flash, ram = text + data - words.nbytes, data + bss + int(stack.max())
    return Result(outputs.copy().view(np.float32), cycles[:, 0], flash, ram)
