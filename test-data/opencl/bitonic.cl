typedef enum { DOWN, UP } Direction;

void order(local void* first, local void* second, Direction direction) {
    local uint *a = first, *b = second;
    const uint2 pair = (uint2)(*a, *b), new = (pair.x < pair.y) == (direction == UP) ? pair : pair.yx;
    *a = new.even;
    *b = new.odd;
}

// One group sorts 128 keys.
kernel void bitonic(global uint* keys) {
    local uint sorted[128];
    const uint t = get_local_id(0);
    vstore2(vload2(t, keys), t, sorted);
    for (uint run = 2; run <= 128; run *= 2)
        for (uint gap = run / 2; gap; gap /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            const uint low = 2 * t - (t & (gap - 1));
            order(&sorted[low], &sorted[low + gap], !(low & run));
        }
    barrier(CLK_LOCAL_MEM_FENCE);
    vstore2(vload2(t, sorted), t, keys);
}
