#include "growelm/distil/distil.hpp"

#include "bindings/common.hpp"

namespace growelm::GROWELM_SIMD {

void bind_distil(py::module_& module) {
  py::class_<Prices>(module, "Prices", py::module_local())
      .def(py::init<double, double, double, Vector>(), py::kw_only(), "node"_a, "weight"_a,
           "placed_weight"_a, "features"_a);
  py::class_<Allowance>(module, "Allowance", py::module_local())
      .def(py::init<double, double, std::optional<double>>(), py::kw_only(), "bytes"_a,
           "multiplications"_a, "seconds"_a);
  module.def(
      "distil",
      [](const ConstBlock<float>& features, const ConstBlock<float>& targets,
         const std::string& loss, const Vector& signs, const Prices& prices,
         const Allowance& allowance, Index max_nodes, std::uint64_t seed, int threads) {
        const Distilled found =
            run_released(threads, allowance.multiplications, [&](ThreadPool& workers) {
              return distil(features, targets, find_named(losses(), loss), signs, prices, allowance,
                            max_nodes, seed, workers);
            });
        return std::tuple(found.features, found.nodes, found.coef, found.intercept);
      },
      "features"_a, "targets"_a, "loss"_a, "signs"_a, "prices"_a, "allowance"_a, py::kw_only(),
      "max_nodes"_a, "seed"_a, "threads"_a);
}

}  // namespace growelm::GROWELM_SIMD
