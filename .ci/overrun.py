"""Makes the core read past the end of an array, to show that the sanitized run would notice."""

import numpy as np

from growelm._core import core

values = np.ones(1000)
core.Pseudoinverse(np.lib.stride_tricks.as_strided(values, shape=(1001,)), 1, 1)
