// Each group sums its share in a buffer that the host sizes.
kernel void reduce(global const int* values, int count, local int* scratch, global int* sums) {
    const uint self = get_local_id(0);
    scratch[self] = get_global_id(0) < count ? values[get_global_id(0)] : 0;
    for (uint stride = get_local_size(0) / 2; stride > 0; stride /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (self < stride) scratch[self] += scratch[self + stride];
    }
    if (self == 0) sums[get_group_id(0)] = scratch[0];
}
