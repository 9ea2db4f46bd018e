"""`python -m osteo` is the `osteo` command."""

from osteo.cli import main

main(prog_name="osteo")
