#include "placement/volume.h"

/* The grid has about this many cells in all, and no more than that along its longest side. */
static const double CELL_BUDGET = 4e5, LONGEST_SIDE = 200;
/* Surface beyond this many RMS radii is a speck, and is left out. */
static const double FARTHEST = 8;
/* Triangles are rasterised more coarsely where they would need more samples than this. */
static const double SAMPLE_BUDGET = 2e7;

/* A cell's mark counts the axes along which it lies between two walls, or else is SURFACE. */
enum { MARGIN = 3, LEAST_AXES = 2, SURFACE = 4 };

static int32_t cell_at(const ost_volume *volume, ost_vec3 point)
{
    ost_vec3 p = ost_scale(ost_sub(point, volume->corner), 1 / volume->cell_size);
    double coordinates[3] = {p.x + 0.5, p.y + 0.5, p.z + 0.5};
    int32_t cell = 0;
    for (int axis = 2; axis >= 0; axis--) {
        if (!(coordinates[axis] >= MARGIN - 1 &&
              coordinates[axis] < volume->sizes[axis] - MARGIN + 1))
            return -1;
        cell = cell * volume->sizes[axis] + (int32_t)coordinates[axis];
    }
    return cell;
}

int32_t ost_voxel_at(const ost_volume *volume, ost_vec3 point)
{
    int32_t cell = cell_at(volume, point);
    return cell < 0 ? -1 : volume->voxel_of[cell];
}

ost_vec3 ost_voxel_centre(const ost_volume *volume, int32_t voxel)
{
    int32_t cell = volume->cells[voxel], row = cell / volume->sizes[0];
    int32_t layer = row / volume->sizes[1];
    ost_vec3 place = {cell % volume->sizes[0], row % volume->sizes[1], layer};
    return ost_add_scaled(volume->corner, place, volume->cell_size);
}

/* Lays the grid out symmetrically about the middle of the body's box. */
static void lay_out_grid(const ost_proxy *proxy, ost_volume *volume)
{
    ost_box box = {{0, 0, 0}, {0, 0, 0}};
    for (int32_t p = 0; p < proxy->point_count; p++) {
        if (ost_length(proxy->points[p]) < FARTHEST)
            ost_box_include(&box, proxy->points[p]);
    }
    ost_vec3 extent = ost_sub(box.high, box.low);
    double sides[3] = {extent.x, extent.y, extent.z}, half[3];
    double longest = ost_max(ost_max(extent.x, extent.y), ost_max(extent.z, 1));
    volume->cell_size =
        ost_max(cbrt(extent.x * extent.y * extent.z / CELL_BUDGET), longest / LONGEST_SIDE);
    for (int axis = 0; axis < 3; axis++) {
        half[axis] = ceil(sides[axis] / volume->cell_size / 2) + (double)MARGIN;
        volume->sizes[axis] = 2 * (int32_t)half[axis] + 1;
    }
    volume->corner = ost_add_scaled(ost_lerp(box.low, box.high, 0.5),
                                    (ost_vec3){half[0], half[1], half[2]}, -volume->cell_size);
    for (int i = 0, n = 0; i < 27; i++) {
        int x = i % 3 - 1, y = i / 3 % 3 - 1, z = i / 9 - 1;
        if (i == 13)
            continue;
        volume->offsets[n] = x + volume->sizes[0] * (y + volume->sizes[1] * z);
        volume->steps[n++] = sqrt(x * x + y * y + z * z);
    }
}

/* A triangle as the fan of segments from corner `apex` to points of its shortest edge. */
typedef struct {
    ost_vec3 apex, left, right;
    double across, along; /* How many steps the edge and the segments are cut into. */
} fan;

static fan fan_of(const ost_proxy *proxy, int32_t triangle, double step)
{
    fan best = {.across = INFINITY};
    for (int k = 0; k < 3; k++) {
        const int32_t *corners = proxy->bvh.triangles[triangle].v;
        ost_vec3 a = ost_confine(proxy->points[corners[k]], FARTHEST),
                 b = ost_confine(proxy->points[corners[(k + 1) % 3]], FARTHEST),
                 c = ost_confine(proxy->points[corners[(k + 2) % 3]], FARTHEST);
        double across = floor(ost_distance(b, c) / step) + 1;
        if (across < best.across)
            best = (fan){a, b, c, across,
                         floor(ost_max(ost_distance(a, b), ost_distance(a, c)) / step) + 1};
    }
    return best;
}

