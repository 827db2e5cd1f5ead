#include "bindings/common.hpp"
#include "growelm/calibration.hpp"
#include "growelm/ridge.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

Factor make_factor(const Layout& layout, const ConstBlock<double>& R, const ConstBlock<double>& Z,
                   const Vector& rss, double ridge, double total_weight) {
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

Matrix<double> calibrate(Factor& factor, const std::string& activation,
                         const ConstBlock<double>& parameters, const BoundRows& sample,
                         const std::vector<Index>& sizes, Matrix<double> earlier, int threads) {
  std::vector<Sharpness> estimates;
  for (const auto& row : earlier.rowwise()) estimates.push_back({row[0], row[1]});
  if (parameters.cols() != factor.nodes() || estimates.size() != sizes.size())
    throw std::invalid_argument("The nodes, the factor and the calibration do not match.");
  run_released(threads, sample.multiplications(factor.size), [&](Team& team) {
    const Nodes nodes(find_activation(activation), parameters);
    calibrate_sizes(factor, nodes, sample, sizes, estimates, team);
  });
  for (Index k = 0; k < earlier.rows(); ++k)
    earlier.row(k) << estimates[k].value, estimates[k].firmness;
  return earlier;
}

}  // namespace

void bind_factor(py::module_& module) {
  py::class_<Factor>(module, "Factor", py::module_local())
      .def(py::init(&make_factor))
      .def_readwrite("ridge", &Factor::ridge)
      .def("arrays",
           [](Factor& factor) {
             const Triangle parts = factor.triangle();
             return std::tuple(Matrix<double>(parts.R), Matrix<double>(parts.Z), factor.rss);
           })
      .def("solve",
           [](const Factor& factor) {
             Matrix<double> weights(factor.size, factor.layout.outputs);
             run_alone([&](Team&) { factor.solve(weights); });
             return weights;
           })
      .def("inverse",
           [](Factor& factor) {
             return run_alone([&](Team& team) { return Matrix<double>(factor.inverse(team)); });
           })
      .def("error_path",
           [](Factor& factor) {
             Vector path(factor.nodes() + 1);
             run_alone([&](Team& team) { factor.error_path(0, path, team); });
             return path;
           })
      .def("ridge_profile",
           [](const Factor& factor, const Vector& ridges) {
             auto profile =
                 run_alone([&](Team& team) { return ridge_profile(factor, ridges, team); });
             return std::tuple(profile.freedom, profile.rss);
           })
      .def("raise_ridge",
           [](Factor& factor, double ridge) {
             run_alone([&](Team& team) { raise_ridge(factor, ridge, team); });
           })
      .def("absorb",
           [](Factor& factor, Factor& other) {
             if (other.size != factor.size || other.Z.cols() != factor.Z.cols())
               throw std::invalid_argument("The factors have different shapes.");
             run_alone(
                 [&](Team& team) { absorb_triangle(factor.triangle(), other.triangle(), team); });
           })
      .def("calibrate", &calibrate);

  module.def("fit_sharpness", [](const ConstBlock<double>& outputs, const ConstBlock<double>& codes,
                                 const Vector& weights) {
    return run_alone([&](Team&) { return fit_sharpness(outputs, codes, weights, {}).value; });
  });
}

}  // namespace growelm::GROWELM_SIMD
