"""The tables and the plot of docs/accuracy.md."""

import matplotlib.pyplot as plt
import pandas as pd
from scipy.stats import gmean

from benchmarks.pages import DOCS, markdown_table, publish
from benchmarks.tables import WORDS

OURS, ONE = "AutoELM", "AutoELM, one network"
CATBOOST, LIGHTGBM, REALMLP, CALENDAR = "CatBoost", "LightGBM", "RealMLP", " with hour and weekday"
BAGGED, LARGE = "bagged CatBoost", "large LightGBM"
SKRUB, LINEAR, ON_TFIDF = "skrub", "linear on TF-IDF", "AutoELM on TF-IDF"
WORD_PEERS = CATBOOST, LIGHTGBM, SKRUB, LINEAR


def ratios(records: pd.DataFrame, what: str, model: str, peer: str) -> pd.Series:
    """For each table, the ratio of the means over the splits that both have."""
    both = records.pivot(index=["table", "split"], columns="model", values=what)
    both = both.reindex(columns=list({model, peer})).dropna().groupby("table").mean()
    return both[model] / both[peer]


def clipped_mean(losses: pd.Series) -> float:
    return gmean(losses.clip(2 / 3, 3 / 2))


def headlines(records: pd.DataFrame) -> str:
    def row(what, model, peer):
        found = ratios(records, what, model, peer)
        if found.empty:
            return None
        mean = clipped_mean(found) if what == "loss" else gmean(found)
        label = {"seconds": "fit time", "predict seconds": "time to predict"}.get(what, what)
        return (
            f"{model}: {label} / {peer}",
            *(
                f"{value:.3f}" if what == "loss" else f"{value:.2f}"
                for value in (mean, found.median())
            ),
            f"{(found < 1).sum()} of {len(found)}",
            f"{found.max():.2f} ({found.idxmax()})",
        )

    rows = [
        row("loss", OURS, CATBOOST),
        *(
            row("loss", OURS, peer)
            for peer in (BAGGED, CATBOOST + CALENDAR, LIGHTGBM, LIGHTGBM + CALENDAR, REALMLP)
        ),
        *(row("seconds", OURS, peer) for peer in (CATBOOST, LIGHTGBM, REALMLP)),
        row("predict seconds", OURS, LIGHTGBM),
        *(row("loss", ONE, peer) for peer in (CATBOOST, LIGHTGBM)),
        *(row(what, ONE, LIGHTGBM) for what in ("seconds", "predict seconds")),
    ]
    return markdown_table(("ratio", "mean", "median", "wins", "worst"), filter(None, rows))


def losses(records: pd.DataFrame) -> str:
    found = ratios(records, "loss", OURS, CATBOOST).sort_values(ascending=False)
    names = ", ".join(f"{table} ({ratio:.3f})" for table, ratio in found[found >= 1].items())
    return f"CatBoost has the lower loss on {names or 'no table'}."


def by_table(records: pd.DataFrame) -> str:
    means = records.groupby(["model", "table"]).mean()
    models = [name for name in (OURS, ONE, LIGHTGBM, REALMLP) if name in means.index]
    found = {name: ratios(records, "loss", name, CATBOOST) for name in models}

    def row(table):
        ours, peer = means.loc[OURS, table], means.loc[CATBOOST, table]
        cells = (
            f"{found[name][table]:.3f} ({means.seconds[name, table]:.2f})"
            if table in found[name]
            else ""
            for name in models
        )
        return table, f"{peer.loss:.4g} ({peer.seconds:.1f})", *cells, f"{ours.nodes:.0f}"

    header = "table", CATBOOST, *models, "nodes"
    return markdown_table(header, map(row, found[OURS].index))


def words(records: pd.DataFrame) -> str:
    means = records.groupby(["table", "model"]).mean()
    loss, seconds = means.loss.unstack(), means.seconds.unstack()
    best, models = loss[list(WORD_PEERS)].min(axis=1), [OURS, *WORD_PEERS, ON_TFIDF]
    loss, seconds = loss[models].div(best, axis=0), seconds[models].div(seconds[SKRUB], axis=0)

    def cells(losses, times):
        return (f"{losses[name]:.3f} ({times[name]:.2f})" for name in models)

    rows = [(t, f"{best[t]:.4g}", *cells(loss.loc[t], seconds.loc[t])) for t in loss.index]
    rows.append(("mean", "", *cells(loss.apply(clipped_mean), seconds.apply(gmean))))
    return markdown_table(("table", "best peer's loss", *models), rows)


def plot(records: pd.DataFrame, path) -> None:
    figure, axes = plt.subplots(figsize=(8, 4.4), layout="constrained")
    for name in OURS, ONE, LIGHTGBM, CATBOOST, REALMLP:
        loss = ratios(records, "loss", name, CATBOOST).clip(2 / 3, 3 / 2)
        if loss.empty:
            continue
        seconds = ratios(records, "seconds", name, LIGHTGBM)
        (dots,) = axes.semilogx(seconds, loss, ".", alpha=0.35)
        label = f"{name} ({len(loss)} tables)"
        axes.plot(
            gmean(seconds), gmean(loss), "o", color=dots.get_color(), ms=12, mec="k", label=label
        )
    axes.set(xlabel="fit time / LightGBM's", ylabel="test loss / CatBoost's")
    axes.set_title("A dot is a table, and a disc the mean. Lower left is better.")
    axes.xaxis.set_major_formatter("{x:g}")
    figure.legend(loc="outside lower center", ncols=3)
    figure.savefig(path, dpi=90)


def report(records: pd.DataFrame, *, write: bool) -> None:
    records = records.dropna(subset="loss")  # of fits that took too long
    worded, records = (records[records.table.isin(WORDS) == each] for each in (True, False))
    if {OURS, ON_TFIDF, *WORD_PEERS} <= set(worded.model):
        publish("accuracy.md", {"words": words(worded)}, write=write)
    if not {OURS, CATBOOST, LIGHTGBM} <= set(records.model):
        print(
            f"A report on the ordinary tables needs results of {OURS}, {CATBOOST} and {LIGHTGBM}."
        )
        return
    sections = {"headlines": headlines, "losses": losses, "tables": by_table}
    publish("accuracy.md", {name: make(records) for name, make in sections.items()}, write=write)
    plot(records, DOCS / "images" / "accuracy.png" if write else "build/accuracy.png")
