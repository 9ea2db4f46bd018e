#include "sparse/supernodal.h"

static void forward(ost_supernode block, ost_lanes *x)
{
    for (int32_t c = 0; c < block.width; c++) {
        const double *column = block.values + (int64_t)c * block.height;
        ost_lanes known = x[block.rows[c]];
        for (int l = 0; l < OST_LANES; l++)
            known.lane[l] /= column[c];
        x[block.rows[c]] = known;
        for (int32_t r = c + 1; r < block.height; r++) {
            double *row = x[block.rows[r]].lane, entry = column[r];
            for (int l = 0; l < OST_LANES; l++)
                row[l] -= entry * known.lane[l];
        }
    }
}

static void backward(ost_supernode block, ost_lanes *x)
{
    for (int32_t c = block.width - 1; c >= 0; c--) {
        const double *column = block.values + (int64_t)c * block.height;
        ost_lanes sum = x[block.rows[c]];
        for (int32_t r = c + 1; r < block.height; r++) {
            const double *row = x[block.rows[r]].lane;
            for (int l = 0; l < OST_LANES; l++)
                sum.lane[l] -= column[r] * row[l];
        }
        for (int l = 0; l < OST_LANES; l++)
            x[block.rows[c]].lane[l] = sum.lane[l] / column[c];
    }
}

ost_substitution ost_substitution_kernels(void)
{
#if OST_X86
    if (ost_use_avx2())
        return ost_substitution_avx2;
#endif
    return (ost_substitution){forward, backward};
}
