"""Text files give the same names whichever encoding they were saved in."""

import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import osteo.io
from osteo._base.text import decode
from support.small_files import BVH

WESTERN = ("Hüfte", "Épaule", "Modèle")
JAPANESE = ("センター", "上半身", "左ひじ")
RUSSIAN = ("Таз", "Левая_рука", "Голова")
UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
SAVED = [
    *((names, encoding) for names in (WESTERN, JAPANESE, RUSSIAN) for encoding in UNICODE),
    (WESTERN, "cp1252"),
    (JAPANESE, "shift_jis"),
    (RUSSIAN, "cp1251"),
]


@pytest.mark.parametrize(("names", "encoding"), SAVED)
def test_the_joints_of_a_bvh_keep_their_names(tmp_path, names, encoding):
    text = BVH
    for old, new in zip(("rig:Hips", "Upper Back", "Same Place"), names, strict=True):
        text = text.replace(old, new)
    (tmp_path / "a.bvh").write_bytes(text.encode(encoding))
    assert osteo.io.load_bvh(tmp_path / "a.bvh").skeleton.names == names


@pytest.mark.parametrize("vertex_count", [3, 3000])
@pytest.mark.parametrize(("names", "encoding"), SAVED)
def test_the_objects_of_an_obj_keep_their_names(tmp_path, names, encoding, vertex_count):
    vertices = "".join(f"v {i} {i % 2} 0.125\n" for i in range(vertex_count))
    text = "".join(f"o {name}\n{vertices}f -3 -2 -1\n" for name in names)
    (tmp_path / "a.obj").write_bytes(text.encode(encoding))
    assert osteo.io.load(tmp_path / "a.obj").mesh_names == names


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\x1a\ufeff")))
def test_valid_utf_8_is_never_misread(text):
    assert decode(text.encode()) == text


@pytest.mark.parametrize("name", ["é", "Körper", "Bäume", "Cube°", "Zoë’s"])
def test_a_lone_western_name_is_not_taken_for_another_script(name):
    text = f"o {name}\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"
    assert decode(text.encode("cp1252")) == text


@given(st.binary())
def test_any_bytes_give_text_that_keeps_a_leading_line_of_ascii(data):
    head = "# A comment that is long enough to tell the encoding by.\n" * 20
    assert decode(head.encode() + data).startswith(head)


@pytest.mark.parametrize("encoding", ["cp1252", *UNICODE])
def test_padding_and_an_end_of_file_mark_are_dropped(encoding):
    text = BVH.replace("Upper Back", "Tête")
    assert decode(f"{text}\x1a\0\0\0".encode(encoding)) == text


def test_bytes_that_fit_no_code_page_leave_the_ascii_readable():
    assert decode(b"# \x81 \x98 \nv 0 0 0\n").endswith("\nv 0 0 0\n")


def test_the_library_is_not_imported_until_text_is_decoded():
    code = "import sys, osteo.io, osteo.face; sys.exit('charset_normalizer' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
