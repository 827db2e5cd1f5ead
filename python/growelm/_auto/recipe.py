"""The constants of the automatic recipe. Those of growth stand beside their terms in the core."""

FOLDS, MAX_NETWORKS = 6, 1000
MAX_NODES, MAX_NODES_IF_ASKED = 1024, 4096  # in one network
SMALL_NETWORK = 64
EFFORT_ON_FEW_NODES = 4.0  # few nodes are quick to refine, and each must count
EFFORT_ON_QUANTILES = 2.0  # a node must serve several
MAX_VALIDATION_ROWS = 30_000
# Up to the first, each network trains on all rows. Beyond, they share the table out between them.
TRAINING_ROWS = 50_000, 170_000
SHARE_TELLING = 0.2  # of the first: a network wants so many rows whose y is not the usual one
CELLS_OF_A_NETWORK = 2**24  # rows times features, if that leaves the first of those
LONG_TABLE = 60_000  # rows. From here on the networks share their validation rows
ROWS_OF_A_PIECE, MAX_BYTES_OF_TREES = 2**16, 2**26  # of deep trees; the latter as in a file
SHARE_OF_TREES = 0.3  # of a long table's time for growth under a limit
FEW_OF_A_CLASS = 8  # rows
MAX_TARGET_MEANS = 8  # of classes; more get random codes
SECONDS_TO_CALIBRATE_AN_OUTPUT = 3e-7
MAX_ROWS_FOR_INTERVALS, MIN_ROWS_FOR_SPREAD = 12_000, 200
PILOT_BUDGET = 16, 160  # sigmoids and all nodes, in each of a pilot's two networks
MIN_ROWS_OF_A_PILOT, ROWS_OF_A_PILOT = 25, 4000  # of each, and of both on a table
BACKTESTS, SHARE_OF_BACKTESTS = 3, 0.3  # of cv's last splits, if they run forward; of a time limit
SHARE_OF_PILOTS = 0.1  # of the time under a limit
SHARE_OF_INTERVALS = 0.07  # of the time for growth under a limit
SHARE_OF_TIME = 0.97  # of a limit; the rest is for what follows growth

# A student. Effort is in multiplications: see `_effort` in student.py.
ROWS_DENIED, SHARE_DENIED = (60, 1000), 1 / 8  # to it and its teacher, so that they can judge it
ROWS_TO_SPARE = 30_000  # a classifier of a longer table does without the denied rows
SHARE_OF_STUDENT = 0.5  # of the time under a limit
EFFORT_OF_STUDENT, MIN_EFFORT, MAX_EFFORT_A_BYTE = 6, 1e9, 2e7
LESSON_ROWS = 2048, 100_000  # the least and the most rows that it learns from
SHARE_OF_LESSONS, LESSONS_A_SECOND = 0.7, 3e9  # the effort of making them, and that under a limit
COST_OF_A_FEATURE = 1500  # to blend and encode it in one row
