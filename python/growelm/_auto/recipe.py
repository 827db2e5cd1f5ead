"""The constants of the automatic recipe. Those of growth are in cpp/growelm/base/recipe.hpp."""

FOLDS = 6
MOST_NODES, MOST_NODES_IF_ASKED = 1024, 4096  # in one network
SMALL_NETWORK = 64
EFFORT_ON_FEW_NODES = 4.0  # few nodes are quick to refine, and each must count
MOST_HELD_ROWS = 30_000
# Up to the first, each network trains on all rows. Beyond, they share the table out between them.
TRAINING_ROWS = 50_000, 170_000
SCALING_ROWS = 30_000  # enough to find a numeric column's median and spread
MOST_TARGET_MEANS = 8  # features for one text column
SHARE_OF_TIME = 0.97  # of a limit; the rest is for what follows growth
