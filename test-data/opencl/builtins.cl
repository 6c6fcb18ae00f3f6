// The built-in functions at their edges. Writes the first line that gives a wrong answer.
#define CHECK(condition) if (!*failed && !(condition)) *failed = __LINE__
#define NEAR(x, y) (fabs((x) - (y)) < 1e-5f)

struct Pair { int new, class; };
constant struct Pair pairs[] = {{.new = 1, .class = 2}, {3, 4}};

__attribute__((vec_type_hint(float4))) kernel void builtins(global uint* failed) {
    // Zero, but not to the optimiser.
    const int none = *failed;
    const float one = none + 1;
    const float4 v = (float4)(one, -2.5f, 3.5f, 0);

    CHECK(pairs[none].class == 2 && vec_step(v) == 4 && vec_step(int3) == 4 && sizeof(short3) == 8);
    CHECK(get_global_size(none + 3) == 1 && get_local_id(2) == 0 && get_global_offset(0) == 0);

    CHECK(NEAR(sinpi(one * 1000.5f), 1) && cospi(one * 7.5f) == 0 && NEAR(tanpi(one / 4), 1) && NEAR(acospi(-one), 1));
    CHECK(NEAR(rootn(-8 * one, 3), -2) && NEAR(pown(-2 * one, 3), -8) && isnan(powr(-one, 2.0f)) && NEAR(exp10(one), 10));
    CHECK(all(ldexp(v, 1) == 2 * v) && all(fmax(v, 1.0f) == (float4)(1, 1, 3.5f, 1)) && maxmag(one, -2.0f) == -2);
    CHECK(NEAR(native_recip(4 * one), 0.25f) && NEAR(half_sqrt(v).x, 1) && NEAR(degrees(M_PI_F * one) / 180, 1));
    float4 whole;
    CHECK(all(fract(v, &whole) == (float4)(0, 0.5f, 0.5f, 0)) && all(whole == (float4)(1, -3, 3, 0)));
    CHECK(modf(v, &whole).y == -0.5f && whole.y == -2 && NEAR(sincos(v, &whole).w, 0) && NEAR(whole.w, 1));
    int exponent;
    CHECK(frexp(12 * one, &exponent) == 0.75f && exponent == 4 && ilogb(12 * one) == 3);

    CHECK(all(step(1.0f, v) == (float4)(1, 0, 1, 0)) && smoothstep(0.0f, 2.0f, v).x == 0.5f && mix(v, -v, 0.25f).x == 0.5f);
    CHECK(all(sign(v) == (float4)(1, -1, 1, 0)) && all(clamp(v, -1.0f, 2.0f) == (float4)(1, -1, 2, 0)));
    CHECK(all(cross((float3)(one, 0, 0), (float3)(0, 1, 0)) == (float3)(0, 0, 1)) && distance(one, -2.0f) == 3);
    CHECK(NEAR(length((float2)(3e30f, 4e30f) * one) / 5e30f, 1) && NEAR(normalize((float2)(3, 4) * one).x, 0.6f));

    CHECK(abs(INT_MIN + none) == 0x80000000u && abs_diff((char)(none - 128), (char)127) == 255 && hadd(UINT_MAX, none + 1u) == 1u << 31);
    CHECK(add_sat(LONG_MAX, none + 1L) == LONG_MAX && sub_sat((uchar)none, (uchar)1) == 0 && rhadd(none, 1) == 1);
    CHECK(mul_hi(-2L + none, 3L) == -1 && mul_hi(ULONG_MAX + none, ULONG_MAX) == ULONG_MAX - 1 && mad24(none - 2, 3, 1) == -5);
    CHECK(clz((short)(none + 1)) == 15 && ctz((uchar)none) == 8 && popcount((char)(none - 1)) == 8 && rotate(none + 1, -1) == INT_MIN);

    CHECK(all(isless(v, (float4)(0)) == (int4)(0, -1, 0, 0)) && signbit(-one) == 1 && isinf((double2)(one / 0)).y == -1);
    CHECK(bitselect(0xff00 + none, 0x00ff, 0x0f0f) == 0xf00f && select(1, 2, none) == 1 && bitselect(one, -one, -0.0f) == -1);
    CHECK(all(shuffle(v, (uint2)(2, 5)) == (float2)(3.5f, -2.5f)) && as_uint(one) == 0x3f800000 && as_short2(one).y == 0x3f80);

    CHECK(all(convert_int4(v) == (int4)(1, -2, 3, 0)) && all(convert_int4_rte(v) == (int4)(1, -2, 4, 0)));
    CHECK(convert_int_rtp(v.y) == -2 && convert_int_rtn(v.y) == -3 && convert_int_sat(one * 3e9f) == INT_MAX);
    CHECK(convert_uint_sat(NAN * one) == 0 && convert_char_sat(none + 200u) == 127 && convert_ulong_sat(none - 1) == 0);

    local ulong counter;
    counter = 5;
    CHECK(atom_dec(&counter) == 5 && atom_cmpxchg(&counter, 4, 9) == 4 && atom_min(&counter, 7) == 9 && atom_xor(&counter, 1) == 7);
    local atomic_int flag;
    atomic_store(&flag, 3);
    CHECK(atomic_exchange_explicit(&flag, 4, memory_order_acq_rel, memory_scope_work_group) == 3 && atomic_fetch_max(&flag, 1) == 4);
}
