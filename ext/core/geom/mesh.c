#include "geom/mesh.h"

#include "base/check.h"

ost_status ost_check_mesh(const ost_mesh *mesh, ost_error *error)
{
    if (mesh->vertex_count > OST_MAX_ELEMENTS || mesh->triangle_count > OST_MAX_ELEMENTS)
        return OST_REJECT(error, "a mesh may have %d vertices and as many triangles at most",
                          OST_MAX_ELEMENTS);
    OST_TRY(
        ost_check_finite("vertices", (const double *)mesh->vertices, mesh->vertex_count, 3, error));
    OST_TRY(ost_check_indices("faces", (const int32_t *)mesh->triangles, mesh->triangle_count, 3,
                              mesh->vertex_count, "vertices", error));
    for (int32_t v = 0; v < mesh->vertex_count; v++) {
        int32_t id = mesh->weld_ids[v];
        if (id < OST_WELD_BY_POSITION || id >= mesh->vertex_count)
            return OST_REJECT(error, "weld[%d] is %d, which is not an id of this mesh", v, id);
    }
    return OST_OK;
}
