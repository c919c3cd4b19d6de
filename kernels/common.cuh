// Put before every kernel file by gputune.metrics.device.source, which also defines THREADS and
// MOST_VERTICES. No kernel uses atomics: sums are added in a fixed order, so results repeat exactly.

typedef long long i64;
typedef unsigned long long u64;

#define KERNEL extern "C" __global__ void

__device__ inline double not_a_number() { return __longlong_as_double(0x7ff8000000000000LL); }

// Adds each of N values over the block, and writes the totals `stride` apart. Every thread must call it.
template <int N>
__device__ void write_block_sums(const double (&values)[N], double* out, i64 stride) {
    __shared__ double partial[N][THREADS];
    for (int k = 0; k < N; ++k) partial[k][threadIdx.x] = values[k];
    for (unsigned half = THREADS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            for (int k = 0; k < N; ++k) partial[k][threadIdx.x] += partial[k][threadIdx.x + half];
    }
    if (threadIdx.x == 0)
        for (int k = 0; k < N; ++k) out[k * stride] = partial[k][0];
}

// How many of the sorted values are below x, or with `or_equal` at most x.
template <typename T>
__device__ i64 count_below(const T* sorted, i64 size, T x, bool or_equal) {
    i64 low = 0, high = size;
    while (low < high) {
        const i64 middle = (low + high) >> 1;
        if (or_equal ? sorted[middle] <= x : sorted[middle] < x) low = middle + 1;
        else high = middle;
    }
    return low;
}
