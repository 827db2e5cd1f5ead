"""This Linux machine: its processor, a process's memory, and workers on it."""

import re
from pathlib import Path

from benchmarks.pages import versions


def processor() -> str:
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    build = re.search(r"SIMD build:\s*(\w+)", versions())[1]
    return f"{name[1] if name else 'Unnamed processor'}, {build} build."


def _mebibytes(field: str) -> float:
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def memory_added(work):
    """The peak resident MiB during `work()`, less those before it; and its result."""
    Path("/proc/self/clear_refs").write_text("5")  # the peak starts anew
    before, result = _mebibytes("VmRSS"), work()
    return _mebibytes("VmHWM") - before, result


def local_cluster(workers: int):
    """Processes of one thread each, which listen only on the loopback interface."""
    import distributed

    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )
