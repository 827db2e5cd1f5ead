"""The tables and plots of the accuracy benchmark."""

import matplotlib.pyplot as plt
import pandas as pd
from scipy.stats import gmean

from benchmarks.pages import DOCS, markdown_table, publish

OURS, MLP, BOOSTING, CATBOOST = "AutoELM", "MLP", "histogram boosting", "CatBoost"
NODE_COUNTS = (16, 64, 256, 512)


def sized(family: str, nodes: int) -> str:
    return f"{family}: {nodes}"


def _summary(ratios: pd.Series) -> tuple[str, str, str]:
    wins = f"{(ratios < 1).sum()} of {len(ratios)}"
    return f"{gmean(ratios):.3f}", f"{ratios.median():.3f}", wins


def _headlines(by: dict[str, pd.DataFrame]) -> str:
    error, seconds, loss = by["error"], by["seconds"], by["log loss"].dropna(how="all")
    small = error[sized("one AutoELM network", 64)] / error[sized("uniform, k = 1", 512)]
    to_catboost = error[OURS] / error[CATBOOST]
    figures = {
        "error / CatBoost's": to_catboost,
        "the same without its best table": to_catboost.drop(to_catboost.idxmin()),
        "fit time / MLP's": seconds[OURS] / seconds[MLP],
        "error of one 64-node network / of 512 uniform nodes": small,
        "log loss / histogram boosting's": loss[OURS] / loss[BOOSTING],
    }
    return markdown_table(
        ("AutoELM", "geometric mean", "median", "wins", "worst"),
        (
            (name, *_summary(ratios), f"{ratios.max():.3f} ({ratios.idxmax()})")
            for name, ratios in figures.items()
        ),
    )


def _models(error: pd.DataFrame, seconds: pd.DataFrame, names: list[str]) -> str:
    header = "model", "error / CatBoost's", "median", "wins", "time / MLP's", "median", "wins"
    return markdown_table(header, ((n, *_summary(error[n]), *_summary(seconds[n])) for n in names))


def _tables(by: dict[str, pd.DataFrame], names: list[str]) -> str:
    def row(table):
        cells = (f"{by['error'][n][table]:.4f} ({by['seconds'][n][table]:.2f})" for n in names)
        ours = {measure: frame[OURS][table] for measure, frame in by.items()}
        coverage = "" if pd.isna(ours["coverage"]) else f"{ours['coverage']:.1%}"
        return table, *cells, f"{ours['nodes']:.0f}", f"{ours['estimate']:.4f}", coverage

    header = "table", *names, "nodes", "`validation_error_`", "90% interval covers"
    return markdown_table(header, map(row, by["error"].index))


def _plot(error: pd.DataFrame, seconds: pd.DataFrame, names: list[str]) -> None:
    figure, (by_time, by_size) = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
    for name, marker in zip(names, "*osD^vP", strict=True):
        point = gmean(seconds[name]), gmean(error[name])
        by_time.scatter(*point, marker=marker, s=160 if name == OURS else 50, label=name)
    by_time.set(xscale="log", xlabel="fit seconds, one thread", ylabel="test error / CatBoost's")
    by_time.minorticks_off()
    by_time.set_xticks([0.3, 1, 3, 10], [0.3, 1, 3, 10])
    by_time.legend(loc="lower right", ncols=2, fontsize="small")
    for family in dict.fromkeys(name.split(":")[0] for name in error if name not in names):
        errors = [gmean(error[sized(family, nodes)]) for nodes in NODE_COUNTS]
        by_size.loglog(NODE_COUNTS, errors, "o-", label=family)
    by_size.axhline(gmean(error[OURS]), color="C3", linestyle="--", label="AutoELM's defaults")
    by_size.set(xlabel="max_nodes", ylabel="test error / CatBoost's")
    by_size.minorticks_off()
    by_size.set_xticks(NODE_COUNTS, NODE_COUNTS)
    by_size.set_yticks([1, 1.5, 2, 3], [1, 1.5, 2, 3])
    by_size.legend()
    figure.savefig(DOCS / "images" / "accuracy.png", dpi=90)


def report(records: pd.DataFrame, *, write: bool) -> None:
    """A table's figure is the mean over its splits; ratios are taken table by table."""
    means = records.groupby(["table", "model"], sort=False).mean()
    by = {measure: means[measure].unstack(sort=False) for measure in means}
    names = [name for name in by["error"] if ":" not in name]
    error = by["error"].div(by["error"][CATBOOST], axis=0)
    seconds = by["seconds"].div(by["seconds"][MLP], axis=0)
    sections = {
        "headlines": _headlines(by),
        "models": _models(error, seconds, names),
        "tables": _tables(by, names),
    }
    publish("accuracy.md", sections, write=write)
    if write:
        _plot(error, by["seconds"], names)
