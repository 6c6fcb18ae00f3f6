// Each body is a position, with its mass in `w`.
inline float3 pull(float4 on, float4 by) {
    const float3 offset = by.xyz - on.xyz;
    return offset * by.w * pown(rsqrt(dot(offset, offset) + 0.1f), 3);
}

kernel void nbody(global const float4* bodies, global float4* accelerations) {
    local float4 tile[32];
    const float4 this = bodies[get_global_id(0)];
    float3 sum = 0;
    for (size_t group = 0; group < get_num_groups(0); ++group) {
        event_t copied = async_work_group_copy(tile, bodies + 32 * group, 32, 0);
        wait_group_events(1, &copied);
        for (int i = 0; i < 32; ++i) sum += pull(this, tile[i]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    accelerations[get_global_id(0)].xyz = sum;
    accelerations[get_global_id(0)].w = length(sum);
}
