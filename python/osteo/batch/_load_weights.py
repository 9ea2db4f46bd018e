"""The worker's side of `osteo load-weights`: applies weight files to one input."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

import osteo
from osteo._base.files import note_read
from osteo._base.report import about_vertices, merged
from osteo._base.words import suggestion
from osteo.batch._job import Job, JobState
from osteo.batch._weight_commands import weight_file_names
from osteo.io import Character
from osteo.io._load import load_for_weights
from osteo.io._maya.load import Target, load_onto


def process(job: Job, state: JobState) -> None:
    options = job.options
    assert job.output
    with state.stage("read"):
        paths = [
            _find(weight_file_names(Path(given), job.source, options["top"]))
            for given in options["weights"]
        ]
        asset = load_for_weights(job.source, options["skeleton"], options["allow_outside"])
    characters = asset._needs_characters("give it a skeleton with --skeleton")
    meshes = [mesh for character in characters for mesh in character.meshes]
    weights = [part for character in characters for part in character.weights]
    targets, sizes = _targets(characters, options["rename"]), list(map(len, weights))
    kept = np.concatenate([part.values[:, 0] > 0 for part in weights])

    with state.stage("solve"):
        for path in paths:
            loaded = load_onto(path, meshes, targets, options["shape"], options["deformer"])
            weights = [_over(new, old) for new, old in zip(loaded, weights, strict=True)]
            kept &= np.concatenate([part.values[:, 0] == 0 for part in loaded])
            prefix = f"{path.name}: " * (len(paths) > 1)
            state.findings += (
                replace(finding, message=prefix + finding.message)
                for finding in merged([part.report for part in loaded], sizes)
                if finding.kind != "unweighted_vertices"
            )
    state.findings += about_vertices(
        "kept_weights", kept, "with no weight in the file, left as they were"
    )
    rest = iter(weights)
    for character in characters:
        character.weights = [next(rest) for _ in character.meshes]
        state.joint_count += weighted_joint_count(character)
    state.asset = asset
    state.write(asset, job.output, bits=None, strict=options["strict"])


def weighted_joint_count(character: Character) -> int:
    return len(np.unique(np.concatenate([w.joints[w.values > 0] for w in character.weights])))


def _find(names: Sequence[Path]) -> Path:
    """Returns the first of the names that is a file."""
    for path in names:
        if len(names) == 1 or path.is_file():
            return path
        note_read(path)  # The output is out of date once this file appears.
    raise osteo.InputError(f"there is no weight file {' or '.join(map(str, names))}")


def _targets(characters: Sequence[Character], rename: Mapping[str, str]) -> list[Target]:
    """Returns the target of each mesh of each character."""
    names = [name for character in characters for name in character.skeleton.names]
    for new in rename.values():
        if new not in names:
            raise osteo.InputError(f"--rename: there is no joint {new!r}{suggestion(new, names)}")
    targets = []
    for character in characters:
        skeleton = character.skeleton
        own = {old: skeleton.index(new) for old, new in rename.items() if new in skeleton.names}
        targets += [Target(skeleton, own)] * len(character.meshes)
    return targets


def _over(new: osteo.Weights, old: osteo.Weights) -> osteo.Weights:
    """Returns the new weights, with the old ones on the vertices that have no new ones."""
    empty = new.values[:, :1] == 0
    if empty.all() or not empty.any():
        return old if empty.all() else new
    return osteo.Weights(
        np.hstack([new.joints, old.joints]),
        np.hstack([new.values, old.values * empty]),
        joint_count=new.joint_count,
        max_influences=max(new.joints.shape[1], old.joints.shape[1]),
    )
