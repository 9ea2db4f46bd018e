"""The batch commands that rig and weight. Each checks its arguments, and then starts a run."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from osteo._base import expect, formats
from osteo._base.files import refuse_to_overwrite
from osteo._base.skeleton_choices import BODIES, PRESETS
from osteo._errors import InputError
from osteo.batch import _inputs
from osteo.batch._inputs import PathArgument
from osteo.batch._launch import optional_path, run_with_outputs, vector
from osteo.batch._results import Run
from osteo.batch._runner import run
from osteo.batch._settings import RunOptions, Settings

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def bind(
    inputs: PathArgument | Iterable[PathArgument],
    output: PathArgument | None = None,
    *,
    in_place: bool = False,
    format: str | None = None,
    skeleton: PathArgument | None = None,
    transfer_from: PathArgument | None = None,
    include: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    include_controls: bool = False,
    max_influences: int | None = 4,
    refine: bool = True,
    bits: int | None = None,
    force: bool = False,
    **run_options: Unpack[RunOptions],
) -> Run:
    """Gives files automatic weights, as `osteo bind` does.

    A file that fails raises no error: its outcome in the returned `Run` gives the reason.

    Args:
        inputs: Files, folders and patterns such as "assets/**/*.glb".
        output: A folder, which mirrors the folders of the inputs; or, for one input, a file.
        in_place: Overwrite the inputs, instead of writing to `output`.
        format: The extension of the outputs in a folder, such as "glb". Default: each input's own,
            or "glb" if that cannot be written.
        skeleton: A file with the skeleton for inputs that have no skin.
        transfer_from: A character whose weights are transferred, as from a body to its clothes.
        include: Patterns for the joints that deform. Default: those that carry weight, or all.
        exclude: Patterns for the joints that must get no weight.
        include_controls: Also weight IK targets, poles, a root on the floor and end markers.
            Controls that `include` names always deform.
        max_influences: The most joints on one vertex; `None` for no limit.
        refine: Correct heat diffusion with the learned model. `False` gives heat diffusion alone.
        bits: The size of each weight in glTF: 8, 16 or 32. Default: as in the input, or 32.
        force: In an output folder, also remake the outputs that are up to date.
        run_options: The options that every function of `osteo.batch` takes:
            strict: Fail a file that has a warning, and do not write its output.
            allow_outside: Follow links to local files that are not in an input's folder or below.
            jobs: The number of worker processes. Default: one for each processor.
            executor: An executor to run the files on, instead of `jobs`. Its workers must find the
                files at the same paths.
            timeout: The seconds allowed for each file: 600 by default, or `None` for no limit.
            max_memory: The megabytes allowed for each process, except on macOS. Default: no limit.
            report: One file or several to write: .json for scripts, or .html for people. A run
                that is stopped writes them too, with the files that were left as failed.
            progress: Is called on this thread with a fraction. An exception from it stops the run.
            on_outcome: Is called on this thread with the `Outcome` of each file, as the file ends.
                An exception from it stops the run.

    Raises:
        InputError: An option is wrong, a folder or a pattern has no input, or two inputs would
            share an output. Nothing has been done then.
    """
    options: dict[str, Any] = {
        "skeleton": optional_path("skeleton", skeleton),
        "transfer_from": optional_path("transfer_from", transfer_from),
        "include": expect.names("include", include),
        "exclude": expect.names("exclude", exclude),
        "max_influences": expect.count_or_none("max_influences", max_influences),
        "include_controls": expect.flag("include_controls", include_controls),
        "refine": expect.flag("refine", refine),
        "bits": None if bits is None else expect.bits(bits),
    }
    if transfer_from and (skeleton or options["include"] or options["exclude"]):
        raise InputError("with transfer_from, leave out the skeleton and the patterns")
    settings = Settings(**run_options)
    given, others = (
        _inputs.as_paths("inputs", inputs),
        [Path(p) for p in (skeleton, transfer_from) if p],
    )
    if expect.flag("in_place", in_place) == (output is not None):
        raise InputError("give either an output or in_place")
    if output is not None:
        return run_with_outputs("bind", given, output, format, others, options, settings, force)
    if format:
        raise InputError("a file that is overwritten keeps its format")
    if others and _inputs.is_one_file(given):
        refuse_to_overwrite(given[0], others[0])
    return run(
        "bind", [(s, s) for s in _inputs.find(given, formats.READ, others)], options, settings
    )


def rig(
    inputs: PathArgument | Iterable[PathArgument],
    output: PathArgument,
    *,
    format: str | None = None,
    body: str = "auto",
    up: ArrayLike | None = None,
    forward: ArrayLike | None = None,
    markers: Mapping[str, ArrayLike] | None = None,
    preset: str = "vrm",
    twist_joints: bool = False,
    template: PathArgument | None = None,
    animate: PathArgument | Iterable[PathArgument] = (),
    max_influences: int | None = 4,
    force: bool = False,
    **run_options: Unpack[RunOptions],
) -> Run:
    """Places a skeleton in each bare file and binds it, as `osteo rig` does.

    Args:
        inputs: Files, folders and patterns such as "scans/**/*.obj". Each file is one character.
        output: A folder, which mirrors the folders of the inputs; or, for one input, a file. A .vrm
            is written as a VRM 1.0 humanoid.
        format: The extension of the outputs in a folder, such as "glb". Default: each input's own,
            or "glb" if that cannot be written.
        body: "humanoid", "quadruped", "any", or "auto" to guess.
        up: (3,): the direction in which the characters stand. Default: guessed.
        forward: (3,): the direction in which they face. Default: guessed.
        markers: By joint's name, the point where that joint must be.
        preset: Whose joint names and axes to use: "vrm", "mixamo", "unreal" or "unity".
        twist_joints: Add a twist joint in the middle of each long bone of the limbs.
        template: A file whose skeleton is fitted, in place of a new one.
        animate: Files whose motions are retargeted onto each character.
        max_influences: The most joints on one vertex; `None` for no limit.
        force: In an output folder, also remake the outputs that are up to date.
        run_options: `strict`, `allow_outside`, `jobs`, `executor`, `timeout` (seconds for each
            file), `max_memory` (megabytes for each process), `report` (.json or .html files to
            write), and the callbacks `progress` and `on_outcome`. `osteo.batch.bind` details them.
    """
    points = {} if markers is None else expect.by_name("markers", markers, "points")
    motions = _inputs.as_paths("animate", animate)
    options = {
        "body": expect.one_of("body", body, BODIES),
        "up": None if up is None else vector("up", up),
        "forward": None if forward is None else vector("forward", forward),
        "markers": {name: vector(f"markers[{name!r}]", points[name]) for name in sorted(points)},
        "preset": expect.one_of("preset", preset, PRESETS),
        "twist_joints": expect.flag("twist_joints", twist_joints),
        "template": optional_path("template", template),
        "animate": list(map(str, motions)),
        "max_influences": expect.count_or_none("max_influences", max_influences),
    }
    if template and (body, preset, twist_joints) != ("auto", "vrm", False):
        raise InputError("a template has its own body, names and twist joints; leave those out")
    given, settings = _inputs.as_paths("inputs", inputs), Settings(**run_options)
    others = [*motions, *([Path(template)] if template else [])]
    return run_with_outputs("rig", given, output, format, others, options, settings, force)


def check(
    inputs: PathArgument | Iterable[PathArgument],
    *,
    max_influences: int | None = 4,
    **run_options: Unpack[RunOptions],
) -> Run:
    """Runs `check_weights` on files, as `osteo check` does.

    A file fails on an error, or with `strict` on a warning too.

    Args:
        inputs: Files, folders and patterns such as "assets/**/*.glb".
        max_influences: The most joints allowed on one vertex; `None` for no limit.
        run_options: `strict`, `allow_outside`, `jobs`, `executor`, `timeout` (seconds for each
            file), `max_memory` (megabytes for each process), `report` (.json or .html files to
            write), and the callbacks `progress` and `on_outcome`. `osteo.batch.bind` details them.
    """
    options = {"max_influences": expect.count_or_none("max_influences", max_influences)}
    settings = Settings(**run_options)
    sources = _inputs.find(_inputs.as_paths("inputs", inputs), formats.WRITTEN)
    return run("check", [(source, None) for source in sources], options, settings)
