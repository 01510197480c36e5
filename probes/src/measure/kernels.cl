// The measuring kernels. ptx.rs has the same ones in PTX, and backend.rs defines the constants.

#define KERNEL(name) kernel void name(global uint *data, global uint *output, uint number, local uint *shared)

// Gives each word its index.
KERNEL(fill_words) { data[get_global_id(0)] = get_global_id(0); }

// Each block adds up a stretch of its own, with neighbouring threads on neighbouring vectors.
KERNEL(sum_words) {
    global const uint4 *vectors = (global const uint4 *)data +
                                  get_group_id(0) * get_local_size(0) * VECTORS_PER_THREAD + get_local_id(0);
    uint4 sum = 0;
#pragma unroll 16
    for (int index = 0; index < VECTORS_PER_THREAD; index++) {
        sum += vectors[index * get_local_size(0)];
    }
    output[get_global_id(0)] = sum.x + sum.y + sum.z + sum.w;
}

// Independent chains of x * 1 + 1, for `number` rounds. The compiler cannot know that the factor is 1.
#define CHAIN(name, real)                                                                                    \
    KERNEL(name) {                                                                                           \
        real one = 1 + (number >> 31), chains[CHAINS];                                                       \
        uint sum = 0;                                                                                        \
        _Pragma("unroll") for (int chain = 0; chain < CHAINS; chain++) chains[chain] =                       \
            get_local_id(0) + chain;                                                                         \
        for (uint round = 0; round < number; round++) {                                                      \
            _Pragma("unroll") for (int step = 0; step < STEPS_PER_ROUND * CHAINS; step++) {                  \
                chains[step % CHAINS] = chains[step % CHAINS] * one + one;                                   \
            }                                                                                                \
        }                                                                                                    \
        _Pragma("unroll") for (int chain = 0; chain < CHAINS; chain++) sum += (uint)chains[chain];           \
        output[get_global_id(0)] = sum;                                                                      \
    }

CHAIN(chain_fp32, float)
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
CHAIN(chain_fp64, double)
#endif

// The last thread passes `number` to all by the last of that many shared words.
// The low byte is for the warp size, which OpenCL leaves to each kernel's compiler.
KERNEL(prove_limits) {
    if (get_local_id(0) == get_local_size(0) - 1) {
        shared[number - 1] = number;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    output[get_global_id(0)] = shared[number - 1] << 8;
}

KERNEL(do_nothing) {}
