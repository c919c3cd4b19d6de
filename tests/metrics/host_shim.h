// Enough of CUDA to run the kernels on the host. A block's threads are fibers that take turns between
// barriers, in rising order in even blocks and falling order in odd ones, so a missing barrier shows.
#include <math.h>
#include <setjmp.h>
#include <string.h>
#include <ucontext.h>

#include <functional>
#include <utility>

#define __global__
#define __device__
#define __shared__ static

static struct { unsigned x; } threadIdx, blockIdx;

static double __longlong_as_double(long long bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

namespace shim {
constexpr unsigned MOST_THREADS = 1024, STACK = 1 << 16;
static char stacks[MOST_THREADS][STACK];
static jmp_buf scheduler, fibers[MOST_THREADS];
static bool started[MOST_THREADS], finished[MOST_THREADS];
static std::function<void()> body;

__attribute__((noinline)) static void pause() {
    if (!_setjmp(fibers[threadIdx.x])) _longjmp(scheduler, 1);
}

static void fiber() {
    for (;;) {
        body();
        finished[threadIdx.x] = true;
        pause();
    }
}

__attribute__((noinline)) static void resume() {
    if (_setjmp(scheduler)) return;
    if (started[threadIdx.x]) _longjmp(fibers[threadIdx.x], 1);
    started[threadIdx.x] = true;
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack = {stacks[threadIdx.x], 0, STACK};
    makecontext(&context, fiber, 0);
    setcontext(&context);
}

// Returns 1 if a barrier was reached by only some of the threads of a block.
template <typename... Types, size_t... I>
int run(void (*kernel)(Types...), unsigned blocks, unsigned threads, void** arguments, std::index_sequence<I...>) {
    body = [=] { kernel(*static_cast<Types*>(arguments[I])...); };
    for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) {
        memset(finished, 0, sizeof finished);
        unsigned done = 0;
        while (done == 0)
            for (unsigned turn = 0; turn < threads; ++turn) {
                threadIdx.x = blockIdx.x % 2 ? threads - 1 - turn : turn;
                resume();
                done += finished[threadIdx.x];
            }
        if (done < threads) return 1;
    }
    return 0;
}

template <typename... Types>
int run(void (*kernel)(Types...), unsigned blocks, unsigned threads, void** arguments) {
    return run(kernel, blocks, threads, arguments, std::index_sequence_for<Types...>{});
}
}  // namespace shim

#define __syncthreads shim::pause
#define LAUNCHER(name) \
    extern "C" int launch_##name(unsigned blocks, unsigned threads, void** arguments) { \
        return shim::run(name, blocks, threads, arguments); \
    }
