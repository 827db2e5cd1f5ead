"""Files as people save them give the clean model, or a message that names the cause."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from telling import small, through_csv, told

from growelm import DataWarning

pytestmark = pytest.mark.filterwarnings("error")
RNG = np.random.default_rng(0)
PRICE, SIZE = RNG.uniform(200, 9000, 300).round(2), RNG.normal(size=300).round(3)
DAYS = pd.Timestamp("2024-01-01") + pd.to_timedelta(RNG.integers(0, 300, 300), "D")
Y = PRICE / 1000 + SIZE
CLEAN = pd.DataFrame({"price": PRICE, "size": SIZE})


def saved(cells, **options):
    lines = (f'"{cell}",{size}\r\n' for cell, size in zip(cells, SIZE, strict=True))
    return through_csv("price,size\r\n" + "".join(lines), **options)


@pytest.mark.parametrize("word", ["?", "-", "n.a.", "unknown", "#VALUE!", "<0.5"])
@pytest.mark.parametrize("every", [100, 3])
@pytest.mark.parametrize("digits", [0, 2])
def test_stray_words_among_numbers_are_missing(word, every, digits):
    gap, price = np.arange(300) % every == 0, PRICE.round(digits)
    X, clean = saved(np.where(gap, word, [f"{p:g}" for p in price])), CLEAN.assign(price=price)
    clean.loc[gap, "price"] = np.nan
    remedy = "pd.to_numeric" if word == "<0.5" else "na_values"
    with told("price", repr(word), f"({gap.sum()} in all)", remedy):
        model = small().fit(X, Y)
    expected = small().fit(clean, Y).predict(clean)
    with told("price", repr(word)):
        assert_array_equal(model.predict(X), expected)
    assert_array_equal(model.predict(clean), expected)
    assert model.columns_["price"] == ("price", "number", pytest.approx(gap.mean()), None, None)


def test_a_word_among_few_numbers_is_a_gap_but_a_level_is_not():
    rating = RNG.integers(1, 6, 300).astype(str).astype(object)
    with told("price", "'?'"):
        model = small().fit(saved(np.r_[["?"] * 3, rating[3:]]), Y)
    assert model.columns_[0].kind == "number"
    assert small().fit(saved(np.r_[["6+"] * 3, rating[3:]]), Y).columns_[0].kind == "category"


def test_a_leading_zero_does_not_hide_that_prices_are_numbers():
    with told("price", "'?'"):
        assert small().fit(saved(["?", "05.5", *PRICE[2:]]), Y).columns_[0].kind == "number"
    with told("price", "'price': 'number'"):
        small().fit(saved(["05", *(PRICE[1:] // 50).astype(int)], dtype={"price": str}), Y)


def test_spaces_and_blanks_around_numbers_are_harmless():
    X = saved([" " if i % 50 == 0 else f" {p} " for i, p in enumerate(PRICE)])
    clean = CLEAN.mask((np.arange(300) % 50 == 0)[:, None] & [True, False])
    with told("price", "read as numbers"):
        model = small().fit(X, Y)
    assert_array_equal(model.predict(X), small().fit(clean, Y).predict(clean))


@pytest.mark.parametrize(
    "spell",
    [
        lambda p: f"{p:.2f}".replace(".", ","),
        lambda p: f"${p:,.2f}",
        lambda p: f"{p:,.2f}",
        lambda p: f"{p:,.2f} €".translate(str.maketrans(",.", ".,")),
        lambda p: f"{p:,.2f}".replace(",", "\u202f"),
        lambda p: f"CHF {p:,.2f}".replace(",", "'"),
        lambda p: f"({p:.2f})",
        lambda p: f"{p:.2E}".replace(".", ","),
        lambda p: f"{p / 1000:.1f}K" if p > 1500 else f"{p:.0f}",
        lambda p: f"{p / 100:.1f}{'kWh' if p > 3000 else 'MJ'}",
        lambda p: f"{'<' * int(p < 2000)}{p / 100:.1f}",
        lambda p: f"{p:,.0f} kg",
    ],
)
def test_formatted_numbers_are_told_with_the_call_that_converts_them(spell):
    with told("price", "looks like numbers", "decimal=','", "pd.to_numeric(X['price']"):
        small().fit(saved(map(spell, PRICE)), Y)


def test_the_calls_that_are_advised_give_the_clean_table():
    X = saved(f"${p:,.2f}" for p in PRICE)
    with pytest.warns(DataWarning) as caught:
        small().fit(X, Y)
    message = str(caught[0].message)
    call = message[message.index("pd.to_numeric") : message.index("'coerce')") + 9]
    assert_array_equal(eval(call), PRICE)


def test_a_few_formatted_numbers_among_plain_ones_are_told_with_the_call():
    with told("price", "count as missing", "decimal=','"):
        small().fit(saved(f"{p / 8.6:,.2f}" for p in PRICE), Y)


@pytest.mark.parametrize(
    "layout",
    [
        *("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M", "%Y/%d/%m", "%d-%b-%y", "%B %d", "%Y-%m"),
        *("%a, %d %b %Y %H:%M:%S EST", "%Y%m%d", "%b %Y", "%d/%m/%Y %I:%M %p", "%y/%m/%d"),
        *("%m:%d", "%Y%m%d%H", "%Y%m%d%H%M"),
    ],
)
def test_other_spellings_of_dates_are_told(layout):
    with told("price", "looks like", "pd.to_datetime(X['price'], format="):
        small().fit(saved(DAYS.strftime(layout)), Y)


@pytest.mark.parametrize(
    "cells",
    [
        ["25-39", "10-24", "55+", "1-9km/h"],
        ["36 months", "60 months"],
        [f"A{i}" for i in range(30)],
        [f"{i}B" for i in range(30)],
        [f"1.{i}.0" for i in range(30)],
        [f"10.0.0.{i}" for i in range(30)],
        ["Jan", "Feb", "May"],
        ["Monday", "Tuesday", "Sat"],
        [f"{1001 + i}-{i % 9 + 1}-{i + 1}" for i in range(20)],
        ["a", "A", " a", ""],
        ["1_0", "2_0", "nan", "Inf"],
    ],
    ids=lambda cells: cells[0],
)
def test_ordinary_categories_are_silent(cells):
    model = small().fit(CLEAN.assign(price=np.resize(cells, 300)), Y)
    assert model.network_.categories[0] == tuple(sorted(cells))


def test_columns_says_why_each_is_unused():
    X = CLEAN.assign(order=[f"order {i // 1.02:.0f}" for i in range(300)], same=1, empty=None)
    model = small().fit(X, Y)
    assert repr(model.columns_).splitlines() == [
        "name   kind    missing  categories  words  unused",
        "price  number  0.0%",
        "size   number  0.0%",
        "order  text    0.0%     0                  it does not help to predict y",
        "same   number  0.0%                        it has only one value",
        "empty  number  100.0%                      every cell is missing",
    ]
    assert pd.DataFrame(model.columns_).name.tolist() == list(X)
    assert_array_equal(model.predict(X.assign(order="new", same="?")), model.predict(X))


def test_whole_numbers_as_text_are_told_if_too_rare_to_be_categories():
    X = saved((PRICE // 50).astype(int), dtype={"price": str})
    with told("price", "'price': 'number'"):
        small().fit(X, Y)
    model = small(column_kinds={"price": "number"}).fit(X, Y)
    clean = X.astype(float)
    assert_array_equal(model.predict(X), small().fit(clean, Y).predict(clean))


@pytest.mark.parametrize("key", ["junk", 2, -1, np.int64(2)])
def test_an_ignored_column_may_hold_anything_and_changes_nothing(key):
    X = CLEAN.assign(junk=[[np.inf], {}, 1j] * 100)
    model = small(column_kinds={key: "ignore"}).fit(X, Y)
    assert_array_equal(model.predict(X), small().fit(CLEAN, Y).predict(CLEAN))
    assert model.columns_["junk"].kind == "ignore"
    with pytest.raises(TypeError, match="column 'junk'"):
        small().fit(X, Y)


@pytest.mark.parametrize(
    ("kinds", "cause"),
    [
        ({"cost": "number"}, "names 'cost'"),
        ({3: "number"}, "names 3"),
        ({"price": "words"}, "one of"),
        (["price"], "must be a dict"),
        ({"price": "number", 0: "category"}, "two kinds"),
        ({"town": "number"}, "'town' is to be read as a number"),
        ({"town": "time"}, "'town' is to be read as a time"),
    ],
)
def test_bad_kinds_are_refused(kinds, cause):
    with pytest.raises(ValueError, match=cause):
        small(column_kinds=kinds).fit(CLEAN.assign(town="Ely"), Y)


def test_a_warning_made_an_error_leaves_the_model():
    model = small().fit(CLEAN, Y)
    network = model.network_
    with pytest.raises(DataWarning):
        model.fit(saved(["?", *PRICE[1:]]), Y)
    assert model.network_ is network


def test_each_column_is_told_once_in_a_call():
    X = saved(["?", *PRICE[1:]]).assign(size=["?", *SIZE[1:]])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        small().fit(X, Y, X_val=X, y_val=Y).predict(X.assign(price=["?", *1e6 * PRICE[1:]]))
    assert [str(each.message).split()[1] for each in caught] == ["'price'", "'size'"] * 2


def test_another_type_at_predict_gives_the_same_or_is_told():
    X = CLEAN.assign(wait=pd.to_timedelta(np.arange(300), "min"), flag=SIZE > 0)
    model = small().fit(X, Y)
    for same in X.astype({"price": str, "flag": str}), X.astype("category"), pl.from_pandas(X):
        assert_array_equal(model.predict(same), model.predict(X))
    with told("wait", "held durations"):
        model.predict(X.assign(wait=np.arange(300)))
    with told("price", "held numbers"):
        model.predict(X.assign(price=pd.to_timedelta(PRICE, "s")))
    with told("price", "is missing"):
        model.predict(X.assign(price=np.nan))
    with pytest.raises(ValueError, match=r"'price' held numbers.*'1,5'.*decimal"):
        model.predict(X.assign(price="1,5"))
