// Sparse blend shapes, then linear or dual-quaternion skinning, of positions and normals.
// Part of Osteo, under the GPL, version 3 or later.
//
// Dispatch (ceil(vertex_count / 64), poses, 1) workgroups. Each invocation deforms one vertex in
// one pose. It gathers its own deltas and influences, so there are no atomics and no second pass.
// The shader needs no optional feature, and stays within WebGPU's default limits.

struct Parameters {
    vertex_count: u32,
    shape_count: u32,
    joint_count: u32,
    // Vertex v of pose p is written as three floats, from first_output + p * pose_stride + 3 * v.
    first_output: u32,
    pose_stride: u32,
    dual_quaternion: u32, // 0 for linear blend skinning.
    with_normals: u32,    // 0 leaves `normals` unwritten.
}

// 36 bytes. A vertex's influences end where those of the next vertex begin. Its position deltas
// are followed by its normal deltas, and those by the next vertex's position deltas. So `vertices`
// has one more element than the mesh, which marks the ends.
struct Vertex {
    position: array<f32, 3>,
    normal: array<f32, 3>,
    first_influence: u32,
    first_position_delta: u32,
    first_normal_delta: u32,
}

// 8 bytes. A vertex has one influence or more, heaviest first, and their weights sum to 1. A vertex
// that is not skinned names a joint that holds the identity.
struct Influence {
    joint: u32,
    weight: f32,
}

// 16 bytes.
struct Delta {
    offset: vec3f,
    shape: u32,
}

// 64 bytes.
struct Joint {
    // The top three rows of the skinning matrix, which acts on column vectors.
    rows: mat3x4f,
    // The rotation in the matrix's polar decomposition, as xyzw; for a matrix that mirrors, the
    // rotation in its negative. Only dual-quaternion skinning reads it.
    rotation: vec4f,
}

@group(0) @binding(0) var<uniform> parameters: Parameters;
@group(0) @binding(1) var<storage, read> vertices: array<Vertex>;
@group(0) @binding(2) var<storage, read> influences: array<Influence>;
@group(0) @binding(3) var<storage, read> deltas: array<Delta>;
@group(0) @binding(4) var<storage, read> amounts: array<f32>;   // By pose, then by shape.
@group(0) @binding(5) var<storage, read> palette: array<Joint>; // By pose, then by joint.
@group(0) @binding(6) var<storage, read_write> positions: array<f32>;
@group(0) @binding(7) var<storage, read_write> normals: array<f32>;

fn sum_deltas(begin: u32, end: u32, pose: u32) -> vec3f {
    var sum = vec3f();
    for (var i = begin; i < end; i++) {
        let delta = deltas[i];
        sum += amounts[pose * parameters.shape_count + delta.shape] * delta.offset;
    }
    return sum;
}

fn blend_linear(begin: u32, end: u32, pose: u32) -> mat4x3f {
    var rows = mat3x4f();
    for (var i = begin; i < end; i++) {
        let influence = influences[i];
        rows += influence.weight * palette[pose * parameters.joint_count + influence.joint].rows;
    }
    return transpose(rows);
}

// Returns the matrix that takes a vector v to the quaternion product (v, 0) q.
fn right_product(q: vec4f) -> mat3x4f {
    return mat3x4f(
        vec4f(q.w, -q.z, q.y, -q.x),
        vec4f(q.z, q.w, -q.x, -q.y),
        vec4f(-q.y, q.x, q.w, -q.z),
    );
}

// Blends the maps from a point p to the quaternion (M p) q, where M is a joint's matrix and q its
// rotation, and divides by the blended q. With rigid matrices this is the dual-quaternion skinning
// of Kavan et al. 2008. With scale, it scales about the vertex itself, as Blender does.
fn blend_dual_quaternion(begin: u32, end: u32, pose: u32) -> mat4x3f {
    let first_joint = pose * parameters.joint_count;
    let pivot = palette[first_joint + influences[begin].joint].rotation;
    var rotation = vec4f();
    var map = mat4x4f();
    for (var i = begin; i < end; i++) {
        let influence = influences[i];
        let joint = palette[first_joint + influence.joint];
        // The sign brings each rotation into the hemisphere of the heaviest joint's.
        let opposed = dot(pivot, joint.rotation) < 0.0;
        let weighted = select(influence.weight, -influence.weight, opposed) * joint.rotation;
        rotation += weighted;
        map += right_product(weighted) * transpose(joint.rows);
    }
    // The transpose multiplies by the conjugate, and keeps the vector part.
    return transpose(right_product(rotation / dot(rotation, rotation))) * map;
}

// Transforms a normal by the inverse transpose, which is the cofactor matrix up to scale. The
// result has length 1, or is zero where the matrix leaves it no direction.
fn transform_normal(m: mat4x3f, normal: vec3f) -> vec3f {
    let cofactors = mat3x3f(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1]));
    let moved = cofactors * normal;
    let largest = max(abs(moved.x), max(abs(moved.y), abs(moved.z)));
    if largest == 0.0 {
        return vec3f();
    }
    // Dividing first keeps the squares from underflowing, since a GPU may flush subnormals.
    let unit = normalize(moved / largest);
    return select(unit, -unit, dot(cofactors[0], m[0]) < 0.0);
}

fn to_vector(xyz: array<f32, 3>) -> vec3f {
    return vec3f(xyz[0], xyz[1], xyz[2]);
}

@compute @workgroup_size(64)
fn deform(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= parameters.vertex_count {
        return;
    }
    let pose = id.y;
    let own = vertices[id.x];
    let next = vertices[id.x + 1u];

    var blended: mat4x3f;
    if parameters.dual_quaternion != 0u {
        blended = blend_dual_quaternion(own.first_influence, next.first_influence, pose);
    } else {
        blended = blend_linear(own.first_influence, next.first_influence, pose);
    }

    let at = parameters.first_output + pose * parameters.pose_stride + 3u * id.x;
    let offset = sum_deltas(own.first_position_delta, own.first_normal_delta, pose);
    let position = blended * vec4f(to_vector(own.position) + offset, 1.0);
    positions[at] = position.x;
    positions[at + 1u] = position.y;
    positions[at + 2u] = position.z;

    if parameters.with_normals != 0u {
        let tilt = sum_deltas(own.first_normal_delta, next.first_position_delta, pose);
        let normal = transform_normal(blended, to_vector(own.normal) + tilt);
        normals[at] = normal.x;
        normals[at + 1u] = normal.y;
        normals[at + 2u] = normal.z;
    }
}
