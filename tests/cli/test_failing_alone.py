"""Bad files, timeouts, kills and Ctrl-C, here and on a cluster."""

import json
import multiprocessing
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import osteo.batch
import osteo.io
from support import broken_files
from support.gltf_kit import skinned_tube
from support.systems import WINDOWS, is_wine, native, python_program

OSTEO = [sys.executable, "-m", "osteo"]
# Windows sends Ctrl-C only to a whole console. So there, a thread of the command raises the signal
# that a file names, as the console's own thread would.
RAISER = """if True:
    import pathlib, signal, threading, time, osteo.cli
    def watch():
        while not (named := list(pathlib.Path().glob("SIG*"))):
            time.sleep(0.02)
        signal.raise_signal(signal.Signals[named[0].name])
    threading.Thread(target=watch, daemon=True).start()
    osteo.cli.main()"""
SIGNALLED = [sys.executable, "-c", RAISER] if WINDOWS else OSTEO


@pytest.fixture(autouse=True)
def assets(run):
    Path("in").mkdir()
    for index in range(6):
        skinned_tube().save(Path(f"in/{index}.glb"))


@pytest.fixture
def stuck(tmp_path, monkeypatch):
    """Adds an input whose Blender never ends.

    Returns a function that waits until that Blender has started, and returns its process.
    """
    script, note = tmp_path / "sleeper.py", tmp_path / "started"
    script.write_text(f"""if True:
        import os, pathlib, tempfile, time
        held = tempfile.mkstemp()
        note = pathlib.Path({str(note)!a})
        note.with_suffix(".new").write_text(str(os.getpid()))
        note.with_suffix(".new").replace(note)
        time.sleep(500)""")
    monkeypatch.setenv("OSTEO_BLENDER", str(python_program(tmp_path / "blender", script)))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    Path("scratch").mkdir()
    Path("in/stuck.usdc").write_bytes(b"x")

    def wait():
        wait_until(note.exists)
        process = psutil.Process(int(note.read_text()))
        note.unlink()
        return process

    return wait


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def send(process, name):
    if name == "SIGKILL":
        process.kill()
    elif WINDOWS:
        Path(name).touch()
    else:
        process.send_signal(signal.Signals[name])


def worker_of(blender):
    """Returns the worker that started a Blender. On Windows, launchers stand between the two."""
    process = blender
    for _ in range(2 + (sys.prefix != sys.base_prefix) if WINDOWS else 1):
        process = psutil.Process(process.ppid())  # Its `parent` goes by times, which Wine blurs.
    return process


def failures():
    files = json.loads(Path("r.json").read_text())["files"]
    assert sum(file["status"] == "done" for file in files) == 6
    return {Path(file["input"]).name: file["reason"] for file in files if file["reason"]}


def test_bad_files_are_refused_in_a_line_each_under_a_cap():
    def cap():
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (2**29, 2**29))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    reasons = broken_files.write(Path("in/broken"))
    command = [*OSTEO, "bind", "in", "-o", "out", "-q", "-j", "2", "--report", "r.json"]
    command += ["--max-memory", "536", "--timeout", "20"] * WINDOWS
    result = subprocess.run(
        command, preexec_fn=None if WINDOWS else cap, capture_output=True, text=True, check=False
    )
    assert (result.returncode, result.stderr.count("\n")) == (1, len(reasons))
    found = failures()
    for name, words in reasons.items():
        assert words in found[name]
        assert native(f"in/broken/{name}") + f": failed: {found[name]}" in result.stderr


def test_a_file_that_runs_too_long_fails_alone(run, stuck):
    limit = 15 if is_wine() else 5  # Wine on a busy machine takes seconds to start a worker.
    assert run("bind", "in", "-o", "out", "--timeout", limit, "--report", "r.json").exit_code == 1
    assert failures() == {"stuck.usdc": f"it ran past the timeout of {limit} s"}
    with suppress(psutil.NoSuchProcess):
        blender = stuck()
        wait_until(lambda: is_gone(blender))


@pytest.mark.skipif(sys.platform == "darwin" or is_wine(), reason="macOS and Wine enforce no cap")
def test_a_file_that_takes_too_much_memory_fails_alone(run):
    with Path("in/big.glb").open("wb") as stream:
        stream.truncate(10**9)
    run("bind", "in", "-o", "out", "--max-memory", "500", "--report", "r.json")
    assert failures() == {"big.glb": "there is not enough memory within 500 MB"}


