"""What is installed, for bug reports and benchmarks."""

import platform
from importlib.metadata import version

from growelm._core import BUILD, RUNNABLE_BUILDS, core
from growelm._core.threads import thread_count

__version__ = "0.1.0"


def show_config() -> None:
    """Print the versions, the SIMD instruction set in use and the default number of threads.

    Examples
    --------
    >>> import growelm
    >>> growelm.show_config()  # doctest: +ELLIPSIS
    growelm: ...
    """
    facts = {
        "growelm": __version__,
        "SIMD build": f"{BUILD} ({core.VECTOR_BITS}-bit vectors{', VNNI' * core.HAS_VNNI})",
        "runnable builds": ", ".join(RUNNABLE_BUILDS),
        "threads": thread_count(),
        "Eigen": core.EIGEN_VERSION,
        "Python": f"{platform.python_version()} on {platform.system()} {platform.machine()}",
        **{name: version(name) for name in ("numpy", "scipy", "scikit-learn")},
    }
    for name, value in facts.items():
        print(f"{name + ':':<17}{value}")
