// Bindings of the triangular factor, and of Platt scaling from it.
#include "bindings/common.hpp"
#include "growelm/outputs/platt.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

Factor make_factor(const Problem& problem, const ConstBlock<double>& R, const ConstBlock<double>& Z,
                   const Vector& rss, double ridge, double total_weight) {
  const Layout layout = problem.layout();
  const Index size = R.cols();
  if (R.rows() != size || size < layout.intercept || Z.rows() != size ||
      Z.cols() != layout.targets() || rss.size() != Z.cols())
    throw std::invalid_argument("The factor's arrays have shapes that do not match.");
  Factor factor(layout, size, ridge, total_weight);
  factor.R.topLeftCorner(size, size) = R;
  factor.Z.topRows(size) = Z;
  factor.rss = rss;
  factor.extend(size);
  return factor;
}

template <class Work>
auto run_alone(Work&& work) {
  return run_released(1, 0, work);
}

}  // namespace

void bind_factor(py::module_& module) {
  py::class_<Factor>(module, "Factor", py::module_local())
      .def(py::init(&make_factor))
      .def_readonly("ridge", &Factor::ridge)
      .def("arrays",
           [](Factor& factor) {
             const Reduced parts = factor.reduced();
             // NumPy's allocator asks for huge pages, which a large R repays.
             py::array_t<double, py::array::f_style> R({factor.size, factor.size});
             Eigen::Map<Matrix<double>>(R.mutable_data(), factor.size, factor.size) = parts.R;
             return std::tuple(R, Matrix<double>(parts.Z), factor.rss);
           })
      .def("solve",
           [](const Factor& factor) {
             Matrix<double> weights(factor.size, factor.layout.outputs);
             run_alone([&](ThreadPool&) { factor.solve(weights); });
             return weights;
           })
      .def("inverse",
           [](Factor& factor) {
             return run_alone(
                 [&](ThreadPool& workers) { return Matrix<double>(factor.inverse(workers)); });
           })
      .def("error_path",
           [](Factor& factor, const Vector& units) {
             check_units(units, factor.layout);
             Vector path(factor.nodes() + 1);
             run_alone([&](ThreadPool& workers) { factor.error_path(0, units, path, workers); });
             return path;
           })
      .def("raise_ridge",
           [](Factor& factor, double ridge) {
             run_alone([&](ThreadPool& workers) { factor.raise_ridge(ridge, workers); });
           })
      .def("absorb", [](Factor& factor, Factor& other) {
        if (other.size != factor.size || other.Z.cols() != factor.Z.cols())
          throw std::invalid_argument("The factors have different shapes.");
        run_alone([&](ThreadPool& workers) {
          absorb_reduced(factor.reduced(), other.reduced(), workers);
        });
      });

  module.def("calibrated_sizes", &calibrated_sizes);
  module.def("platt_scaling", [](Factor& factor, const std::string& activation,
                                 const ConstBlock<double>& parameters, const BoundRows& sample,
                                 double batch_weight, const PlattTable& earlier, int threads) {
    if (parameters.rows() != sample.encoding.size() + 1 || parameters.cols() != factor.nodes() ||
        factor.Z.cols() != sample.layout().targets())
      throw std::invalid_argument("The nodes do not match the rows or the factor.");
    return run_released(threads, sample.multiplications(factor.nodes()), [&](ThreadPool& workers) {
      const Nodes nodes(find_named(activations(), activation), sample.layout(), parameters);
      return platt_scaling(factor, nodes, sample, batch_weight, earlier, workers);
    });
  });
}

}  // namespace growelm::GROWELM_SIMD
