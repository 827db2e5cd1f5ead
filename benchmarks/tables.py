"""The twelve tables of the accuracy benchmark, read from a folder of CSV files."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

REGRESSION = ("airfoil", "puma32h", "winequality_white", "ames", "abalone")
CLASSIFICATION = ("spambase", "phoneme", "texture", "credit", "churn", "satellite", "segment")
LEAST_SHARE_WRONG = 0.002  # a floor, so that a near-perfect table cannot rule a ratio


@dataclass
class Split:
    """A 75/25 split: raw frames, and the same rows one-hot, imputed and standardised."""

    classes: bool
    frames: list[pd.DataFrame]
    arrays: list[np.ndarray]
    y_train: np.ndarray
    y_test: np.ndarray

    def error(self, predicted: np.ndarray) -> float:
        """The share misclassified, or the RMSE in standard deviations of y."""
        if self.classes:
            return max(float(np.mean(predicted != self.y_test)), LEAST_SHARE_WRONG)
        return float(np.sqrt(np.mean((predicted - self.y_test) ** 2)))


def load_split(folder: Path, name: str, classes: bool, seed: int) -> Split:
    path = next(folder.rglob(f"{name}.csv"), None)
    if path is None:
        raise SystemExit(f"There is no {name}.csv under {folder}.")
    frame = pd.read_csv(path)
    y = frame.pop("target").to_numpy()
    y = np.unique(y, return_inverse=True)[1] if classes else (y - y.mean()) / y.std()
    train, test, y_train, y_test = train_test_split(frame, y, test_size=0.25, random_state=seed)
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer(
        (SimpleImputer(strategy="median"), make_column_selector(dtype_include="number")),
        remainder=one_hot,
    )
    prepare = make_pipeline(columns, StandardScaler()).fit(train)
    arrays = [prepare.transform(part) for part in (train, test)]
    return Split(classes, [train, test], arrays, y_train, y_test)
