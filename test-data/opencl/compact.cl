// OpenCL 2.0: a variable of the program, C11 atomics, and a pointer that may be to any memory.
global atomic_uint kept = ATOMIC_VAR_INIT(0);

bool is_prime(const int* n) {
    for (int d = 2; d * d <= *n; ++d)
        if (*n % d == 0) return false;
    return *n > 1;
}

// Gathers the primes in any order. The last work-item to finish writes how many there are.
kernel void compact(global const int* values, global int* primes, global atomic_uint* finished, global uint* count) {
    int copy = values[get_global_linear_id()];
    if (is_prime(&copy) && is_prime(&values[get_global_id(0)]))
        primes[atomic_fetch_add_explicit(&kept, 1, memory_order_relaxed)] = copy;
    work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device);
    uint before = atomic_load(finished);
    while (!atomic_compare_exchange_weak(finished, &before, before + 1)) {}
    if (before + 1 == get_global_size(0)) *count = atomic_load(&kept);
}
