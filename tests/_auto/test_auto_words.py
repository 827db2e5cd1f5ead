"""Columns that are read by their words."""

import functools
import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from host_compiler import run_in_c
from model_zoo import assert_same
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from telling import small, told

import growelm
from growelm import AutoELMClassifier, AutoELMRegressor, export

pytestmark = pytest.mark.filterwarnings("error::growelm.DataWarning")
LATIN = "abcdefghijklmnopqrstuvwxyz"


def vocabulary(size, letters=LATIN, length=6):
    rng = np.random.default_rng(0)
    return np.array(["".join(rng.choice(list(letters), length)) for _ in range(size)])


def notes(n, seed=0, words=None, space=" ", blank=0.3):
    """Six words of 40, of which the first moves y by 3."""
    rng, words = np.random.default_rng(seed), vocabulary(40) if words is None else words
    chosen, is_blank, x = rng.integers(40, size=(n, 6)), rng.random(n) < blank, rng.normal(size=n)
    text = np.where(is_blank, "no comment", [space.join(row) for row in words[chosen]])
    y = 3 * ((chosen == 0).any(axis=1) & ~is_blank) + x / 2 + rng.normal(0, 0.3, n)
    return pd.DataFrame({"x": x, "note": text}), y


@functools.cache
def on_notes():
    return AutoELMRegressor(random_state=0).fit(*notes(2000))


def test_one_word_of_six_is_found():
    model = on_notes()
    assert model.score(*notes(1000, 1)) > 0.85
    assert (model.columns_["note"].kind, model.columns_["note"].words) == ("text", True)


def test_it_is_found_where_most_cells_are_one_category():
    model = AutoELMRegressor(2, random_state=0).fit(*notes(3000, blank=0.7))
    assert model.score(*notes(1000, 1, blank=0.7)) > 0.75
    assert (model.columns_["note"].kind, model.columns_["note"].words) == ("category", True)


@pytest.mark.parametrize(
    ("letters", "length", "space"),
    [
        ("абвгдежзиклмнопрст", 6, ", "),
        ("ابتثجحخدذرزسشص", 5, "، "),
        ("कखगघचछजझटठािीु", 5, " "),
        ("的一是不了人我在有他这中大来上国个到说们", 2, ""),
        ("あいうえおかきくけこさしすせそ", 3, ""),
        ("กขคงจฉชซญดตถทนบปผ", 5, ""),
        ("".join(map(chr, range(0x1F600, 0x1F650))), 2, ""),
    ],
    ids=["Cyrillic", "Arabic", "Devanagari", "Chinese", "Japanese", "Thai", "emoji"],
)
@pytest.mark.sampled(3)
def test_any_script_with_or_without_spaces(letters, length, space):
    words = vocabulary(40, letters, length)
    model = AutoELMRegressor(2, random_state=0).fit(*notes(3000, 0, words, space))
    assert model.score(*notes(1000, 1, words, space)) > 0.75


def test_pairs_of_words_and_parts_of_words_count():
    rng = np.random.default_rng(0)
    words, is_good, is_denied = vocabulary(3000), *rng.integers(2, size=(2, 3000))
    verdicts = np.char.add(np.array(["so ", "not "])[is_denied], np.array(["bad", "good"])[is_good])
    endings = rng.integers(2, size=3000)
    text = [
        f"{a} {b}{('ford', 'ville')[c]}" for a, b, c in zip(verdicts, words, endings, strict=True)
    ]
    X, y = pd.DataFrame({"text": text}), (is_good ^ is_denied) + endings
    assert (
        AutoELMRegressor(2, random_state=0).fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]) > 0.95
    )


@pytest.mark.extended
def test_reviews_are_read_as_well_as_by_tfidf_and_a_tuned_linear_model():
    rng = np.random.default_rng(0)
    words, effects = vocabulary(1500), rng.normal(size=1500) * (rng.random(1500) < 0.3)
    chances = 1 / np.arange(10, 1510)
    chosen = rng.choice(1500, (4000, 15), p=chances / chances.sum())
    text, y = (
        [" ".join(row) for row in words[chosen]],
        rng.logistic(effects[chosen].sum(axis=1)) > 0,
    )
    X = pd.DataFrame({"review": text})
    ours = AutoELMClassifier(random_state=0).fit(X[:3000], y[:3000]).predict_proba(X[3000:])
    tuned = LogisticRegressionCV(Cs=[1, 2, 4, 8, 16], scoring="neg_log_loss")
    theirs = make_pipeline(TfidfVectorizer(), tuned).fit(text[:3000], y[:3000])
    assert log_loss(y[3000:], ours) < 1.02 * log_loss(y[3000:], theirs.predict_proba(text[3000:]))


