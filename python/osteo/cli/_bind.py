"""`osteo bind`."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

import numpy as np

import osteo
import osteo.io
from osteo._report import counted, listed, merged
from osteo._weights_report import summarize
from osteo.cli._inputs import characters_of, refuse_to_overwrite
from osteo.cli._terminal import progress_bar, say
from osteo.io._asset import check_output_name
from osteo.io._files import blaming, write_atomically


@dataclass(frozen=True)
class Options:
    """All that decides what is written."""

    skeleton: Path | None = None
    body: Path | None = None
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    max_influences: int | None = 4
    bits: int | None = None
    strict: bool = False


@dataclass(frozen=True)
class Outcome:
    """What became of a file."""

    vertices: int
    joints: int
    findings: list[osteo.Finding]


def run(source: Path, output: Path | None, options: Options, *, quiet: bool) -> None:
    """With no `output`, in place."""
    started = time.perf_counter()
    if output:
        refuse_to_overwrite(output, source, "use --in-place to overwrite it")
    if other := options.skeleton or options.body:
        refuse_to_overwrite(output or source, other)
    with progress_bar(f"Binding {source.name}", quiet=quiet) as progress:
        outcome = bind_file(source, output or source, options, progress)
    if not quiet:
        say(
            f"{output or source}: {counted(outcome.vertices, 'vertex', 'vertices')} bound to "
            f"{counted(outcome.joints, 'joint')} in {time.perf_counter() - started:.2f} s"
        )
    for finding in outcome.findings:
        if finding.severity != "note" or not quiet:
            say(f"  {finding}", warning=finding.severity != "note")


def bind_file(
    source: Path, output: Path, options: Options, progress: Callable[[float], object]
) -> Outcome:
    check_output_name(output)
    asset = osteo.io.load(source, skeleton=options.skeleton)
    if options.body and not asset.characters:
        asset = osteo.io.load(source, skeleton=options.body)
    characters = characters_of(asset, source, "give it a skeleton with --skeleton")
    with blaming(source):
        skeletons = _choose_joints([character.skeleton for character in characters], options)

    def report(done: int, fraction: float) -> None:
        progress((done + fraction) / len(characters))

    findings = []
    for index, (character, skeleton) in enumerate(zip(characters, skeletons, strict=True)):
        if options.body:
            findings += _transfer(options.body, character, options, partial(report, index))
            continue
        if not skeleton.deform.any():
            message = f"{listed(character.mesh_names)} has no joint chosen, so its weights stay"
            findings.append(osteo.Finding(kind="skipped_skeletons", message=message))
            continue
        if skeleton.deform.sum() == 1 and len(skeleton) > 2 and not options.include:
            findings.append(_one_joint(skeleton))
        character.weights = osteo.auto_weights(
            character.meshes,
            skeleton,
            max_influences=options.max_influences,
            progress=partial(report, index),
        )
        findings += summarize(character.weights, skeleton)

    parts, saving = asset._encode(output, options.bits)
    findings += saving
    if options.strict and (warnings := osteo.Report(tuple(findings)).warnings):
        reasons = "; ".join(warning.message for warning in warnings)
        raise osteo.InputError(f"{source}: not written, because of --strict: {reasons}")
    write_atomically(output, parts)
    vertices = sum(len(weights) for character in characters for weights in character.weights)
    return Outcome(vertices, sum(int(skeleton.deform.sum()) for skeleton in skeletons), findings)


def _transfer(
    path: Path, character: osteo.io.Character, options: Options, progress: Callable[[float], object]
) -> list[osteo.Finding]:
    """From the largest character there, whose joints are found here by name."""
    bodies = characters_of(osteo.io.load(path), path, "--from needs one with weights")
    body = max(bodies, key=lambda one: sum(map(len, one.weights)))
    index = {name: joint for joint, name in enumerate(character.skeleton.names)}
    pairs = zip(body.skeleton.names, body.skeleton.deform, strict=True)
    if missing := [name for name, deforms in pairs if deforms and name not in index]:
        raise osteo.InputError(f"{path}: the input's skeleton lacks its joints {listed(missing)}")
    joints = np.array([index.get(name, 0) for name in body.skeleton.names])
    weights = [
        osteo.Weights(joints[w.joints], w.values, joint_count=len(index)) for w in body.weights
    ]
    with blaming(path):
        character.weights = osteo.transfer_weights(
            body.meshes,
            weights,
            character.meshes,
            max_influences=options.max_influences,
            progress=progress,
        )
    return merged([part.report for part in character.weights], list(map(len, character.weights)))


def _choose_joints(skeletons: list[osteo.Skeleton], options: Options) -> list[osteo.Skeleton]:
    names = [name for skeleton in skeletons for name in skeleton.names]
    for flag, patterns in (("--include", options.include), ("--exclude", options.exclude)):
        for pattern in patterns:
            if not any(_matches(name, [pattern]) for name in names):
                raise osteo.InputError(f"{flag} {pattern!r} matches none of {listed(names, 8)}")

    chosen = []
    for skeleton in skeletons:
        deform = [
            (_matches(name, options.include) if options.include else bool(default))
            and not _matches(name, options.exclude)
            for name, default in zip(skeleton.names, skeleton.deform, strict=True)
        ]
        chosen.append(skeleton.with_deform(deform))
    if not any(skeleton.deform.any() for skeleton in chosen):
        raise osteo.InputError(
            f"--include and --exclude leave no deforming joint among {listed(names)}"
        )
    return chosen


def _one_joint(skeleton: osteo.Skeleton) -> osteo.Finding:
    """Most likely the input's weights are only a placeholder."""
    message = (
        f"of {len(skeleton)} joints only {skeleton.names[skeleton.deform.argmax()]} deforms; "
        "--include '*' binds to all"
    )
    return osteo.Finding(kind="single_joint", message=message, severity="warning")


def _matches(name: str, patterns: Sequence[str]) -> bool:
    """As a shell would, in any case of letters. A name matches itself, brackets and all."""
    return any(name == p or fnmatchcase(name.casefold(), p.casefold()) for p in patterns)
