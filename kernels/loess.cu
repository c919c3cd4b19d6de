// R's loess(y ~ p), for a batch of curves. gputune/metrics/loess_host.py is the NumPy twin.
//
// x is vectors x rows, each vector sorted. There is either one vector for each curve, or one vector that
// all the curves share, as bootstrap replicates do. Every vector has MOST_VERTICES vertices, of which the
// spare ones repeat the last.

struct Cell {
    i64 first, last;
    double low, high;
};

// The middle of a cell, or the nearest end of a run of ties if the search for one stays in the cell.
__device__ i64 cut_of(const double* x, i64 rows, Cell cell) {
    const i64 middle = (cell.first + cell.last) / 2;
    if (x[middle] != x[middle + 1]) return middle;
    const i64 up = count_below(x, rows, x[middle], true) - 1, down = count_below(x, rows, x[middle], false) - 1;
    const i64 cut = up - middle <= middle - down ? up : down;
    return cell.first <= cut && cut < cell.last ? cut : middle;
}

// The distance to the farthest of the nearest three quarters, widened if ties leave nothing inside.
__device__ double radius_of(const double* x, i64 rows, double vertex) {
    const i64 span = (i64)fmax(0.75 * rows + 1e-5, 1.0);
    i64 low = 0, high = rows - span;
    while (low < high) {
        const i64 middle = (low + high) / 2;
        if (vertex - x[middle] <= x[middle + span] - vertex) high = middle;
        else low = middle + 1;
    }
    const double reach = fmax(vertex - x[low], x[low + span - 1] - vertex);
    const double nearest = fmax(fmax(x[0] - vertex, vertex - x[rows - 1]), 0.0);
    return reach > nearest ? reach : fmax(2 * nearest, 1e-100);
}

// One thread for each vector: the corners of R's k-d tree in rising order, and their radii.
KERNEL windows(const double* x, i64 vectors, i64 rows, double* vertex, double* radius) {
    const i64 vector = (i64)blockIdx.x * THREADS + threadIdx.x;
    if (vector >= vectors) return;
    x += vector * rows;
    vertex += vector * MOST_VERTICES;
    radius += vector * MOST_VERTICES;

    const double margin = 0.005 * fmax(x[rows - 1] - x[0], 1e-10);
    const i64 leaf = (i64)fmax(rows * 0.75 * 0.2, 1.0);
    vertex[0] = x[0] - margin;
    vertex[1] = x[rows - 1] + margin;
    Cell cells[MOST_VERTICES];
    cells[0] = Cell{0, rows - 1, vertex[0], vertex[1]};
    int found = 2, waiting = 1;
    while (waiting > 0 && found < MOST_VERTICES) {
        const Cell cell = cells[--waiting];
        if (cell.last - cell.first + 1 <= leaf) continue;
        const i64 cut = cut_of(x, rows, cell);
        if (!(cell.low < x[cut] && x[cut] < cell.high)) continue;
        int place = found++;
        for (; vertex[place - 1] > x[cut]; --place) vertex[place] = vertex[place - 1];
        vertex[place] = x[cut];
        cells[waiting++] = Cell{cell.first, cut, cell.low, x[cut]};
        cells[waiting++] = Cell{cut + 1, cell.last, x[cut], cell.high};
    }
    for (int k = 0; k < MOST_VERTICES; ++k) {
        if (k >= found) vertex[k] = vertex[k - 1];
        radius[k] = k < found ? radius_of(x, rows, vertex[k]) : radius[k - 1];
    }
}

// One block for each curve, vertex and chunk: the tricube-weighted sums of mass * t^0..t^4 and of
// events * t^0..t^2. A null `mass` is one for every row. Spare vertices get zeros.
KERNEL window_sums(const double* x, i64 vectors, i64 rows, const double* mass, const double* events,
                   const double* vertex, const double* radius, i64 chunks, double* sums) {
    const i64 chunk = blockIdx.x % chunks, k = blockIdx.x / chunks % MOST_VERTICES;
    const i64 curve = blockIdx.x / chunks / MOST_VERTICES, vector = curve % vectors;
    const i64 window = vector * MOST_VERTICES + k;
    x += vector * rows;
    sums += 8 * (i64)blockIdx.x;
    if (k > 0 && vertex[window] == vertex[window - 1]) {
        if (threadIdx.x < 8) sums[threadIdx.x] = 0;
        return;
    }

    const double at = vertex[window], reach = radius[window], centre = fmin(fmax(at, x[0]), x[rows - 1]);
    double sum[8] = {0};
    for (i64 i = chunk * THREADS + threadIdx.x; i < rows; i += chunks * THREADS) {
        const double distance = fabs(x[i] - at);
        if (distance >= reach) continue;
        const double u = distance / reach, near = 1 - u * u * u, t = (x[i] - centre) / reach;
        const double all = mass ? mass[curve * rows + i] : 1, hits = events[curve * rows + i];
        double term = near * near * near;
        for (int power = 0; power < 5; ++power, term *= t) {
            sum[power] += all * term;
            if (power < 3) sum[5 + power] += hits * term;
        }
    }
    write_block_sums(sum, sums, 1);
}

// One block for each curve and chunk: cubic Hermite pieces at the points x, and NaN beyond the vertices.
KERNEL interpolate(const double* x, i64 vectors, i64 points, const double* vertex, const double* value,
                   const double* slope, i64 chunks, double* fitted) {
    const i64 chunk = blockIdx.x % chunks, curve = blockIdx.x / chunks, vector = curve % vectors;
    x += vector * points;
    vertex += vector * MOST_VERTICES;
    value += curve * MOST_VERTICES;
    slope += curve * MOST_VERTICES;
    fitted += curve * points;

    for (i64 i = chunk * THREADS + threadIdx.x; i < points; i += chunks * THREADS) {
        if (!(vertex[0] <= x[i] && x[i] <= vertex[MOST_VERTICES - 1])) {
            fitted[i] = not_a_number();
            continue;
        }
        const i64 k = count_below(vertex + 1, MOST_VERTICES - 1, x[i], false);
        const double width = vertex[k + 1] - vertex[k], t = (x[i] - vertex[k]) / width;
        const double left = slope[k] * width, right = slope[k + 1] * width, rise = value[k + 1] - value[k];
        fitted[i] = value[k] + t * (left + t * (3 * rise - 2 * left - right + t * (left + right - 2 * rise)));
    }
}
