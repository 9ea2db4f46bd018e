"""Each public name is imported at its first use, and type checkers see the same names."""

import ast
import subprocess
import sys
from pathlib import Path

import osteo


def test_type_checkers_see_the_names_that_programs_get():
    tree = ast.parse(Path(osteo.__file__).read_text())
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    seen = {name.asname: node.module for node in imports for name in node.names if name.asname}
    assert sorted(seen) == dir(osteo)
    for name, module in seen.items():
        assert getattr(osteo, name) is getattr(sys.modules[module], name)


def test_a_name_loads_only_what_it_needs():
    script = "import osteo, sys; osteo.Mesh; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "osteo._model.mesh" in loaded
    assert not {"osteo._model.skeleton", "osteo._motion", "osteo.ik", "osteo.io"}.intersection(
        loaded
    )
