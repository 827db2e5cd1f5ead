"""`save` and `load`. docs/file-format.md is the specification."""

import os
import secrets
import shutil
from pathlib import Path
from typing import Any

from growelm._base.checks import check_flag
from growelm._file import container, migrations, models
from growelm._file.fields import Fields
from growelm._fit.estimator import fitted_of
from growelm._model.fitted import Growth


def save(model: Any, path: str | os.PathLike[str], *, keep_rows: bool = False) -> None:
    """Write a fitted model to one file of JSON and arrays, which later releases can read.

    The file is read back before it replaces `path`, so a failure leaves any existing file intact.

    Parameters
    ----------
    model : estimator or Network
        A fitted growelm model.
    path : str or path-like
        The file to write.
    keep_rows : bool, default=False
        A model started by `partial_fit` holds its first training rows until its nodes are fixed.
        Saving it raises `ValueError` unless this is True. No other model stores training rows.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from growelm import ELMRegressor, load, save
    >>> X, y = load_diabetes(return_X_y=True)
    >>> save(ELMRegressor(20, random_state=0).fit(X, y), "model.elm")
    >>> load("model.elm").n_nodes_
    20
    """
    check_flag(keep_rows, "keep_rows")
    fitted = fitted_of(model)
    rows = fitted.history.provisional_rows if isinstance(fitted.history, Growth) else None
    if rows and not keep_rows:
        raise ValueError(
            f"Cannot save this model: until its nodes are fixed, a stream holds its training rows "
            f"({len(rows.X)} so far). Give partial_fit more rows first, or save model.network_, "
            "which holds none. To write the rows into the file, pass keep_rows=True."
        )
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise ValueError(f"Cannot save to {path}: it is not a regular file.")
    draft = target.with_name(f"{target.name[:40]}.{secrets.token_hex(8)}.tmp")
    try:
        document = models.describe(model, fitted)
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            container.write(document, file)
            file.flush()
            os.fsync(file.fileno())
        _read(draft)
        draft.replace(target)
    except ValueError as error:
        raise ValueError(f"Cannot save this model: {error}") from error
    finally:
        draft.unlink(missing_ok=True)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote. No code in the file is run.

    Parameters
    ----------
    path : str or path-like
        The file to read.

    Returns
    -------
    model : estimator or Network
        A fitted model of the class that was saved.

    Raises
    ------
    ValueError
        If the file is damaged, inconsistent, too large or of a newer format.

    Examples
    --------
    >>> from growelm import ELMClassifier, load, save
    >>> save(ELMClassifier(2).fit([[0], [1]] * 10, ["no", "yes"] * 10), "model.elm")
    >>> load("model.elm").classes_.tolist()
    ['no', 'yes']
    """
    try:
        return _read(Path(path))
    except ValueError as error:
        raise ValueError(f"Cannot load {path}: {error}") from error


def _read(path: Path) -> Any:
    with path.open("rb") as file:
        fields = Fields(*migrations.brought_up_to_date(*container.read(file)))
    model = models.restore(fields)
    fields.check_all_were_read()
    return model
