#include "growelm/losses/loss.hpp"
#include "growelm/losses/row_loss.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

template <class T>
void gap(const LossRun<T>& run) {
  const auto [t, roots, y, count, shape] = run;
  for (Index i = 0; i < count; ++i) y[i] = t[i] - y[i];
}

// Half the squared error.
double squared_slopes(const RowRun& rows, Block<float> gradient, Block<float> curvature) {
  double value = 0;
  for (Index j = 0; j < rows.Y.cols(); ++j) {
    const auto error = (rows.Y.col(j) - rows.T.col(j)).array();
    gradient.col(j) = rows.w * error;
    curvature.col(j) = rows.w;
    value += (gradient.col(j).array() * error).sum() / 2;
  }
  return value;
}

}  // namespace

RowLoss squared_loss() { return {"squared_error", squared_slopes, nullptr, 1}; }

Loss squared_error() {
  return {"squared_error", {kSquareOf<float, gap>, kSquareOf<double, gap>}, 0, 0};
}

}  // namespace growelm::GROWELM_SIMD
