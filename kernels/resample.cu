// Poisson bootstrap sums over cells of sorted rows. gputune/metrics/resample.py is the NumPy twin.

// SplitMix64. Each 16 bits of the result decide one count.
__device__ u64 hash_of(u64 unit, u64 key) {
    u64 z = unit * 0x9E3779B97F4A7C15ULL + key;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL;
    return z ^ (z >> 31);
}

// One block for each column, cell and quad of replicates. Replicate 0 counts every row once.
//
// columns  columns x rows
// starts   where each cell begins, and then the number of rows
// keys     one for each quad
// limits   the Poisson distribution function at 0..7, times 2^16
// sums     columns x replicates x cells
KERNEL cell_sums(const double* columns, const i64* unit, i64 rows, const i64* starts, i64 cells,
                 const u64* keys, i64 quads, const i64* limits, double* sums) {
    const i64 quad = blockIdx.x % quads, cell = blockIdx.x / quads % cells, column = blockIdx.x / quads / cells;
    int limit[8];
    for (int k = 0; k < 8; ++k) limit[k] = (int)limits[k];

    double sum[4] = {0};
    for (i64 i = starts[cell] + threadIdx.x; i < starts[cell + 1]; i += THREADS) {
        const u64 bits = hash_of(unit[i], keys[quad]);
        const double value = columns[column * rows + i];
        for (int j = 0; j < 4; ++j) {
            const int uniform = (int)(bits >> (16 * j) & 0xFFFF);
            int count = 0;
            for (int k = 0; k < 8; ++k) count += uniform >= limit[k];
            sum[j] += (quad == 0 && j == 0 ? 1 : count) * value;
        }
    }
    write_block_sums(sum, sums + (column * quads + quad) * 4 * cells + cell, cells);
}
