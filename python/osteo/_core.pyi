# The functions of ext/bind. Arrays are C-contiguous, and output arrays come last.

from collections.abc import Callable
from types import EllipsisType
from typing import Any, Final, TypeAlias

import numpy as np
from numpy.typing import NDArray

from osteo._base.arrays import Bools, Bytes, Doubles, Floats, Indices

# vertices, triangles, weld ids
MeshArrays: TypeAlias = tuple[Doubles, Indices, Indices]
# parents, heads, tails, orientations, scales, deform, whether the tails are guessed
SkeletonArrays: TypeAlias = tuple[Indices, Doubles, Doubles, Doubles, Doubles, Bools, bool]
# joints, values, width, joint count
WeightsArrays: TypeAlias = tuple[Indices, Floats, int, int]
# the weights; by vertex, whether it is chosen; by vertex, its mesh; by mesh, each joint's role
ExistingArrays: TypeAlias = tuple[WeightsArrays, Bools, Indices, Bytes]
# the skeleton, each joint's settings, and the effectors' joints and rows
RigArrays: TypeAlias = tuple[SkeletonArrays, Doubles, Indices, Doubles]
# whether the batch is a motion; the goals, the pose and the results, as ext/bind/ik.c lists them
BatchArrays: TypeAlias = tuple[bool, tuple[Any, ...], tuple[Any, ...], tuple[Any, ...]]
# A progress listener or None runs a long call at once. `...` starts the call as a job.
How: TypeAlias = Callable[[float], object] | EllipsisType | None
Listener: TypeAlias = Callable[[float], object] | None
# form, first and second Euler axis
RotationForm: TypeAlias = tuple[int, int, int]
# the weights, vertex faults, triangle faults, shells, their kinds, outside distance
WeightsSolution: TypeAlias = tuple[tuple[Indices, Floats], Bytes, Bytes, Indices, Bytes, float]
# the joints' roles, the joints and ends of the segments of curved bones, the model's parameters
ModelArrays: TypeAlias = tuple[Bytes, tuple[Indices, Doubles] | None, Bytes | None]
# the vertices, joints and values of the marks
MarksArrays: TypeAlias = tuple[Indices, Indices, Doubles]
# the weights, locked joints, chosen vertices, the limit of influences, and the result
EditArrays: TypeAlias = tuple[WeightsArrays, Bools, Bools, int, WeightsArrays]

