"""Names for arrays. `arena.stats` has its own `Floats`, since it is slow to import for that."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
