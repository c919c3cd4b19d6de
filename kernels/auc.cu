// The Mann-Whitney count behind the AUC, for a batch of prediction vectors. A tie is half a win.
//
// p        vectors x rows
// others   the rows of the larger class; `mass` holds their weights, or is null
// ranked   vectors x fewer: the smaller class's predictions, sorted; `running` holds the running
//          totals of their weights, or is null
// wins     vectors x chunks, one for each block: the weight of the pairs that the larger class wins
template <typename T>
__device__ void count_wins(const T* p, i64 rows, const i64* others, const double* mass, i64 size,
                           const T* ranked, const double* running, i64 fewer, i64 chunks, double* wins) {
    const i64 vector = blockIdx.x / chunks, chunk = blockIdx.x % chunks;
    p += vector * rows;
    ranked += vector * fewer;
    if (running) running += vector * fewer;

    double sum[1] = {0};
    for (i64 i = chunk * THREADS + threadIdx.x; i < size; i += chunks * THREADS) {
        const T x = p[others[i]];
        const i64 below = count_below(ranked, fewer, x, false);
        const bool tied = below < fewer && ranked[below] == x;
        const i64 through = tied ? count_below(ranked, fewer, x, true) : below;
        if (running)
            sum[0] += 0.5 * mass[i] * ((below ? running[below - 1] : 0) + (through ? running[through - 1] : 0));
        else
            sum[0] += 0.5 * (below + through);
        if (x != x || (i < fewer && ranked[i] != ranked[i])) sum[0] = not_a_number();
    }
    write_block_sums(sum, wins + blockIdx.x, 1);
}

KERNEL wins_float32(const float* p, i64 rows, const i64* others, const double* mass, i64 size,
                    const float* ranked, const double* running, i64 fewer, i64 chunks, double* wins) {
    count_wins(p, rows, others, mass, size, ranked, running, fewer, chunks, wins);
}

KERNEL wins_float64(const double* p, i64 rows, const i64* others, const double* mass, i64 size,
                    const double* ranked, const double* running, i64 fewer, i64 chunks, double* wins) {
    count_wins(p, rows, others, mass, size, ranked, running, fewer, chunks, wins);
}
