"""A worker keeps nothing of one file when it starts on the next."""

import pickle
import subprocess
import sys

# Each job leaves a cycle behind, and answers with how many earlier ones are still alive.
WORKER = """
import weakref
from osteo.batch import _workers

class Scene:
    pass

alive = weakref.WeakSet()

def execute(job, progress):
    left = len(alive)
    scene = Scene()
    scene.owner = scene
    alive.add(scene)
    return left

_workers.execute = execute
_workers._end_worker = lambda: None
_workers.serve()
"""


def test_cycles_are_freed_between_files():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WORKER], **pipes) as worker:
        try:
            worker.stdin.write(pickle.dumps(None) * 3)
            worker.stdin.flush()
            assert [pickle.load(worker.stdout) for _ in range(3)] == [0, 0, 0]
        finally:
            worker.kill()
