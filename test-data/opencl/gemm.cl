#define TILE 8

static float partial_product(__local const float* row, __local const float (*columns)[TILE], int column) {
    float sum = 0;
#pragma unroll
    for (int k = 0; k < TILE; k++) sum += row[k] * columns[k][column];
    return sum;
}

// The matrices are square, and `n` is a multiple of the tile.
__attribute__((reqd_work_group_size(TILE, TILE, 1)))
__kernel void gemm(int n, __global const float* a, __global const float* b, __global float* c) {
    __local float tile_a[TILE][TILE], tile_b[TILE][TILE];
    const int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int base = 0; base < n; base += TILE) {
        tile_a[y][x] = a[row * n + base + x];
        tile_b[y][x] = b[(base + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += partial_product(tile_a[y], tile_b, x);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + column] = sum;
}
