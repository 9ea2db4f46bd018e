"""The worker's side of `osteo bind`: weights the characters of one file."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import osteo
from osteo._base.files import blaming
from osteo._base.formats import check_output_name
from osteo._base.report import merged
from osteo._base.words import fits, listed
from osteo._weights.report import summarize
from osteo.batch._job import Job, JobState
from osteo.io import Character
from osteo.io._load import load_for_weights


def process(job: Job, state: JobState) -> None:
    options, allow_outside, body = job.options, job.options["allow_outside"], None
    assert job.output
    check_output_name(job.output)
    with state.stage("read"):
        asset = load_for_weights(job.source, options["skeleton"], allow_outside)
        if path := options["transfer_from"]:
            bodies = load_for_weights(Path(path), None, allow_outside)._needs_characters(
                "--transfer-from needs one with weights"
            )
            body = max(bodies, key=lambda one: sum(map(len, one.weights)))
            asset = asset if asset.characters else load_for_weights(job.source, path, allow_outside)
    characters = asset._needs_characters("give it a skeleton with --skeleton")
    skeletons = _choose_joints(
        [character.skeleton for character in characters], options, state.findings
    )

    def report(done: int, fraction: float) -> None:
        state.progress((done + fraction) / len(characters))

    with state.stage("solve"):
        for index, (character, skeleton) in enumerate(zip(characters, skeletons, strict=True)):
            progress = partial(report, index)
            if body:
                state.findings += _transfer(body, character, options, progress)
            else:
                state.findings += _auto_weight(character, skeleton, options, progress)
            state.joint_count += int((body.skeleton if body else skeleton).deform.sum())
    state.joint_count -= sum(len(f.joints) for f in state.findings if f.kind == "control_joints")
    state.asset = asset
    state.write(asset, job.output, bits=options["bits"], strict=options["strict"])


def _auto_weight(
    character: Character,
    skeleton: osteo.Skeleton,
    options: Mapping[str, Any],
    progress: Callable[[float], object],
) -> list[osteo.Finding]:
    if not skeleton.deform.any():
        message = f"{listed(character.mesh_names)} has no joint chosen, so its weights stay"
        return [osteo.Finding(kind="skipped_skeletons", message=message)]
    character.weights = osteo.auto_weights(
        character.meshes,
        skeleton,
        max_influences=options["max_influences"],
        refine=options["refine"],
        # With --include, only the joints that it names deform, and so all of them are wanted.
        include_controls=options["include_controls"] or bool(options["include"]),
        progress=progress,
    )
    is_single = skeleton.deform.sum() == 1 and len(skeleton) > 2 and not options["include"]
    return [
        *([_single_joint_warning(skeleton)] if is_single else []),
        *summarize(character.weights, skeleton),
    ]


def _transfer(
    body: Character,
    character: Character,
    options: Mapping[str, Any],
    progress: Callable[[float], object],
) -> list[osteo.Finding]:
    """Transfers the weights of `body` to `character`, matching their joints by name."""
    path = Path(options["transfer_from"])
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
            max_influences=options["max_influences"],
            progress=progress,
        )
    return merged([part.report for part in character.weights], list(map(len, character.weights)))


def _choose_joints(
    skeletons: list[osteo.Skeleton], options: Mapping[str, Any], findings: list[osteo.Finding]
) -> list[osteo.Skeleton]:
    """Returns the skeletons with `deform` set by the include and exclude patterns."""
    include, exclude = options["include"], options["exclude"]
    names = [name for skeleton in skeletons for name in skeleton.names]
    for pattern in (*include, *exclude):
        if any(_matches(name, [pattern]) for name in names):
            continue
        if pattern in include:
            raise osteo.InputError(f"--include {pattern!r} matches none of {listed(names, 8)}")
        findings.append(
            osteo.Finding(kind="unused_patterns", message=f"--exclude {pattern!r} matches no joint")
        )

    chosen = []
    for skeleton in skeletons:
        deform = [
            (_matches(name, include) if include else bool(default)) and not _matches(name, exclude)
            for name, default in zip(skeleton.names, skeleton.deform, strict=True)
        ]
        chosen.append(skeleton.with_deform(deform))
    if not any(skeleton.deform.any() for skeleton in chosen):
        raise osteo.InputError(
            f"--include and --exclude leave no deforming joint among {listed(names)}"
        )
    return chosen


def _single_joint_warning(skeleton: osteo.Skeleton) -> osteo.Finding:
    """Warns that only one joint deforms, which suggests that the input has placeholder weights."""
    message = (
        f"of {len(skeleton)} joints only {skeleton.names[skeleton.deform.argmax()]} deforms; "
        "--include '*' binds to all"
    )
    return osteo.Finding(kind="single_joint", message=message, severity="warning")


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fits(name, pattern) for pattern in patterns)
