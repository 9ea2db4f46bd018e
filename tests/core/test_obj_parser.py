"""The core's parser of OBJ, beside Python's own numbers, words and lines."""

import random
import re
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal

import osteo
from osteo import _core
from osteo._base.text import split_statements
from support.fuzzing import ROUNDS, mutated
from support.small_files import OBJ

TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"
SPACES = [c for c in map(chr, range(sys.maxunicode + 1)) if c.isspace() and c not in "\r\n"]


def normal_of(word):
    return _core.read_obj(f"{TRIANGLE}vn {word} 0 0".encode())[0][2][0, 0]


@given(st.floats(-1e29, 1e29), st.sampled_from(["", ".17g", "+.30E", ".40f", "040.3f"]))
def test_a_number_of_any_length_is_read(number, form):
    word = format(number, form)
    assert_allclose(normal_of(word), float(word), rtol=1e-15, atol=1e-280)


@given(st.floats(-1e6, 1e6), st.integers(0, 8))
def test_a_short_number_is_rounded_correctly(number, decimals):
    assert normal_of(word := f"{number:.{decimals}f}") == float(word)


@given(st.lists(st.sampled_from([*"+-.eE019,x", "nan", "INF", "inity", "9" * 20]), min_size=1))
def test_a_word_is_a_number_only_if_it_is_one_for_python(parts):
    try:
        wanted = float(word := "".join(parts))
    except ValueError:
        with pytest.raises(osteo.InputError, match="line 5: a normal needs 3 finite numbers"):
            normal_of(word)
    else:
        if abs(wanted) != pytest.approx(1e30):
            assert_allclose(normal_of(word), wanted if abs(wanted) < 1e30 else 0, 1e-15, 1e-280)


@pytest.mark.parametrize("ending", ["\n", "\r", "\r\n"])
def test_any_space_parts_words_and_may_follow_a_backslash(ending):
    for space in SPACES:
        text = f" # a comment \\\n{TRIANGLE} V 4\\ \n5 \\\n 6 # 7\n".replace(" ", space)
        data = text.replace("\n", ending).encode()
        assert _core.read_obj(data)[0][0].tolist() == [[0, 0, 0], [1, 0, 0], [0, 1, 0], [4, 5, 6]]
        with pytest.raises(osteo.InputError, match="line 9: a face uses vertex -5"):
            _core.read_obj(data + b"f 1 \\\n2 -5\\")


def test_a_long_fault_is_quoted_in_whole_characters():
    with pytest.raises(osteo.InputError, match=f"not '1 \\? {'セ' * 18}'$"):
        _core.read_obj(f"{TRIANGLE}v 1\t\a {'セ' * 99}".encode())


def test_changed_bytes_are_refused_or_give_what_python_reads():
    whole, chance, refused = f"o A b\n{OBJ}g\nf 1 2//1 3/1".encode(), random.Random(0), 0
    for _ in range(10 * ROUNDS):
        data = mutated(mutated(whole, chance) if chance.random() < 0.3 else whole, chance)
        try:
            tables, corners, sizes, labels = _core.read_obj(data)
        except (osteo.InputError, UnicodeDecodeError):  # A message may quote broken UTF-8.
            refused += 1
            continue
        found = [
            (keyword, rest.partition("#")[0].split())
            for _, keyword, rest in split_statements(data.decode(errors="replace"))
        ]
        points = [list(map(float, words[:3])) for keyword, words in found if keyword == "v"]
        assert_allclose(tables[0], points, rtol=1e-15)
        assert sizes.tolist() == [len(w) for keyword, w in found if keyword == "f" and len(w) > 2]
        assert len(labels) == sum(bool(re.fullmatch("o|g|usemtl|mtllib", k)) for k, _ in found)
        for table, rows, least in zip(tables, corners, (1, 0, 0), strict=False):
            assert least <= rows.min() <= rows.max() <= len(table)
    assert 0 < refused < 10 * ROUNDS


@given(
    arrays(np.int32, array_shapes(min_dims=2, max_dims=2, max_side=9), elements=st.integers(0, 2))
)
def test_corners_are_numbered_as_numpy_numbers_distinct_columns(keys):
    _core.merge_corners(keys, vertices := np.empty(keys.shape[1], np.int32))
    assert_array_equal(vertices, np.unique(keys, axis=1, return_inverse=True)[1].ravel())
