__constant float weights[3] = {0.25, 0.5, 0.25};

// Blurs a row of RGBA pixels, brightens it and swaps red with blue.
__kernel void blur(__global const uchar* source, __global uchar4* target, __constant float* gain) {
    const int x = get_global_id(0), last = get_global_size(0) - 1;
    float4 sum = (float4)(0.0f);
    for (int tap = -1; tap <= 1; ++tap) sum += weights[tap + 1] * convert_float4(vload4(clamp(x + tap, 0, last), source));
    target[x] = convert_uchar4_sat_rte((float4)(sum.zyx * *gain, sum.w));
}
