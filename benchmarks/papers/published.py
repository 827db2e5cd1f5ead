"""The figures that the papers print, and the settings that they were measured under."""

from typing import NamedTuple


class Fixed(NamedTuple):
    """A block of the 2016 paper's Table 2."""

    train_rows: int
    nodes: int
    fewer_nodes: int  # not the paper's: a size that overfits less
    results: dict[str, tuple[float, float, float]]  # training s, testing s, test accuracy


KASSANI_2016 = {
    "wbcd": Fixed(630, 150, 30, {
        "EM-ELM": (0.0033, 7.50e-5, 0.9648),
        "QRI-ELM": (0.0029, 4.17e-5, 0.9642),
        "PDI-ELM": (0.0027, 4.03e-5, 0.9642),
    }),
    "ionosphere": Fixed(310, 100, 50, {
        "EM-ELM": (0.0027, 3.08e-5, 0.8803),
        "QRI-ELM": (0.0022, 2.86e-5, 0.8811),
        "PDI-ELM": (0.0020, 2.49e-5, 0.8815),
    }),
    "pima": Fixed(576, 150, 20, {
        "EM-ELM": (0.0025, 2.11e-4, 0.7755),
        "QRI-ELM": (0.0018, 1.57e-4, 0.7768),
        "PDI-ELM": (0.0015, 1.34e-4, 0.7745),
    }),
    "abalone_classes": Fixed(3500, 300, 50, {
        "EM-ELM": (0.0972, 6.45e-3, 0.6578),
        "QRI-ELM": (0.0255, 3.20e-3, 0.6499),
        "PDI-ELM": (0.0184, 1.45e-3, 0.6506),
    }),
}  # fmt: skip


class Row(NamedTuple):
    nodes: float  # for OP-ELM, those to choose from
    seconds: float
    score: float  # test RMSE or accuracy
    deviation: float


class Stopped(NamedTuple):
    """A block of the 2010 paper's Table 2. Grown networks are keyed by k."""

    train_rows: int
    stop: float  # training RMSE, or the share misclassified
    search_seconds: float  # to choose batch ELM's size
    results: dict[str | int, Row]


LAN_2010 = {
    "abalone": Stopped(2000, 0.08, 411.0625, {
        "ELM": Row(35, 0.0164, 0.0772, 0.0017),
        1: Row(11.7, 0.0148, 0.0804, 0.0028),
        10: Row(7.1, 0.0563, 0.0802, 0.0027),
        20: Row(6.5, 0.0992, 0.0802, 0.0023),
        "OP-ELM": Row(100, 3.5898, 0.0783, 0.0031),
    }),
    "auto_mpg": Stopped(200, 0.07, 38.2813, {
        "ELM": Row(25, 0.0016, 0.0788, 0.0047),
        1: Row(19.55, 0.0109, 0.0798, 0.0055),
        10: Row(14.65, 0.057, 0.0787, 0.0056),
        20: Row(13.1, 0.0898, 0.0784, 0.0045),
        "OP-ELM": Row(100, 0.2625, 0.0821, 0.0080),
    }),
    "boston": Stopped(250, 0.07, 77.2188, {
        "ELM": Row(50, 0.0047, 0.1007, 0.0115),
        1: Row(49.95, 0.025, 0.1058, 0.016),
        10: Row(30.7, 0.1234, 0.0978, 0.0108),
        20: Row(26.2, 0.207, 0.0973, 0.0124),
        "OP-ELM": Row(100, 0.2969, 0.0901, 0.0086),
    }),
    "machine_cpu": Stopped(100, 0.03, 18.7188, {
        "ELM": Row(10, 0.0008, 0.0689, 0.0189),
        1: Row(13.9, 0.0031, 0.0861, 0.061),
        10: Row(9.05, 0.0313, 0.0728, 0.0301),
        20: Row(8.55, 0.057, 0.0746, 0.0438),
        "OP-ELM": Row(50, 0.0437, 0.0764, 0.0181),
    }),
    "segment": Stopped(1210, 0.10, 815.6875, {
        "ELM": Row(210, 0.1953, 0.9483, 0.0057),
        1: Row(92.6, 0.7477, 0.9303, 0.0108),
        10: Row(69.6, 4.6758, 0.9326, 0.0077),
        20: Row(60.9, 8, 0.9282, 0.0081),
    }),
    "satellite": Stopped(3217, 0.10, 4328.3, {
        "ELM": Row(520, 2.9648, 0.8926, 0.0036),
        1: Row(165, 4.9172, 0.8764, 0.0065),
        10: Row(126.6, 30.4555, 0.8749, 0.0056),
        20: Row(117.25, 54.1523, 0.8723, 0.0046),
    }),
}  # fmt: skip

# Not from a paper: the mean node counts of a separate NumPy implementation of the protocol, by
# data set and stopping error, and then by k. It ran 20 trials, but 4 on satellite.
NUMPY_NODES = {
    ("abalone", 0.08): {1: 11.6, 10: 7.6, 20: 6.5},
    ("auto_mpg", 0.07): {1: 22.1, 10: 14.2, 20: 13.2},
    ("boston", 0.07): {1: 50.0, 10: 30.5, 20: 28.0},
    ("machine_cpu", 0.03): {1: 12.6, 10: 8.7, 20: 8.1},
    ("segment", 0.10): {1: 26, 10: 17, 20: 17},
    ("segment", 0.05): {1: 90.2, 10: 66.1, 20: 61.2},
    ("satellite", 0.10): {1: 160, 10: 111, 20: 101},
}
