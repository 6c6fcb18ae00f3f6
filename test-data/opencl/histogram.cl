#pragma OPENCL EXTENSION cl_khr_local_int32_base_atomics : enable
enum { BINS = 16 };

// Counts bytes by their high nibble, and finds the largest.
void kernel histogram(global const uchar4* bytes, global uint* bins, volatile global uint* largest) {
    local uint counts[BINS];
    if (get_local_id(0) < BINS) counts[get_local_id(0)] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    const uchar4 four = bytes[get_global_id(0)], class = four >> (uchar4)(4);
    atomic_inc(&counts[class.x]);
    atomic_inc(&counts[class.y]);
    atomic_inc(counts + class.s2);
    atomic_inc(counts + class.s3);
    const uchar2 two = max(four.lo, four.hi);
    atomic_max(largest, max(two.x, two.y));
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) < BINS) atomic_add(&bins[get_local_id(0)], counts[get_local_id(0)]);
}
