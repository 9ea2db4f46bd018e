"""python -m bench [NAME...] prints a table of the benchmarks named, or of all."""

import sys

import bpy

import osteo
from bench import batch, biharmonic, brush, ik, shapes, skinning, weights

BENCHMARKS = {
    "weights": weights.rows,
    "brush": brush.rows,
    "skinning": skinning.rows,
    "ik": ik.rows,
    "biharmonic": biharmonic.rows,
    "shapes": shapes.rows,
    "batch": batch.rows,
}


def main() -> None:
    names = sys.argv[1:] or list(BENCHMARKS)
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"no benchmark named {unknown.pop()}; there are {', '.join(BENCHMARKS)}")
    rows = [row for name in names for row in BENCHMARKS[name]()]
    print(f"\nBlender {bpy.app.version_string}, {osteo.thread_count()} processors\n")
    print("| Job | Osteo | Peer | Ratio |\n|---|---|---|---|")
    print(*rows, sep="\n")


if __name__ == "__main__":
    main()
