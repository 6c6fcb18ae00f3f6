#pragma OPENCL EXTENSION cl_khr_fp64 : enable

struct Market {
    double rate, volatility;
};

static double2 normal_distribution(double2 x) { return 0.5 * erfc(-x * M_SQRT1_2); }

// The Black-Scholes prices of a call and a put, with a strike of 100 and a year to run.
__kernel void options(struct Market market, __global const double* spots, __global double2* prices) {
    const double spot = spots[get_global_id(0)], strike = 100 * exp(-market.rate);
    const double2 d = log(spot / strike) / market.volatility + (double2)(0.5, -0.5) * market.volatility;
    const double2 legs = (double2)(spot, -strike);
    prices[get_global_id(0)] = (double2)(dot(legs, normal_distribution(d)), -dot(legs, normal_distribution(-d)));
}
