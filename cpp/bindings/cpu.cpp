// Says which SIMD builds this processor and its operating system can run. It is a module of its
// own, built for the baseline, because merely loading a wider build could crash.
#include <Python.h>

#if defined(_MSC_VER) && defined(_M_X64)
#include <intrin.h>
#endif

namespace {

// 0: baseline only; 1: AVX2 and FMA; 2: AVX-512 F, DQ and BW too.
long simd_level() {
#if defined(__x86_64__) && !defined(_MSC_VER)
  // These built-ins also check that the system saves the wide registers.
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return 0;
  if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512dq")) return 1;
  return __builtin_cpu_supports("avx512bw") ? 2 : 1;
#elif defined(_M_X64)
  int basic[4], extended[4];
  __cpuid(basic, 1);
  __cpuidex(extended, 7, 0);
  const auto has = [](unsigned long long word, unsigned long long bits) {
    return (word & bits) == bits;
  };
  if (!has(basic[2], 1 << 12 | 1 << 27 | 1 << 28)) return 0;  // FMA, OSXSAVE, AVX
  if (!has(_xgetbv(0), 0x06) || !has(extended[1], 1 << 5)) return 0;
  // /arch:AVX512 may use F, DQ, CD, BW and VL.
  return has(_xgetbv(0), 0xe6) && has(extended[1], 0xd0030000) ? 2 : 1;
#else
  return 0;
#endif
}

PyModuleDef definition{
    PyModuleDef_HEAD_INIT, "_cpu", nullptr, -1, nullptr, nullptr, nullptr, nullptr, nullptr};

}  // namespace

PyMODINIT_FUNC PyInit__cpu() {
  PyObject* module = PyModule_Create(&definition);
  if (module && PyModule_AddIntConstant(module, "SIMD_LEVEL", simd_level()) != 0) Py_CLEAR(module);
  return module;
}