static void rasterize(const ost_proxy *proxy, const ost_volume *volume, uint8_t *marks)
{
    double step = volume->cell_size * 0.7, samples = 0;
    for (int32_t t = 0; t < proxy->bvh.triangle_count; t++) {
        fan own = fan_of(proxy, t, step);
        samples += own.across * own.along;
    }
    step *= sqrt(ost_max(samples / SAMPLE_BUDGET, 1));
    for (int32_t t = 0; t < proxy->bvh.triangle_count; t++) {
        fan own = fan_of(proxy, t, step);
        for (int i = 0; i <= (int)own.across; i++) {
            ost_vec3 end = ost_lerp(own.left, own.right, i / own.across);
            for (int j = i > 0; j <= (int)own.along; j++) {
                int32_t cell = cell_at(volume, ost_lerp(own.apex, end, j / own.along));
                if (cell >= 0)
                    marks[cell] = SURFACE;
            }
        }
    }
}

/* Adds one to the mark of each cell on the line that has surface on both sides of it. */
static void mark_between_walls(uint8_t *line, int64_t stride, int64_t length)
{
    int64_t first = 0, last = length - 1;
    while (first < last && line[first * stride] < SURFACE)
        first++;
    while (first < last && line[last * stride] < SURFACE)
        last--;
    for (int64_t i = first + 1; i < last; i++)
        line[i * stride]++;
}

static void fill_interior(const ost_volume *volume, uint8_t *marks)
{
    const int32_t *sizes = volume->sizes;
    int64_t strides[3] = {1, sizes[0], (int64_t)sizes[0] * sizes[1]};
    for (int axis = 0; axis < 3; axis++) {
        int near = axis == 0, far = axis == 2 ? 1 : 2;
        for (int64_t j = 0; j < sizes[far]; j++) {
            for (int64_t i = 0; i < sizes[near]; i++)
                mark_between_walls(marks + i * strides[near] + j * strides[far], strides[axis],
                                   sizes[axis]);
        }
    }
}

/* One pass of the chamfer distance transform, over the neighbours that it has already passed. */
static void propagate_depths(const ost_volume *volume, bool backward)
{
    const int half = OST_VOXEL_NEIGHBOURS / 2, first = backward ? half : 0;
    for (int32_t i = 0; i < volume->count; i++) {
        int32_t voxel = backward ? volume->count - 1 - i : i;
        double depth = backward ? volume->depths[voxel] : INFINITY;
        for (int n = first; n < first + half; n++) {
            int32_t other = volume->voxel_of[volume->cells[voxel] + volume->offsets[n]];
            depth = ost_min(depth, volume->steps[n] + (other < 0 ? 0 : volume->depths[other]));
        }
        volume->depths[voxel] = depth;
    }
}

ost_status ost_build_volume(const ost_proxy *proxy, ost_volume *volume, ost_memory *memory)
{
    lay_out_grid(proxy, volume);
    int32_t row = volume->sizes[0], layer = row * volume->sizes[1], all = layer * volume->sizes[2];
    uint8_t *marks = OST_TEMP(memory, uint8_t, all);
    volume->voxel_of = OST_TEMP(memory, int32_t, all);
    volume->cells = OST_TEMP(memory, int32_t, all);
    volume->depths = OST_TEMP(memory, double, all);
    if (memory->failed)
        return OST_NO_MEMORY;
    rasterize(proxy, volume, marks);
    fill_interior(volume, marks);
    const int32_t dilation[7] = {0, 1, -1, row, -row, layer, -layer};
    for (int32_t cell = 0; cell < all; cell++) {
        for (int i = 0; i < 7 && marks[cell] >= LEAST_AXES; i++)
            volume->voxel_of[cell + dilation[i]] = 1;
    }
    volume->count = 0;
    for (int32_t cell = 0; cell < all; cell++) {
        volume->cells[volume->count] = cell;
        volume->voxel_of[cell] = volume->voxel_of[cell] ? volume->count++ : -1;
    }
    propagate_depths(volume, false);
    propagate_depths(volume, true);
    return OST_OK;
}
