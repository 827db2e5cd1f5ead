"""The progress bar."""

import contextlib
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def progress_bar(
    shown: bool, total: int | None, error_name: str, error_scale: float = 1.0
) -> Iterator[Callable[[int, float], None] | None]:
    """Yields `report(nodes, error)` for the core to call, or None if no bar is to be shown."""
    if not shown:
        yield None
        return
    from tqdm.auto import tqdm  # not at import: it warns in a notebook that lacks widgets

    with tqdm(total=total, desc="growing", unit=" nodes") as bar:

        def report(nodes: int, error: float) -> None:
            bar.set_postfix_str(f"{error_name} {error * error_scale:.4g}", refresh=False)
            bar.update(nodes - bar.n)

        yield report
        bar.total = bar.n  # stopping early is success, which a notebook's bar would show in red