def test_a_killed_worker_fails_one_file(stuck):
    Path("in/stuck.usdc").write_bytes(bytes(10**6))  # The largest input runs first.
    batch = subprocess.Popen([*OSTEO, "bind", "in", "-o", "out", "-j", "1", "--report", "r.json"])
    blender = stuck()
    worker_of(blender).kill()
    assert batch.wait(60) == 1
    assert ("its worker stopped: code" if WINDOWS else "its worker was killed") in failures()[
        "stuck.usdc"
    ]
    wait_until(lambda: is_gone(blender))


@pytest.mark.parametrize("stop", ["SIGINT", "SIGBREAK" if WINDOWS else "SIGTERM", "SIGKILL"])
def test_a_stopped_run_leaves_whole_files_and_nothing_else_and_can_go_on(stuck, stop):
    # A background job ignores Ctrl-C, and its child processes would inherit that.
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    batch = subprocess.Popen(
        [*SIGNALLED, "bind", "in", "-o", "out", "-j", "1", "--report", "r.json"]
    )
    signal.signal(signal.SIGINT, usual)
    stuck()
    wait_until(lambda: Path("out/.osteo-journal.jsonl").read_text().count("\n") == 6)
    processes = psutil.Process(batch.pid).children(recursive=True)
    send(batch, stop)
    assert batch.wait(60) != 0
    wait_until(lambda: all(map(is_gone, processes)))
    if stop != "SIGKILL":
        assert failures() == {"stuck.usdc": "the run was stopped"}
    assert len([osteo.io.load(path) for path in Path("out").glob("[!.]*")]) == 6
    assert (len(list(Path("out").iterdir())), list(Path("scratch").iterdir())) == (7, [])
    assert str(osteo.batch.bind("in/*.glb", "out")).startswith("6 up to date")


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a hidden file is left")
def test_a_kill_in_the_middle_of_writing_leaves_nothing():
    script = """if True:
        import os, pathlib, osteo._base.files
        def parts():
            yield bytes(10**6)
            os.kill(os.getpid(), 9)
        osteo._base.files.write_atomically(pathlib.Path("out/a.glb"), parts())"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == -9
    assert not list(Path("out").iterdir())


@pytest.mark.parametrize("kind", ["threads", "processes"])
def test_any_executor_will_do(kind):
    spawn = multiprocessing.get_context("spawn")
    Path("in/bad.glb").touch()
    with ThreadPoolExecutor(2) if kind == "threads" else ProcessPoolExecutor(2, spawn) as executor:
        outcomes = osteo.batch.bind("in", "out", executor=executor)
    assert [(o.input.name, o.reason) for o in outcomes.failures] == [
        ("bad.glb", "the file is empty")
    ]
    assert len(list(Path("out").glob("*.glb"))) == 6
    assert "executor failed" in osteo.batch.check("in", executor=executor).failures[5].reason


@pytest.fixture
def dask():
    started = []

    def start(*words):
        started.append(
            subprocess.Popen([sys.executable, "-m", "dask", *words], stderr=subprocess.DEVNULL)
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.mark.skipif(is_wine(), reason="Dask never ends calibrating its clock against Wine's")
def test_a_cluster_outlives_a_worker_that_is_killed_in_the_middle_of_a_file(stuck, dask):
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    dask("scheduler", *local, "--port", "0", "--scheduler-file", "s.json")
    wait_until(lambda: Path("s.json").exists() and Path("s.json").read_text().endswith("}"))
    address = json.loads(Path("s.json").read_text())["address"]
    workers = [dask("worker", address, *local, "--nthreads", "1", "--no-nanny") for _ in range(2)]
    batch = subprocess.Popen(
        [*OSTEO, "bind", "in", "-o", "out", "--scheduler", address, "--report", "r.json"]
    )

    first = stuck()
    [victim] = (one for one in workers if one.pid in [above.pid for above in first.parents()])
    Path("sleeper.py").write_text(
        "import sys; print('the other worker ran it', file=sys.stderr); sys.exit(3)"
    )
    victim.kill()
    assert batch.wait(120) == 1
    assert failures() == {"stuck.usdc": "Blender stopped with code 3: the other worker ran it"}
    wait_until(lambda: is_gone(first))