# The enumerators of ext/bind/constants.c, each under the header that explains it.
# anim/tracks.h
KEYS_STEP: Final[int]
KEYS_LINEAR: Final[int]
KEYS_CUBIC: Final[int]
# deform/deformer.h
UNMIRRORED: Final[int]
# deform/attachments.h
SLOT_FOLLOWS: Final[int]
SLOT_RIGID: Final[int]
SLOT_LOOSE: Final[int]
# geom/joint_roles.h
JOINT_OTHER: Final[int]
JOINT_ROOT: Final[int]
JOINT_HIPS: Final[int]
JOINT_SPINE: Final[int]
JOINT_NECK: Final[int]
JOINT_HEAD: Final[int]
JOINT_JAW: Final[int]
JOINT_EYE: Final[int]
JOINT_EYELID: Final[int]
JOINT_FACE: Final[int]
JOINT_MOUTH: Final[int]
JOINT_EAR: Final[int]
JOINT_CLAVICLE: Final[int]
JOINT_UPPER_ARM: Final[int]
JOINT_LOWER_ARM: Final[int]
JOINT_HAND: Final[int]
JOINT_PALM: Final[int]
JOINT_FINGER: Final[int]
JOINT_THUMB: Final[int]
JOINT_UPPER_LEG: Final[int]
JOINT_LOWER_LEG: Final[int]
JOINT_FOOT: Final[int]
JOINT_TOE: Final[int]
JOINT_TAIL: Final[int]
JOINT_WING: Final[int]
JOINT_TWIST: Final[int]
JOINT_HAIR: Final[int]
JOINT_CLOTH: Final[int]
JOINT_SOFT: Final[int]
JOINT_PROP: Final[int]
JOINT_END: Final[int]
JOINT_CONTROL: Final[int]
# geom/kinematics.h
SPACE_LOCAL: Final[int]
SPACE_MODEL: Final[int]
SPACE_SKINNING: Final[int]
# geom/spline.h
QUERY_PARAMETER: Final[int]
QUERY_NEAREST: Final[int]
QUERY_TANGENT: Final[int]
QUERY_NORMAL: Final[int]
# geom/surface.h
VERTEX_WELDED: Final[int]
VERTEX_LOOSE: Final[int]
VERTEX_NON_MANIFOLD: Final[int]
FACE_DEGENERATE: Final[int]
FACE_DUPLICATE: Final[int]
FACE_FLIPPED: Final[int]
FACE_NON_MANIFOLD: Final[int]
# math/rotations.h
FORM_EULER: Final[int]
FORM_VECTOR: Final[int]
FORM_MATRIX: Final[int]
# weights/auto/existing.h
EXISTING_FREE: Final[int]
EXISTING_LOCKED: Final[int]
EXISTING_UNTOUCHED: Final[int]
EXISTING_YIELDING: Final[int]
# weights/edit/inspect.h
VERTEX_TORN: Final[int]
VERTEX_STRAY: Final[int]
VERTEX_ASYMMETRIC: Final[int]
VERTEX_ABRUPT: Final[int]
# weights/edit/motion.h
MOTION_GAP: Final[int]
MOTION_POKE: Final[int]
MOTION_SHEAR: Final[int]
MOTION_DRAG: Final[int]
PART_BODY: Final[int]
PART_HEAD: Final[int]
PART_EYE: Final[int]
PART_JAW: Final[int]
PART_HAND: Final[int]
PART_PROP: Final[int]
# weights/follow.h
KIND_AUTOMATIC: Final[int]
KIND_SKIN: Final[int]
KIND_RIGID: Final[int]
KIND_FOLLOWS: Final[int]
KIND_HANGS: Final[int]

# The fields of ost_ik_settings and ost_ik_effector: by name, the offset and width in doubles.
IK_SETTINGS_FIELDS: Final[dict[str, tuple[int, int]]]
IK_EFFECTOR_FIELDS: Final[dict[str, tuple[int, int]]]

