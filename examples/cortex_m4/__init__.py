"""Compiles an exported model for a Cortex-M4, and runs it on an emulated one."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

PACKAGES = "gcc-arm-none-eabi libnewlib-arm-none-eabi qemu-system-arm"
IS_INSTALLED = all(map(shutil.which, ["arm-none-eabi-gcc", "qemu-system-arm"]))
COMPILE = "arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mthumb", "-Os"
WITH_FPU, WITHOUT_FPU = ("-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"), ("-mfloat-abi=soft",)
EMULATE = "qemu-system-arm", "-M", "mps2-an386", "-nographic", "-semihosting", "-icount", "shift=5"


def flash_bytes(source: str, flags=WITH_FPU) -> int:
    with TemporaryDirectory() as folder:
        Path(folder, "model.c").write_text(source)
        subprocess.run([*COMPILE, *flags, "-c", "model.c"], cwd=folder, check=True)
        table = subprocess.check_output(["arm-none-eabi-size", "model.o"], cwd=folder, text=True)
    text, data = table.splitlines()[1].split()[:2]
    return int(text) + int(data)


def run(source: str, rows: np.ndarray, n_outputs: int, flags=WITH_FPU) -> tuple[np.ndarray, ...]:
    """What the board printed for each row: the outputs, and the instructions that they took."""
    sizes = f"-DINPUTS={rows.shape[1]}", f"-DOUTPUTS={n_outputs}"
    link = "--specs=rdimon.specs", "-Wl,--section-start=.vectors=0", "-lm", "-o", "board.elf"
    with TemporaryDirectory() as folder:
        Path(folder, "model.c").write_text(source)
        np.asarray(rows, "<f4").tofile(Path(folder, "rows.bin"))
        files = Path(__file__).with_name("main.c"), "model.c"
        subprocess.run([*COMPILE, *flags, *sizes, *files, *link], cwd=folder, check=True)
        printed = subprocess.check_output(
            [*EMULATE, "-kernel", "board.elf"], cwd=folder, stdin=subprocess.DEVNULL, timeout=300
        )
    table = np.loadtxt(printed.decode().splitlines(), ndmin=2)
    return table[:, 1:], table[:, 0]
