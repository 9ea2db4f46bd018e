#include "nn/parameters.h"

#include <math.h>
#include <string.h>

enum { MAX_LAYERS = 256 };

/* No trained weight comes near this limit, so a larger weight shows that the file is damaged. */
static const float LARGEST_WEIGHT = 100;

typedef struct {
    const uint8_t *next;
    int64_t left;
} reader;

/* Returns false at the file's end. No bytes are swapped, because every platform that Osteo is built
 * for is little-endian. */
static bool read_bytes(reader *file, void *out, int64_t size)
{
    if (size > file->left)
        return false;
    memcpy(out, file->next, (size_t)size);
    file->next += size, file->left -= size;
    return true;
}

static ost_status read_layer(reader *file, int32_t index, ost_dense *layer, ost_memory *memory,
                             ost_error *error)
{
    int32_t shape[2];
    if (!read_bytes(file, shape, sizeof shape) || shape[0] < 1 || shape[0] > OST_WIDEST_LAYER ||
        shape[1] < 1 || shape[1] > OST_WIDEST_LAYER || shape[1] % OST_LANES != 0)
        return OST_REJECT(error, "the model is damaged: layer %d has no valid shape", index);
    int64_t count = (int64_t)(shape[0] + 1) * shape[1];
    float *weights = OST_KEEP(memory, float, count);
    if (memory->failed)
        return OST_NO_MEMORY;
    if (!read_bytes(file, weights, count * (int64_t)sizeof *weights))
        return OST_REJECT(error, "the model is damaged: it ends within layer %d", index);
    for (int64_t i = 0; i < count; i++) {
        if (!(fabsf(weights[i]) <= LARGEST_WEIGHT))
            return OST_REJECT(error, "the model is damaged: layer %d holds %g", index,
                              (double)weights[i]);
    }
    *layer = (ost_dense){shape[0], shape[1], weights};
    return OST_OK;
}

ost_status ost_read_parameters(const uint8_t *bytes, int64_t size, ost_parameters *parameters,
                               ost_memory *memory, ost_error *error)
{
    reader file = {bytes, size};
    struct {
        char magic[4];
        int32_t version, count;
    } header;
    if (!read_bytes(&file, &header, sizeof header) || memcmp(header.magic, "OSNN", 4) != 0 ||
        header.count < 1 || header.count > MAX_LAYERS)
        return OST_REJECT(error, "the model is damaged: it has no valid header");
    if (header.version != OST_PARAMETERS_VERSION)
        return OST_REJECT(error, "the model's format is version %d, and this Osteo reads %d",
                          header.version, OST_PARAMETERS_VERSION);
    *parameters = (ost_parameters){header.count, OST_KEEP(memory, ost_dense, header.count)};
    if (memory->failed)
        return OST_NO_MEMORY;
    for (int32_t i = 0; i < header.count; i++)
        OST_TRY(read_layer(&file, i, &parameters->layers[i], memory, error));
    return file.left == 0 ? OST_OK
                          : OST_REJECT(error, "the model is damaged: it runs past its last layer");
}
