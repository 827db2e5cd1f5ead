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

    # No rate and no time left: each node takes longer than the last, and growth may stop early.
    count = "{bar} {n}/{total} " if total else "{n} "
    layout = "growing: " + count + "nodes [{elapsed}{postfix}]"
    with tqdm(total=total, bar_format=layout) as bar:

        def report(nodes: int, error: float) -> None:
            bar.set_postfix_str(f"{error_name} {error * error_scale:.4g}", refresh=False)
            bar.update(nodes - bar.n)

        yield report
        # Stopping early is success, which a notebook would show as a red bar, partly full.
        nodes, started = bar.n, bar.start_t
        bar.reset(total=nodes)
        bar.n, bar.start_t = nodes, started
