#include "backends/cpu/isa.h"

const EntryPoints *const *usable_entry_points(void) {
#ifdef CAUSTICA_X86
    static const EntryPoints *const all[] = {&entry_points_avx512, &entry_points_avx2,
                                             &entry_points_baseline, NULL};
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return all + 2;
    bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                  __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
    return avx512 ? all : all + 1;
#else
    static const EntryPoints *const all[] = {&entry_points_baseline, NULL};
    return all;
#endif
}
