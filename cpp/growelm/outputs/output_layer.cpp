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

OutputLayer::OutputLayer(const Loss& loss, const Nodes& nodes, Factor& grown, Passes& training,
                         Team& team)
    : loss_(loss),
      nodes_(nodes),
      grown_(grown),
      training_(training),
      team_(team),
      equations_(grown.R.cols(), grown.Z.cols()),
      one_(grown.layout, grown.R.cols() - 1, 0, grown.total_weight),
      other_(grown.layout, grown.R.cols() - 1, 0, grown.total_weight),
      weights_(grown.R.cols(), 2 * grown.layout.outputs),
      trial_weights_(grown.R.cols(), grown.layout.outputs),
      right_side_(grown.R.cols(), grown.layout.outputs) {}

void OutputLayer::solve(const RidgeRule& choose_ridge) {
  const ConstBlock<double> earlier = weights();
  size_ = grown_.size;
  if (!loss_.is_least_squares()) gather_descent(earlier, 0);
  choose_ridge(*this);
  descend();
  if (loss_.on<float>().next_width) follow_errors();
}

void OutputLayer::follow_errors() {
  Loss gauge = loss_;
  std::apply([](auto&... kernels) { ((kernels.value = kernels.next_width), ...); }, gauge.kernels);
  loss_.shape.width = score_under(gauge, training_, weights()).loss;
}

bool OutputLayer::try_ridge(double ridge) {
  trial_ = accepted_ == &one_ ? &other_ : &one_;
  if (ridge == grown_.ridge) {
    trial_ = &grown_;
  } else if (needs_reflections(grown_, ridge)) {
    trial_->leading(size_).assign(grown_.reduced());
    trial_->ridge = grown_.ridge;
    trial_->restart(size_);
    raise_ridge(*trial_, ridge, team_);
  } else {
    equations_.follow(grown_);
    if (!equations_.factorise(size_, ridge, *trial_)) return false;
  }
  auto B = trial_weights_.topRows(size_);
  if (!loss_.is_least_squares()) return solve_descent(*trial_, B), true;
  trial_->solve(B);
  if (ridge <= grown_.ridge) return true;

  // One step of refinement, from the grown factor, wins back the digits of the normal equations.
  const auto R = grown_.R.topLeftCorner(size_, size_);
  auto step = weights_.topRightCorner(size_, B.cols()), right_side = right_side_.topRows(size_);
  step = grown_.Z.topLeftCorner(size_, B.cols());
  multiply<double>(R, B, step, Into::subtract);
  right_side = (grown_.ridge - ridge) * B;
  right_side.topRows(layout().intercept).setZero();
  add_cross<double>(R, step, right_side);
  solve_descent(*trial_, step);
  B += step;
  return true;
}

void OutputLayer::accept() {
  accepted_ = trial_;
  weights_.topLeftCorner(size_, layout().outputs) = trial_weights();
}

Score OutputLayer::score(Passes& rows, const ConstBlock<double>& weights) const {
  const auto [value, error] = score_under(loss_, rows, weights);
  return {std::pow(value, loss_.power), error};
}

Score OutputLayer::score_under(const Loss& loss, Passes& rows,
                               const ConstBlock<double>& weights) const {
  Eigen::Matrix<double, Passes::kSums, 1> sums;
  rows.scores(nodes_, weights.rows() - layout().intercept, loss, weights, weights.topRows(0), sums);
  return {sums[Passes::kLoss] / (sums[Passes::kWeight] * static_cast<double>(layout().outputs)),
          layout().error_of(sums[Passes::kError] / sums[Passes::kWeight])};
}

void OutputLayer::gather_descent(const ConstBlock<double>& weights, double momentum) {
  right_side_.topRows(size_).setZero();
  training_.descent(nodes_, size_ - layout().intercept, loss_, weights, momentum,
                    right_side_.topRows(size_));
}

void OutputLayer::solve_descent(const Factor& factor, Block<double> out) const {
  out = right_side_.topRows(size_);
  solve_upper_transposed(factor.R.topLeftCorner(size_, size_), out);
  solve_upper(factor.R.topLeftCorner(size_, size_), out);
}

// Each pass solves with the same factor for new targets, with Nesterov's momentum.
void OutputLayer::descend() {
  const Index m = layout().outputs;
  const int passes = m == 1 ? loss_.passes_for_one : loss_.passes_for_many;
  auto B = weights_.topRows(size_);
  for (int pass = 0; pass < passes && size_ > layout().intercept; ++pass) {
    gather_descent(B.leftCols(pass == 0 ? m : 2 * m), pass / (pass + 3.0f));
    B.rightCols(m) = B.leftCols(m);
    solve_descent(*accepted_, B.leftCols(m));
  }
}

}  // namespace growelm::GROWELM_SIMD