def test_case_width_and_punctuation_change_nothing():
    model, (X, _) = on_notes(), notes(50, 1, blank=0)
    wide = str.maketrans({c: chr(ord(c) + 0xFEE0) for c in LATIN})
    for text in (
        X.note.str.upper(),
        X.note.str.translate(wide),
        "«" + X.note.str.replace(" ", ";\n"),
    ):
        assert_array_equal(model.predict(X.assign(note=text)), model.predict(X))


def test_a_cell_with_no_words_gets_an_average_answer():
    X = pd.DataFrame({"x": 0.0, "note": ["", "?!", "\ud800"]}, dtype=object)
    assert_allclose(on_notes().predict(X), notes(2000)[1].mean(), atol=0.4)


def test_every_way_to_ask_gives_one_answer(tmp_path):
    model, (X, _) = on_notes(), notes(300, 1)
    X.loc[3, "note"] = None
    expected, network = model.predict(X), model.network_
    growelm.save(model, tmp_path / "model")
    assert_same(model, growelm.load(tmp_path / "model"))
    assert vocabulary(40)[0].encode() not in (tmp_path / "model").read_bytes()
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), expected)
    assert_array_equal(model.predict(pl.from_pandas(X)), expected)
    assert_array_equal(model.predict(dd.from_pandas(X, 3)).compute(), expected)
    assert_allclose([network.predict(row)[0, 0] for row in X.to_dict("records")], expected)
    assert_allclose((network.hidden(X) @ network.coef + network.intercept)[:, 0], expected)
    assert_allclose(model.predict_interval(X).mean(axis=1), expected, atol=1)


def test_explanations_and_importances_give_the_words_their_share():
    model, (X, _) = on_notes(), notes(1000, 1)
    found, has_word = model.explain(X), X.note.str.contains(vocabulary(40)[0])
    assert_allclose((found.base_values + found.values.sum(axis=1))[:, 0], model.predict(X))
    shares = found.values[:, 1, 0]
    assert shares[has_word].mean() - shares[~has_word].mean() == pytest.approx(3, abs=0.3)
    assert abs(shares.mean()) < 0.15
    variances = found.values[:, :, 0].var(axis=0)
    assert_allclose(model.feature_importances_, variances / variances.sum(), atol=0.05)
    title = growelm.plot_explanation(model, X[has_word][:1]).get_title()
    assert title.endswith(f"{model.predict(X[has_word][:1])[0]:.5g}")


def test_threads_dask_and_the_order_of_rows_change_no_model():
    X, y = notes(1000)
    expected = small(n_threads=1).fit(X, y).predict(X)
    assert_array_equal(small(n_threads=2).fit(X, y).predict(X), expected)
    assert_allclose(small().fit(X[::-1], y[::-1]).predict(X), expected, atol=1e-6)
    frame = dd.from_pandas(X.assign(y=y), 3)
    assert_allclose(small().fit(frame[["x", "note"]], frame.y).predict(X), expected, atol=1e-6)


@pytest.mark.parametrize("blank", [0.3, 0.7])
def test_given_validation_rows_are_read_by_their_words_too(blank):
    X_val, y_val = notes(600, 1, blank=blank)
    model = small().fit(*notes(2000, blank=blank), X_val=X_val, y_val=y_val)
    assert model.score(X_val, y_val) > 0.75
    rmse = np.sqrt(np.mean((model.predict(X_val) - y_val) ** 2))
    assert model.validation_error_ == pytest.approx(rmse, rel=0.1)


def test_counts_keep_their_total_and_classes_their_words():
    X, y = notes(2000)
    counts = np.random.default_rng(0).poisson(np.exp(y / 2))
    model = small(loss="poisson").fit(X, counts)
    assert model.predict(X).sum() == pytest.approx(counts.sum(), rel=1e-3)
    X_new, y_new = notes(1000, 1)
    classes = AutoELMClassifier(2, random_state=0).fit(X, np.digitize(y, [0, 1.7]))
    assert ((classes.predict(X_new) == 2) == (y_new > 1.7)).mean() > 0.97


def test_exports_refuse_text_by_name_and_a_budget_does_without():
    codes = on_notes().network_.codes(notes(5)[0])
    for ask in export.to_c, export.to_onnx, lambda model: model.network_.predict_codes(codes):
        with pytest.raises(ValueError, match=r"Column 'note' is read by its words.*column_kinds"):
            ask(on_notes())
    model = small(max_bytes=2000).fit(*notes(500, blank=0))
    assert "max_bytes" in model.columns_["note"].unused
    assert '"note"' in export.to_c(model, dtype="int16")


