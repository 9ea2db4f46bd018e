"""The long calls of the public API as `Work`, so that a host's interface stays responsive.

Making a `Work` checks the arguments and solves nothing. `work.run()` blocks and returns the result.
`work.start()` returns a `Job` on a native thread, which the host polls from a timer through
`fraction` and `done`, and ends with `result()` or `cancel()`.

    auto_weights_work         `osteo.auto_weights`, which here can also make a partial bind.
    subject_work              The constructor of `osteo.AutoWeighter`, for `auto_weights_work`.
    transfer_weights_work     `osteo.transfer_weights`.
    biharmonic_weights_work   `osteo.biharmonic_weights`.
    deformer_work             The constructor of `osteo.BiharmonicDeformer`.
"""

from __future__ import annotations

from collections.abc import Sequence

from osteo._base.jobs import Job, Work
from osteo._deform.bounded_weights import biharmonic_weights_work
from osteo._deform.deformer import deformer_work
from osteo._model.mesh import Mesh
from osteo._model.skeleton import Skeleton
from osteo._model.tables import Joined
from osteo._model.weights import Weights
from osteo._weights import transfer
from osteo._weights.auto import Subject, auto_weights_work
from osteo._weights.weighter import subject_work

__all__ = [
    "Job",
    "Subject",
    "Work",
    "auto_weights_work",
    "biharmonic_weights_work",
    "deformer_work",
    "subject_work",
    "transfer_weights_work",
]


def transfer_weights_work(
    source_meshes: Sequence[Mesh],
    source_weights: Sequence[Weights],
    skeleton: Skeleton,
    target_meshes: Sequence[Mesh],
    *,
    max_distance: float | None,
    max_angle: float,
    max_step: float,
    max_influences: int | None,
) -> Work[list[Weights]]:
    """Returns the work of `osteo.transfer_weights`, whose result has weights for each target."""
    source = Joined(source_weights, source_meshes, skeleton)
    return transfer.transfer_work(
        source, target_meshes, max_distance, max_angle, max_step, max_influences
    )
