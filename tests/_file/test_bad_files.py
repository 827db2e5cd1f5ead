"""Damaged and inconsistent files. The layout is written out here from docs/file-format.md."""

import copy
import hashlib
import json
import pickle
import re
import struct
import tracemalloc
import zlib

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from model_zoo import fitted

import growelm

KINDS = ["network-gaussian", "two-outputs", "class-stream", "auto-regressor", "auto-classifier"]


def preamble(version, json_bytes, array_bytes):
    start = b"\x89GROWELM" + struct.pack("<IQQ", version, json_bytes, array_bytes)
    return start + struct.pack("<I", zlib.crc32(start))


def sealed(document, data, version=3):
    text = document if isinstance(document, bytes) else json.dumps(document).encode()
    body = preamble(version, len(text), len(data)) + text + data
    return body + hashlib.sha256(body).digest()


def opened(content):
    end = 32 + struct.unpack_from("<Q", content, 12)[0]
    return json.loads(content[32:end]), bytearray(content[end:-32])


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("bad") / "model"


@pytest.fixture(scope="module")
def contents(path):
    def content(model):
        growelm.save(model, path, keep_rows=True)
        return path.read_bytes()

    typed = copy.deepcopy(fitted("two-classes")[0]).set_params(
        random_state=np.random.RandomState(0),
        class_weight={np.int8(1): np.float32(2)},
        dtype=np.float64,
    )
    return {name: content(fitted(name)[0]) for name in KINDS} | {"two-classes": content(typed)}


@pytest.fixture(scope="module")
def load(path):
    def from_bytes(content):
        path.unlink(missing_ok=True)  # some file systems flush a file that is overwritten
        path.write_bytes(content)
        return growelm.load(path)

    return from_bytes


def test_the_layout_is_as_documented(contents):
    for content in contents.values():
        assert sealed(*opened(content)) == content
    document, data = opened(contents["two-outputs"])
    coef = document["network"]["coef"]
    stored = np.frombuffer(data, "<f8", 24, coef["offset"]).reshape(coef["shape"])
    np.testing.assert_array_equal(stored, fitted("two-outputs")[0].network_.coef)


def test_every_truncation_and_every_flipped_byte(contents, load):
    content = contents["network-gaussian"]
    for place in range(len(content)):
        with pytest.raises(ValueError, match="is cut short"):
            load(content[:place])
        flipped = bytearray(content)
        flipped[place] ^= 1 << place % 8
        with pytest.raises(ValueError, match="damaged"):
            load(flipped)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(KINDS), st.floats(0, 1), st.integers(0, 50), st.binary(max_size=50))
def test_any_damage(contents, load, name, share, n_removed, inserted):
    content = contents[name]
    place = round(share * len(content))
    damaged = content[:place] + inserted + content[place + n_removed :]
    assume(damaged != content)
    with pytest.raises(ValueError, match=r"damaged|cut short"):
        load(damaged)


def test_a_newer_format_is_refused(contents, load):
    with pytest.raises(ValueError, match=r"version 4, is newer.*Upgrade"):
        load(sealed(*opened(contents["two-outputs"]), version=4))


def test_a_pickle_is_not_run(load, tmp_path):
    class MakesAFile:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    with pytest.raises(ValueError, match="not a growelm model file"):
        load(pickle.dumps(MakesAFile()))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("text", [b"", b"{", b"\xff", b"[" * 100_000, b"[]", b"null"], ids=len)
def test_text_that_is_no_json_object(text, load):
    with pytest.raises(ValueError, match="JSON"):
        load(sealed(text, b""))


def edited(content, place, value):
    document, data = opened(content)
    *parents, last = place.split(".")
    section = document
    for parent in parents:
        section = section[parent]
    if isinstance(section.get(last), dict) and "offset" in section[last]:  # an array's first entry
        code = "<d" if section[last]["type"] == "float64" else "<Q"
        struct.pack_into(code, data, section[last]["offset"], value)
    else:
        section[last] = value
    return sealed(document, data)