def set_thread_count(count: int, /) -> None: ...
def thread_count() -> int: ...
def allow_dissection(allowed: bool, /) -> None: ...
def choose_kernels(allow_avx2: bool, /) -> bool: ...
def check_mesh(mesh: MeshArrays, /) -> None: ...
def triangulate(vertices: Doubles, sizes: Indices, corners: Indices, out: Indices, /) -> None: ...
def read_obj(
    text: bytes, /
) -> tuple[
    tuple[Doubles, Doubles, Doubles, Doubles],
    tuple[Indices, Indices, Indices],
    Indices,
    NDArray[np.int64],
]: ...
def merge_corners(keys: Indices, out: Indices, /) -> None: ...
def find_nodes(mesh: MeshArrays, nodes: Indices, shells: Indices, /) -> None: ...
def find_images(mesh: MeshArrays, mirror: Doubles, out: Indices, /) -> None: ...
def find_nearest_points(cloud: Doubles, queries: Doubles, out: Indices, /) -> None: ...
def to_quaternions(form: RotationForm, values: Doubles, out: Doubles, /) -> None: ...
def from_quaternions(form: RotationForm, quaternions: Doubles, out: Doubles, /) -> None: ...
def multiply_rotations(left: Doubles, right: Doubles, out: Doubles, /) -> None: ...
def check_skeleton(skeleton: SkeletonArrays, /) -> None: ...
def guess_tails(skeleton: SkeletonArrays, out: Doubles, /) -> None: ...
def aim_at_tails(skeleton: SkeletonArrays, out: Doubles, /) -> None: ...
def pair_joints(skeleton: SkeletonArrays, mirror: Doubles, images: Indices, /) -> None: ...
def matrices_from_poses(skeleton: SkeletonArrays, space: int, /, *arrays: Doubles) -> None: ...
def poses_from_matrices(skeleton: SkeletonArrays, space: int, /, *arrays: Doubles) -> None: ...
def tidy_weights(given: WeightsArrays, out: WeightsArrays, /) -> None: ...
def quantize_weights(weights: WeightsArrays, total: int, out: Indices, /) -> None: ...
def prepare_subject(mesh: MeshArrays, skeleton: SkeletonArrays, how: How, /) -> Any: ...
def auto_weights(
    mesh: MeshArrays,
    subject: object | None,
    skeleton: SkeletonArrays,
    model: ModelArrays,
    max_influences: int,
    existing: ExistingArrays | None,
    marks: MarksArrays,
    kinds: Bytes | None,
    for_painting: bool,
    how: How,
    /,
) -> Any: ...  # a WeightsSolution, or the paint state if `for_painting`
def weights_example(
    mesh: MeshArrays, skeleton: SkeletonArrays, model: ModelArrays, /
) -> dict[str, Any]: ...
def brush(
    edit: EditArrays,
    locks: Bools,
    lock_rows: Indices,
    paint_state: object,
    marks: MarksArrays,
    erasing: bool,
    changed: Bools,
    /,
) -> None: ...
def transfer_weights(
    source: MeshArrays,
    weights: WeightsArrays,
    target: MeshArrays,
    max_distance: float,
    max_angle: float,
    max_step: float,
    max_influences: int,
    how: How,
    /,
) -> Any: ...  # the weights, which vertices matched, and the least gap
def smooth_weights(
    edit: EditArrays, mesh: MeshArrays, radius: float, progress: Listener, /
) -> None: ...
def mirror_weights(
    edit: EditArrays,
    mesh: MeshArrays,
    mirror: Doubles,
    images: Indices,
    source: int,
    unpaired: Bools,
    /,
) -> None: ...
def limit_weights(
    edit: EditArrays, mesh: MeshArrays, skeleton: SkeletonArrays, progress: Listener, /
) -> None: ...
def prune_weights(edit: EditArrays, threshold: float, /) -> None: ...
def round_weights(edit: EditArrays, total: int, /) -> None: ...
def normalize_weights(edit: EditArrays, /) -> None: ...
def inspect(
    mesh: MeshArrays, weights: WeightsArrays, skeleton: SkeletonArrays, /
) -> tuple[Bytes, Bytes, Bools, float, float]: ...
def check_motion(
    mesh: MeshArrays,
    weights: WeightsArrays,
    skeleton: SkeletonArrays,
    matrices: Doubles,
    anatomy: tuple[Bytes, int, Doubles],  # each joint's part, the head, up and the skull's axis
    faults: Bytes,
    worst: Doubles,
    progress: Listener,
    /,
) -> None: ...
def build_deformer(
    mesh: MeshArrays,
    handles: tuple[Indices, Indices, int, bool],  # vertices, groups, group count, build a basis
    region: Bools | None,
    order: int,
    mirror: Doubles | None,
    how: How,
    /,
) -> Any: ...  # the deformer, each vertex's state, and whether triangles were rounded out
def build_membrane(deformer: object, /) -> object: ...
def deform(
    deformer: object,
    goals: Doubles,
    by_matrices: bool,
    arap_iterations: int,
    membrane: object,
    out: Doubles,
    progress: Listener,
    /,
) -> None: ...
def bounded_weights(
    mesh: MeshArrays,
    skeleton: SkeletonArrays,
    pinned_joints: Indices,
    max_influences: int,
    max_iterations: int,
    how: How,
    /,
) -> Any: ...  # the weights, vertex states, unconverged joints, whether triangles were rounded out
def poll_job(job: object, /) -> tuple[float, bool]: ...
def cancel_job(job: object, /) -> None: ...
def job_result(job: object, /) -> Any: ...
def skin(
    weights: WeightsArrays,
    matrices: Doubles,
    dual_quaternion: bool,
    precise: bool,
    points: NDArray[np.floating],
    moved_points: NDArray[np.floating],
    normals: Floats | None,
    moved_normals: Floats | None,
    /,
) -> None: ...
def draw_mesh(mesh: MeshArrays, colours: Doubles, pixels: Bytes, width: int, /) -> None: ...
def cast_rays(mesh: MeshArrays, starts: Doubles, ends: Doubles, /, *out: Doubles) -> None: ...
def transfer_rotations(
    skeletons: tuple[SkeletonArrays, SkeletonArrays, Any],
    tables: tuple[Indices, Doubles, Doubles, Doubles],
    rotations: Doubles,
    aim_count: int,
    directions: Doubles,
    out: Doubles,
    /,
) -> None: ...
def solve_ik(
    rig: RigArrays,
    batch: BatchArrays,
    options: tuple[bool, int, int, float, float],
    progress: Callable[[float], object] | None,
    /,
) -> None: ...
def probe_ik(rig: RigArrays, batch: BatchArrays, step: float, out: Doubles, /) -> None: ...
def solve_two_bone(
    rig: RigArrays, batch: BatchArrays, limb: tuple[int, int, float, float, float, float], /
) -> None: ...
def look_at(
    rig: RigArrays, batch: BatchArrays, gaze: tuple[Doubles, Any, Any, float], /
) -> None: ...
def solve_posture(
    rig: RigArrays,
    batch: BatchArrays,
    posture: tuple[Doubles, Doubles, Doubles, Doubles, Doubles, Any, Any, float, Doubles, float],
    /,
) -> None: ...
def measure_gaps(mesh: MeshArrays, points: Doubles, out: Doubles, /) -> None: ...
def build_shapes(count: int, counts: Indices, vertices: Indices, deltas: Floats, /) -> object: ...
def morph(  # `skinning` holds the arguments of `skin`.
    of_points: object, of_normals: object, amounts: Doubles, skinning: tuple[Any, ...], /
) -> None: ...
def build_wrap(
    source: MeshArrays, target: MeshArrays, progress: Listener, /
) -> tuple[object, float]: ...
def carry_by_wrap(wrap: object, displacements: Doubles, out: Doubles, /) -> None: ...
def evaluate_bezier(
    grid: Doubles,
    columns: int,
    dimension: int,
    derivatives: tuple[int, int],
    places: Doubles,
    out: Doubles,
    /,
) -> None: ...
def keep_bezier_after(points: Doubles, dimension: int, t: float, rest: float, /) -> None: ...
def build_spline(segments: Doubles, order: int, /) -> tuple[object, float]: ...
def ask_spline(spline: object, query: int, given: Doubles, out: Doubles, /) -> None: ...
def fit_to_spline(
    spline: object, points: Doubles, stretch: bool, twist: float, placed: Doubles, turns: Doubles, /
) -> None: ...
def rank_keys(
    times: Doubles, values: Doubles, width: int, is_rotation: bool, out: Doubles, /
) -> None: ...
def sample_tracks(tracks: tuple[Any, ...], times: Doubles, width: int, out: Doubles, /) -> None: ...
def build_proxy(mesh: MeshArrays, frame: Doubles, /) -> object: ...
def sample_cloud(
    proxy: object, centre: Doubles, radius: float, points: Floats, vertices: Indices, /
) -> int: ...
def group_points(points: Floats, members: Indices, /) -> None: ...
def run_point_transformer(
    model: Bytes, points: Floats, features: Floats, out: Floats, /
) -> None: ...
def measure_sections(
    proxy: object, points: Doubles, axes: Doubles, reach: float, out: Doubles, /
) -> None: ...
def project_points(proxy: object, points: Doubles, out: Doubles, /) -> None: ...
def trace_curve_skeleton(
    proxy: object, seeds: Doubles, shortest_branch: float, /
) -> tuple[Doubles, Doubles, Indices]: ...
def find_balls(mesh: MeshArrays, centre: Doubles, reach: float, /) -> Doubles: ...
