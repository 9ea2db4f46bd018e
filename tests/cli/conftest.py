import pytest
from click.testing import CliRunner

from osteo.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Returns a function that runs the `osteo` command in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
