// Bindings of the steps of boosting. Each is short, and releases the GIL.
#include "growelm/forest/boosting.hpp"

#include "bindings/common.hpp"
#include "growelm/forest/bins.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

using Floats = ConstBlock<float>;
using Weights = Eigen::Ref<const Eigen::VectorXf>;
using Shape = std::tuple<std::vector<double>, double, double>;  // the fields of a LossShape

// Calls use(the loss, the rows).
template <class Use>
auto on_rows(Use use) {
  return [use](const std::string& loss, const Shape& shape, const Floats& Y, const Floats& T,
               const Weights& w) {
    if (Y.rows() != T.rows() || Y.cols() != T.cols() || Y.rows() != w.size() ||
        std::get<0>(shape).empty())
      throw std::invalid_argument("The outputs, the targets and the weights do not match.");
    return use(find_named(losses(), loss),
               LossRows{Y,
                        T,
                        {w.data(), w.size()},
                        {std::get<0>(shape), std::get<1>(shape), std::get<2>(shape)}});
  };
}

}  // namespace

void bind_boosting(py::module_& module) {
  const auto step = [&](const char* name, auto function) {
    module.def(name, function, py::call_guard<WithoutGil>());
  };
  step("find_thresholds", [](const Weights& x, Index max_bins) {
    return find_thresholds({x.begin(), x.end()}, max_bins);
  });
  step("find_bins", [](const Floats& x, const Floats& thresholds) {
    Matrix<Bin> bins(x.rows(), x.cols());
    for (Index c = 0; c < x.cols(); ++c)
      find_bins(thresholds.col(c).data(), thresholds.col(c).array().isFinite().count(),
                x.col(c).data(), bins.col(c).data(), x.rows());
    return bins;
  });
  step("derivatives", on_rows(derivatives_of));
  step("loss_shape", on_rows([](const Loss& loss, const LossRows& rows) {
         const LossShape shape = loss.shape_for ? loss.shape_for(rows) : rows.shape;
         return Shape{shape.parameters, shape.width, shape.gain};
       }));
  step("draw_samples", &draw_samples);
  step("add_steps", &add_steps);
  step("grow_greedy", &grow_greedy);
  step("grow_randomised", &grow_randomised);
  step("find_leaves", [](const Outline& tree, const ConstBlock<Bin>& bins) {
    return find_leaves({tree, bins.cols()}, bins);
  });
  step("sum_by_leaf", &sum_by_leaf);
  step("newton_steps",
       [](const Outline& tree, const ConstBlock<double>& sums, double ridge, double doubt) {
         return newton_steps({tree, std::numeric_limits<std::int32_t>::max()}, sums, ridge, doubt);
       });
}

}  // namespace growelm::GROWELM_SIMD
