// The integer and relational functions, eight results for each input.
kernel void bits(global const uint* inputs, global uint8* results) {
    const uint x = inputs[get_global_id(0)];
    const char4 bytes = as_char4(x);
    uint8 result = (uint8)(rotate(x, 7u), clz(x), popcount(x), mul_hi(x, 0x9e3779b9u), (uint4)(0));
    result.s4 = as_uint(add_sat(bytes, (char4)(100)));
    result.s5 = as_uint(abs(bytes));
    result.s6 = as_uint(select(bytes, bytes.wzyx, bytes < (char)0));
    result.s7 = 2 * any(bytes) + all(bytes > (char)-100);
    results[get_global_id(0)] = result;
}
