#include "growelm/outputs/output_layer.hpp"

#include "growelm/linalg/products.hpp"
#include "growelm/linalg/triangular.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

// The normal equations serve while no column's ‖h‖² passes the ridge by more than this.
constexpr double kMostOverRidge = 1e10;

bool needs_reflections(const Factor& factor, double ridge) {
  for (Index j = factor.layout.intercept; j < factor.size && ridge > factor.ridge; ++j)
    if (factor.R.col(j).head(j + 1).squaredNorm() > kMostOverRidge * ridge) return true;
  return false;
}

}  // namespace

OutputLayer::OutputLayer(Factor& grown, ThreadPool& workers)
    : grown_(grown),
      workers_(workers),
      equations_(grown.size, grown.Z.cols()),
      one_(grown.layout, grown.nodes(), 0, grown.total_weight),
      other_(grown.layout, grown.nodes(), 0, grown.total_weight),
      trial_weights_(grown.size, grown.layout.outputs) {}

bool OutputLayer::try_ridge(double ridge) {
  const Index size = grown_.size;
  trial_ = accepted_ == &one_ ? &other_ : &one_;
  if (ridge == grown_.ridge) {
    trial_ = &grown_;
  } else if (needs_reflections(grown_, ridge)) {
    trial_->leading(size).assign(grown_.reduced());
    trial_->ridge = grown_.ridge;
    trial_->restart(size);
    raise_ridge(*trial_, ridge, workers_);
  } else {
    equations_.follow(grown_);
    if (!equations_.factorise(size, ridge, *trial_)) return false;
  }
  Matrix<double>& B = trial_weights_;
  trial_->solve(B);
  if (ridge <= grown_.ridge) return true;

  // One step of iterative refinement, from the grown factor, wins back the digits of the normal
  // equations.
  const auto R = grown_.R.topLeftCorner(size, size);
  Matrix<double> residual = grown_.Z.topLeftCorner(size, B.cols()),
                 step = (grown_.ridge - ridge) * B;
  multiply<double>(R, B, residual, Into::subtract);
  step.topRows(grown_.layout.intercept).setZero();
  add_cross<double>(R, residual, step);
  solve_upper_transposed(trial_->R.topLeftCorner(size, size), step);
  solve_upper(trial_->R.topLeftCorner(size, size), step);
  B += step;
  return true;
}

void OutputLayer::accept() {
  accepted_ = trial_;
  weights_ = trial_weights_;
}

}  // namespace growelm::GROWELM_SIMD