@pytest.mark.extended
def test_long_texts_that_recur_are_not_stored(tmp_path):
    rng = np.random.default_rng(0)
    text = [" ".join(row) for row in rng.choice(vocabulary(300), (2000, 860))]
    X, y = pd.DataFrame({"text": 2 * text}), np.tile(rng.normal(size=2000), 2)
    model = small().fit(X, y + rng.normal(0, 0.1, 4000))
    growelm.save(model, tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < X.text.str.len().sum() / 5
    assert growelm.load(tmp_path / "model").score(X, y) > 0.9


def test_a_cell_past_the_limit_is_refused():
    X, y = notes(100)
    X.loc[7, "note"] = "a" * 1_000_001
    row = X.to_dict("records")[7]
    for ask in lambda: small().fit(X, y), lambda: on_notes().network_.predict(row):
        with pytest.raises(ValueError, match=r"'note' has a cell of 1,000,001 .* is 1,000,000"):
            ask()


def test_the_kind_may_be_asked_for():
    X, y = notes(1500, blank=0.8)
    model = small(column_kinds={"note": "text"}).fit(X, y)
    assert model.columns_["note"][1:] == ("text", 0, 0, None)
    assert model.score(*notes(500, 1, blank=0.8)) > 0.6


@pytest.mark.parametrize("form", ["{} CC", "{}kg", "${}", "{} €", "{}%", "{} km/h", "{}K"])
@pytest.mark.sampled(3)
def test_a_number_with_a_unit_is_a_number(form, tmp_path):
    x = np.random.default_rng(0).uniform(500, 3000, 300).round(1)
    X, bare, y = pd.DataFrame({"x": map(form.format, x)}), pd.DataFrame({"x": x}), np.sqrt(x)
    growelm.save(small().fit(X, y), tmp_path / "model")
    model, expected = growelm.load(tmp_path / "model"), small().fit(bare, y).predict(bare)
    for rows in X, bare:
        assert_array_equal(model.predict(rows), expected)
    assert model.network_.predict({"x": form.format(x[0])}) == pytest.approx(expected[0])
    with told("x", "'2 miles'"):
        model.predict(pd.DataFrame({"x": ["2 miles"]}))


def test_codes_that_look_like_numbers_with_a_unit_are_still_learned(tmp_path):
    rng = np.random.default_rng(0)
    ids, levels = rng.integers(1, 300, 2500), rng.normal(size=300)
    X = pd.DataFrame({"address": [f"{i} Main St" for i in ids], "x": rng.normal(size=2500)})
    model = small().fit(X[:2000], levels[ids[:2000]])
    assert model.score(X[2000:], levels[ids[2000:]]) > 0.95
    found = run_in_c(model, model.network_.codes(X), tmp_path)
    assert_allclose(found[:, 0], model.predict(X), atol=1e-9)


def test_common_values_among_free_text_stay_categories():
    rng = np.random.default_rng(0)
    ids, x = rng.integers(23, size=3000), rng.normal(size=3000)
    X = pd.DataFrame(
        {"id": np.where(ids < 8, vocabulary(23)[ids], vocabulary(3000, length=9)), "x": x}
    )
    y = np.where(ids < 8, ids - 3.5, 0) * x
    model = AutoELMRegressor(2, random_state=0).fit(X[:2400], y[:2400])
    assert model.columns_["id"][1:4] == ("text", 0, 8)
    assert model.score(X[2400:], y[2400:]) > 0.95


def test_weights_on_a_lone_text_column_are_no_repeats_to_learn_by_heart():
    X, y = notes(2000, blank=0)[0][["note"]], np.random.default_rng(1).random(2000) < 0.5
    model = AutoELMClassifier(2, random_state=0).fit(X, y, sample_weight=np.full(2000, 3))
    assert model.validation_loss_ > 0.68
    assert model.network_.categories == ((),)


@pytest.mark.extended
def test_a_time_limit_that_ends_at_any_step_gives_a_model():
    X, y = notes(3000)
    for limit in np.geomspace(0.01, 0.5, 40):
        model = AutoELMRegressor(time_limit=limit, random_state=0).fit(X, y)
        assert np.isfinite(model.predict(X[:5])).all()
        if model.stop_reason_ == "time_limit" and (reason := model.columns_["note"].unused):
            assert "time_limit" in reason
