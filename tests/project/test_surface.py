import re
import subprocess
import sys

import pytest

from support import surface


def test_every_promise_is_kept_and_every_public_name_is_a_promise():
    """After adding to the API, run `python tests/support/surface.py`. No line may be removed."""
    assert {*surface.python(), *surface.commands()} == surface.recorded("osteo", "$")


def test_the_kinds_of_finding_are_as_recorded():
    """Programs branch on `Finding.kind`, so no kind may be removed or respelt."""
    assert set(surface.findings()) == surface.recorded("finding")


def test_the_recorded_kinds_of_finding_are_the_documented_ones():
    pages = "\n".join(page.read_text("utf-8") for page in (surface.ROOT / "docs").glob("*.md"))
    recorded = {line.split()[1] for line in surface.recorded("finding")}
    assert recorded <= set(re.findall(r"`(\w+)`", pages))
    heading = r"^\| (?:Finding|Kind of finding|Kind \| Severity) \|.*\n"
    rows = "".join(re.findall(heading + r"((?:\|.*\n)+)", pages, re.MULTILINE)).splitlines()
    tabled = {kind for row in rows for kind in re.findall(r"`(\w+)`", row.split("|")[1])}
    assert {"torn_seams", "foot_slide", "rigid_shells"} <= tabled <= recorded


def test_a_kind_is_found_wherever_it_is_spelt_and_not_where_it_is_only_read():
    sources = [
        "def counting(word, mask): return Finding(kind=word)",
        "osteo.Finding(kind='direct', severity='note'); report.counting('wrapped', mask)",
        "ANY = {'as_key': 'a b', 1: ('as_value', 'note')}\nfor k in ANY: Finding(kind=k)",
        "def save(): yield 'from_blender', message",
        "OTHER = {'not_one': 1}; sort(kind='stable'); report.find('a_b'); finding.kind == 'c_d'",
    ]
    assert surface.kinds_in(sources) == {"direct", "wrapped", "as_key", "as_value", "from_blender"}


@pytest.mark.parametrize(
    "script",
    ["import osteo", "from osteo.cli import main; main(['--help'], standalone_mode=False)"],
)
def test_importing_and_asking_for_help_load_nothing_heavy(script):
    command = [sys.executable, "-c", f"{script}; import sys; print(*sys.modules)"]
    loaded = subprocess.check_output(command, text=True).splitlines()[-1].split()
    assert "osteo" in loaded
    assert not {"numpy", "osteo._core", "osteo._base.files", "PIL", "rich", "distributed"} & set(
        loaded
    )
