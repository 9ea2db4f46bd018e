import os
import signal
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import osteo
from support import shapes

MESH = osteo.Mesh(*shapes.tube(rings=300, sides=64))
SKELETON = shapes.chain(30)


def run_python(script, **environment):
    """Runs a script in a process of its own, so that a hang or a crash is one failed test."""
    start = f"import sys; sys.path.append({str(Path(shapes.__file__).parents[1])!r})\n"
    command = [sys.executable, "-c", start + textwrap.dedent(script)]
    result = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, timeout=120
    )
    assert result.returncode == 0, result.stderr
    return result


def everything():
    weights = osteo.auto_weights(MESH, SKELETON)
    pose = osteo.Pose(np.random.default_rng(0).normal(size=(300, len(SKELETON), 4)))
    matrices = SKELETON.skinning_matrices(pose)
    posed = osteo.skin(MESH.vertices, weights, matrices[:2], method="dual_quaternion")
    return weights.joints, weights.values, matrices, posed


def test_results_do_not_depend_on_the_thread_count(threads):
    threads(1)
    alone = everything()
    for count in (2, 7):
        threads(count)
        assert osteo.thread_count() == count
        for got, wanted in zip(everything(), alone, strict=True):
            assert_array_equal(got, wanted)


def test_python_threads_may_bind_at_once():
    wanted = osteo.auto_weights(MESH, SKELETON).values
    with ThreadPoolExecutor(4) as pool:
        for weights in pool.map(lambda _: osteo.auto_weights(MESH, SKELETON), range(8)):
            assert_array_equal(weights.values, wanted)


def test_progress_rises_from_0_to_1_on_the_calling_thread():
    calls = []
    osteo.auto_weights(MESH, SKELETON, progress=lambda f: calls.append((f, threading.get_ident())))
    fractions, callers = zip(*calls, strict=True)
    assert (fractions[0], fractions[-1]) == (0, 1)
    assert list(fractions) == sorted(fractions)
    assert len(set(fractions)) >= 8
    assert set(callers) == {threading.get_ident()}


@pytest.mark.parametrize("when", [0, 0.12, 0.3, 0.5, 0.8, 0.95, 1])
def test_an_exception_from_progress_cancels(when):
    late = []

    def stop(fraction):
        if fraction >= when:
            late.append(fraction)
            raise LookupError("enough")

    with pytest.raises(LookupError, match="enough"):
        osteo.auto_weights(MESH, SKELETON, progress=stop)
    assert len(late) == 1
    shapes.bind(shapes.tube())


def test_progress_may_call_osteo():
    inner = []
    osteo.auto_weights(MESH, SKELETON, progress=lambda _: inner.append(shapes.bind(shapes.tube())))
    assert_array_equal(inner[len(inner) // 2].values, inner[0].values)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs POSIX timers")
def test_a_signal_is_handled_during_the_call_with_no_progress_given():
    run_python("""
        import signal, osteo._weights.auto
        from support import shapes
        from osteo import _core
        mesh = osteo.Mesh(*shapes.tube(rings=1500, sides=128))
        work = osteo._weights.auto.auto_weights_work([mesh], shapes.chain(30), 4)
        arguments = [(*work.call.args, None)] * 50
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        results = []
        try:
            from itertools import starmap
            signal.setitimer(signal.ITIMER_REAL, 0.02)
            results.extend(starmap(_core.auto_weights, arguments))  # No bytecode runs in here.
        except KeyboardInterrupt:
            pass
        assert len(results) < 50
    """)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_binds():
    run_python("""
        import os, signal, numpy, osteo
        from support import shapes
        osteo.set_thread_count(3)
        mesh, skeleton = shapes.tube(rings=200, sides=200), shapes.chain(20)
        bind = lambda: shapes.bind(mesh, skeleton, refine=False).values  # This factors it whole.
        before = bind()
        if (child := os.fork()) == 0:
            signal.alarm(60)
            os._exit(not numpy.array_equal(bind(), before))
        assert os.waitpid(child, 0)[1] == 0
        assert numpy.array_equal(bind(), before)
    """)


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_the_hosts_thread_settings_survive_and_no_openmp_thread_starts():
    run_python("""
        import os, osteo, threadpoolctl
        from support import shapes
        osteo.set_thread_count(1)
        threadpoolctl.threadpool_limits(3)
        pools = lambda: {one["filepath"]: one for one in threadpoolctl.threadpool_info()}
        state = lambda: (pools(), len(os.listdir("/proc/self/task")))
        before = state()
        shapes.bind(shapes.tube(rings=200, sides=200), refine=False)
        assert state() == before, (state(), before)
    """)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_the_default_thread_count_follows_affinity_and_the_environment():
    script = """
        import os
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        import osteo
        print(osteo.thread_count())
    """
    assert run_python(script, OSTEO_THREADS="").stdout == "1\n"
    assert run_python(script, OSTEO_THREADS="5").stdout == "5\n"
    assert "OSTEO_THREADS='many'" in run_python(script, OSTEO_THREADS="many").stderr


def test_importing_osteo_loads_only_numpy():
    run_python("""
        import sys, numpy
        before = set(sys.modules)
        import osteo, osteo.io
        new = {name.partition(".")[0] for name in set(sys.modules) - before}
        assert new - sys.stdlib_module_names <= {"osteo", "numpy"}, new
    """)
