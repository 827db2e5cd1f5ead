"""Recognises text that is meant as numbers or times but cannot be read so, and says what to do."""

import re

_SPACE, _MONEY = " \u00a0\u202f", "$¢£¤¥\u20a0-\u20c0"
_DIGITS = rf"(\d{{1,3}}([.,'’{_SPACE}]\d{{2,3}})*[.,'’{_SPACE}]\d{{3}}([.,]\d+)?|\d+([.,]\d+)?)"
_FORMATTED_NUMBER = re.compile(
    rf"[<>≤≥~]?=? ?-?\d*[.,]\d+([eE][-+]?\d+| ?[^\W\d]{{1,5}})?|[<>≤≥~]=? ?\d+|"
    rf"[-+−(]?([A-Z]{{0,2}}[{_MONEY}][{_SPACE}]?|[A-Z]{{3}}[{_SPACE}])?[-+−(]?{_DIGITS}"
    rf"([{_SPACE}]?([%‰{_MONEY}]|°[CF]?|[a-z][a-z/²³]{{1,4}})|[{_SPACE}][^\W\d]\S{{0,9}})?[)-]?"
)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR = r"(19|20)\d\d"
_FORMATTED_TIME = re.compile(
    "|".join(
        [
            rf"(\w+,? )?\d\d?([-/.] ?)\d\d?\2{_YEAR}\b.*",
            r"(\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d)([ ,].*)?",
            rf"{_YEAR}[-/.年] ?\d\d?[-/.月] ?\d\d?(\D.*)?",
            rf"(\w+,? )?(\d\d?(st|nd|rd|th|\.)?[- /]?)?{_MONTH}[- /]?\d\d?.*",
            rf"\d\d?[- ]{_MONTH}|{_YEAR}[- ]{_MONTH}.*|\d\d?\.? [^\W\d]{{3,}}\.? {_YEAR}.*",
            rf"{_YEAR}[-/](0[1-9]|1[0-2])|(0?[1-9]|1[0-2])/{_YEAR}|{_YEAR}-?(q[1-4]|w\d\d.*)",
            rf"{_YEAR}(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(t?\d{{2,6}}z?)?",
            r"(\d+ days?,? )?\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?",
        ]
    ),
    re.IGNORECASE,
)
_LONGEST = 64  # characters of a number or a time


def is_formatted_number(text: str) -> bool:
    return len(text) <= _LONGEST and bool(_FORMATTED_NUMBER.fullmatch(text.strip()))


def is_formatted_time(text: str) -> bool:
    return len(text) <= _LONGEST and bool(_FORMATTED_TIME.fullmatch(text.strip()))


def to_numbers(label: object) -> str:
    return (
        "Say how they are written, as with read_csv(..., decimal=',', thousands='.') or, if the "
        f"decimal mark is a point, pd.to_numeric(X[{label!r}].str.replace('[^-0-9.]', '', "
        "regex=True), errors='coerce')."
    )


def to_times(label: object) -> str:
    return (
        "A date is read by itself only if its four-digit year comes first or its month is named: "
        f"convert others with pd.to_datetime(X[{label!r}], format=...), or pd.to_timedelta."
    )


def to_kind(label: object, kind: str) -> str:
    return f"pass column_kinds={{{label!r}: {kind!r}}}"
