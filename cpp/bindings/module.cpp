#include "bindings/common.hpp"
#include "growelm/growth/fit.hpp"
#include "growelm/linalg/simd.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

template <class List>
py::tuple names_in(const List& entries) {
  py::list names;
  for (const auto& entry : entries) names.append(entry.name);
  return py::tuple(names);
}

void bind_all(py::module_& module) {
  py::register_local_exception_translator([](std::exception_ptr error) {
    try {
      if (error) std::rethrow_exception(error);
    } catch (const OutOfMemory& refusal) {
      PyErr_SetString(PyExc_MemoryError, refusal.what());
    }
  });
  module.attr("ACTIVATIONS") = names_in(activations());
  module.attr("SAMPLERS") = names_in(kSamplers);
  module.attr("SOLVERS") = py::make_tuple("auto") + names_in(kSolvers);
  module.attr("VECTOR_BITS") = 64 * kLanes<double>;
  module.attr("HAS_VNNI") = has_vnni();
  module.attr("EIGEN_VERSION") = EIGEN_VERSION_STRING;
  module.def("memory_limit", &memory_limit);
  py::enum_<Precision>(module, "Precision", py::module_local())
      .value("float64", Precision::float64)
      .value("float32", Precision::float32)
      .value("int16", Precision::int16);
  bind_rows(module);
  bind_network(module);
  bind_factor(module);
  bind_passes(module);
  bind_fit(module);
  bind_boosting(module);
  bind_distil(module);
  bind_pseudoinverse(module);
}

}  // namespace
}  // namespace growelm::GROWELM_SIMD

PYBIND11_MODULE(GROWELM_MODULE, module) { growelm::GROWELM_SIMD::bind_all(module); }
