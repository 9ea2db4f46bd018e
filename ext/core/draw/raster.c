#include "draw/raster.h"

#include "base/check.h"

typedef struct {
    const ost_mesh *mesh;
    const ost_vec3 *colours;
    const ost_picture *picture;
    ost_vec3 *normals;
    double *depths;
} raster_work;

static double brightness(ost_vec3 normal)
{
    const ost_vec3 key_light = {-0.45, -0.55, 0.70};
    normal = ost_normalize(normal.z < 0 ? ost_scale(normal, -1) : normal);
    return 0.30 + 0.25 * normal.z + 0.50 * ost_max(ost_dot(normal, key_light), 0);
}

static ost_vec3 interpolate(const ost_vec3 *values, ost_triangle triangle,
                            const double barycentric[3])
{
    ost_vec3 sum = {0, 0, 0};
    for (int k = 0; k < 3; k++)
        sum = ost_add_scaled(sum, values[triangle.v[k]], barycentric[k]);
    return sum;
}

static void draw_pixel(const raster_work *work, ost_triangle triangle, double area, int32_t x,
                       int32_t y)
{
    const ost_vec3 *points = work->mesh->vertices;
    double barycentric[3];
    for (int k = 0; k < 3; k++) {
        ost_vec3 a = points[triangle.v[(k + 1) % 3]], b = points[triangle.v[(k + 2) % 3]];
        barycentric[k] = ost_area_vector(a, b, (ost_vec3){x + 0.5, y + 0.5, 0}).z / area;
        if (barycentric[k] < -1e-9)
            return;
    }
    int64_t pixel = (int64_t)y * work->picture->width + x;
    double depth = interpolate(points, triangle, barycentric).z;
    if (depth <= work->depths[pixel])
        return;
    work->depths[pixel] = depth;

    double light = 255 * brightness(interpolate(work->normals, triangle, barycentric));
    ost_vec3 colour = ost_scale(interpolate(work->colours, triangle, barycentric), light);
    uint8_t *rgb = work->picture->pixels + 3 * pixel;
    rgb[0] = (uint8_t)ost_clamp(colour.x, 0, 255);
    rgb[1] = (uint8_t)ost_clamp(colour.y, 0, 255);
    rgb[2] = (uint8_t)ost_clamp(colour.z, 0, 255);
}

static void draw_triangle(const raster_work *work, ost_triangle triangle)
{
    double area = ost_triangle_area_vector(work->mesh->vertices, triangle).z;
    if (fabs(area) < 1e-12)
        return;
    ost_box box = ost_empty_box();
    for (int k = 0; k < 3; k++)
        ost_box_include(&box, work->mesh->vertices[triangle.v[k]]);
    int32_t width = work->picture->width, height = work->picture->height;
    int32_t left = (int32_t)ost_clamp(box.low.x, 0, width);
    int32_t right = (int32_t)ost_clamp(box.high.x + 0.5, 0, width);
    int32_t top = (int32_t)ost_clamp(box.low.y, 0, height);
    int32_t bottom = (int32_t)ost_clamp(box.high.y + 0.5, 0, height);
    for (int32_t y = top; y < bottom; y++) {
        for (int32_t x = left; x < right; x++)
            draw_pixel(work, triangle, area, x, y);
    }
}

ost_status ost_draw_mesh(const ost_mesh *mesh, const ost_vec3 *colours, const ost_picture *picture,
                         ost_memory *memory, ost_error *error)
{
    OST_TRY(ost_check_mesh(mesh, error));
    OST_TRY(ost_check_finite("colours", (const double *)colours, mesh->vertex_count, 3, error));
    int64_t pixel_count = (int64_t)picture->width * picture->height;
    raster_work work = {mesh, colours, picture, OST_TEMP(memory, ost_vec3, mesh->vertex_count),
                        OST_TEMP(memory, double, pixel_count)};
    if (memory->failed)
        return OST_NO_MEMORY;

    for (int64_t pixel = 0; pixel < pixel_count; pixel++)
        work.depths[pixel] = -INFINITY;
    for (int32_t t = 0; t < mesh->triangle_count; t++) {
        ost_vec3 area = ost_triangle_area_vector(mesh->vertices, mesh->triangles[t]);
        for (int k = 0; k < 3; k++) {
            /* Each face's normal is flipped to agree with the sum so far, so that a face that is
             * wound the wrong way shades like its neighbours. */
            ost_vec3 *normal = &work.normals[mesh->triangles[t].v[k]];
            *normal = ost_add_scaled(*normal, area, ost_dot(*normal, area) < 0 ? -1 : 1);
        }
    }
    for (int32_t v = 0; v < mesh->vertex_count; v++) {
        ost_vec3 normal = ost_normalize(work.normals[v]);
        work.normals[v] = ost_scale(normal, normal.z < 0 ? -1 : 1);
    }
    for (int32_t t = 0; t < mesh->triangle_count; t++)
        draw_triangle(&work, mesh->triangles[t]);
    return OST_OK;
}
