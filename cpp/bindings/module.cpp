#include "bindings/common.hpp"
#include "growelm/fit.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

template <class Entry>
py::tuple names_in(const std::vector<Entry>& entries) {
  py::list names;
  for (const Entry& entry : entries) names.append(entry.name);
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
  module.attr("SAMPLERS") = names_in(samplers());
  module.attr("SOLVERS") = py::tuple(py::cast(solver_names()));
  module.attr("VECTOR_BITS") = 8 * sizeof(Eigen::internal::packet_traits<double>::type);
  module.attr("EIGEN_VERSION") = EIGEN_VERSION_STRING;
  bind_rows(module);
  bind_network(module);
  bind_factor(module);
  bind_fit(module);
  bind_pseudoinverse(module);
  bind_automatic(module);
}

}  // namespace
}  // namespace growelm::GROWELM_SIMD

PYBIND11_MODULE(GROWELM_MODULE, module) { growelm::GROWELM_SIMD::bind_all(module); }