def test_huge_claims_are_refused_before_anything_is_allocated(contents, load):
    claims = [
        (preamble(1, 2**26 + 1, 0), "limit"),
        (preamble(1, 2, 2**60), "limit"),
        (preamble(1, 2**26, 2**32) + b"{}", "cut short"),
        (edited(contents["two-outputs"], "network.biases.shape", [10**9]), "too large"),
        (edited(contents["two-outputs"], "network.columns.count", 10**9), "count must be from"),
        (edited(contents["class-stream"], "classes.dtype", "<U999999999"), "dtype"),
    ]
    tracemalloc.start()
    try:
        for content, message in claims:
            with pytest.raises(ValueError, match=message):
                load(content)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2**21


@pytest.mark.parametrize(
    ("name", "place", "value"),
    [
        ("two-outputs", "kind", "os.system"),
        ("two-outputs", "surprise", 1),
        ("two-outputs", "y_is_flat", True),
        ("two-outputs", "feature_names", ["a"]),
        ("two-outputs", "parameters.surprise", 1),
        ("two-outputs", "parameters.solver", "typo"),
        ("two-outputs", "parameters.max_nodes", "12"),
        ("two-outputs", "network.activation", "softplus"),
        ("two-outputs", "network.coef", np.nan),
        ("two-outputs", "network.features.width", 0.0),
        ("two-outputs", "network.features.column", 3),
        ("two-outputs", "network.features.kind", ["linear", "linear", "cubic"]),
        ("two-outputs", "network.columns.categories", [None, None, None]),
        ("two-outputs", "growth.seed", -1),
        ("two-outputs", "growth.draws_used", 2**63),
        ("two-outputs", "growth.row_hashes", 2**64 - 2),
        ("two-outputs", "growth.target_scale", 0),
        ("two-outputs", "growth.factor.upper_triangle", np.inf),
        ("two-outputs", "growth.factor.residual_squares", -1.0),
        ("two-outputs", "growth.factor.total_weight", np.inf),
        ("network-gaussian", "network.biases", -1.0),
        ("network-gaussian", "network.features.center", 4.0),
        ("network-gaussian", "network.columns.categories", [None, ["x", "x", "z"], None]),
        ("class-stream", "classes.labels", [0, 1]),
        ("class-stream", "classes.labels", [0, 2, 1]),
        ("class-stream", "classes.labels", [0, 1, 2**70]),
        ("class-stream", "classes.dtype", "|b1"),
        ("class-stream", "growth.provisional_rows.y", 3),
        ("auto-classifier", "classes.dtype", "<U1"),
        ("auto-classifier", "validation.sharpness", -1.0),
        ("auto-classifier", "parameters.class_weight", "typo"),
        ("auto-regressor", "validation.coverages", 1.5),
        ("two-classes", "parameters.random_state.position", 625),
    ],
)
def test_inconsistent_content_is_refused_by_name(name, place, value, contents, load):
    field = place.split(".")[-1]
    message = {"center": "lookup", "labels": "classes", "dtype": "labels"}.get(field, field)
    with pytest.raises(ValueError, match=message):
        load(edited(contents[name], place, value))


def slots(section):
    """Every (container, key) in a JSON document, but for the tails of long lists."""
    for key in list(section) if isinstance(section, dict) else range(min(len(section), 2)):
        yield section, key
        if isinstance(section[key], dict | list):
            yield from slots(section[key])


@pytest.mark.filterwarnings("ignore:X has feature names")
@pytest.mark.parametrize("name", [*KINDS, "two-classes"])
@pytest.mark.sampled(3)
def test_any_value_in_any_field_is_refused_or_gives_a_working_model(name, contents, load):
    document, data = opened(contents[name])
    X = fitted(name)[1][:5]
    refusals = 0
    for section, key in slots(document):
        original = section[key]
        for value in (None, True, -1, 0, 10**400, np.nan, "x", [], [[1]], {}):
            section[key] = value
            try:
                model = load(sealed(document, data))
            except ValueError:
                refusals += 1
                continue
            try:
                assert len(model.predict(X)) == 5
            except ValueError as error:  # with other names or categories, X no longer fits
                assert re.search("names|olumn|convert string|too large", str(error))
        section[key] = original
    assert refusals > 500


def test_a_parameter_younger_than_the_file_takes_its_default(contents, load):
    document, data = opened(contents["two-outputs"])
    del document["parameters"]["forgetting"]
    assert load(sealed(document, data)).forgetting == 1.0
