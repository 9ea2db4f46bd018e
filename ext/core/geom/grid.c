#include "geom/grid.h"

typedef struct {
    int64_t x, y, z;
} cell;

/* A cast rounds down only numbers that are not negative, so cells are counted from far away. The
 * shift of 0.37 keeps planes of symmetry off the cells' walls. */
static int64_t cell_along(double position)
{
    return (int64_t)ost_clamp(position + (1e12 + 0.37), -1e18, 1e18);
}

static inline cell cell_of(const ost_grid *grid, ost_vec3 point, double nudge)
{
    double scale = 1 / grid->cell_size;
    ost_vec3 p = ost_sub(point, grid->origin);
    return (cell){cell_along((p.x + nudge) * scale), cell_along((p.y + nudge) * scale),
                  cell_along((p.z + nudge) * scale)};
}

static uint64_t slot_of(const ost_grid *grid, cell c)
{
    uint64_t hash = (uint64_t)c.x * 0x9E3779B97F4A7C15U;
    hash = ((hash ^ (hash >> 29)) + (uint64_t)c.y) * 0xBF58476D1CE4E5B9U;
    hash = ((hash ^ (hash >> 29)) + (uint64_t)c.z) * 0x94D049BB133111EBU;
    return (hash >> 32) & grid->mask;
}

ost_status ost_reserve_grid(ost_grid *grid, int64_t capacity, ost_memory *memory)
{
    for (grid->mask = 15; grid->mask < 2 * (uint64_t)capacity;)
        grid->mask = 2 * grid->mask + 1;
    grid->slots = OST_TEMP(memory, int32_t, (int64_t)grid->mask + 1);
    return memory->failed ? OST_NO_MEMORY : OST_OK;
}

static bool is_near(const ost_grid *grid, uint64_t slot, ost_vec3 position)
{
    ost_vec3 gap = ost_sub(grid->points[grid->slots[slot] - 1], position);
    return ost_dot(gap, gap) <= grid->tolerance * grid->tolerance;
}

void ost_grid_insert(ost_grid *grid, int32_t point)
{
    uint64_t s = slot_of(grid, cell_of(grid, grid->points[point], 0));
    for (int passed = 0, near = 0; grid->slots[s]; s = (s + 1) & grid->mask) {
        near += ++passed > OST_MAX_NEAR && is_near(grid, s, grid->points[point]);
        if (near == OST_MAX_NEAR)
            return;
    }
    grid->slots[s] = point + 1;
}

static int search_cell(const ost_grid *grid, cell c, ost_vec3 position, int32_t *found, int count)
{
    uint64_t s = slot_of(grid, c);
    for (; grid->slots[s] && count < OST_MAX_NEAR; s = (s + 1) & grid->mask) {
        if (is_near(grid, s, position))
            found[count++] = grid->slots[s] - 1;
    }
    return count;
}

int ost_grid_search(const ost_grid *grid, ost_vec3 position, int32_t found[OST_MAX_NEAR])
{
    cell low = cell_of(grid, position, -grid->tolerance),
         high = cell_of(grid, position, grid->tolerance);
    int count = 0;
    for (int64_t x = low.x; x <= high.x; x++) {
        for (int64_t y = low.y; y <= high.y; y++) {
            for (int64_t z = low.z; z <= high.z; z++)
                count = search_cell(grid, (cell){x, y, z}, position, found, count);
        }
    }
    return count;
}
