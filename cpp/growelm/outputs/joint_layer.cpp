#include "growelm/outputs/joint_layer.hpp"

#include <utility>

#include "growelm/base/recipe.hpp"
#include "growelm/linalg/products.hpp"
#include "growelm/linalg/triangular.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

// It keeps the logit of a class finite that no training row has.
constexpr double kRidgeOfIntercept = 1e-6;

double dot(const ConstBlock<double>& a, const ConstBlock<double>& b) {
  return a.cwiseProduct(b).sum();
}

}  // namespace

JointLayer::JointLayer(const RowLoss& loss, double quantile, JointBasis& basis,
                       const ConstBlock<double>& start, const Ridges& ridges, Index most_boxes,
                       Team& team)
    : ridges(ridges),
      shape{quantile},
      loss_(loss),
      basis_(basis),
      team_(team),
      size_(basis.size()),
      B_(size_ + most_boxes, start.cols()),
      factor_(B_.rows(), B_.rows()),
      Y_(basis.all.end, start.cols()),
      along_(Y_.rows(), Y_.cols()),
      trial_(Y_.rows(), Y_.cols()),
      gradient_(Y_.rows(), Y_.cols()),
      curvature_(Y_.rows(), Y_.cols()) {
  B_.setZero();
  Y_.setZero();
  Matrix<double> direction = B_.topRows(size_);
  direction.topRows(start.rows()) = start;
  basis.outputs(direction, basis.all, along_);
  if (loss.has_log_link || loss.shape_for) {  // a line search from 0 would not get there
    B_.topRows(size_) = direction;
    Y_.noalias() = along_;
    reshape();
  }
  double objective = slopes(Y_, basis.training) + penalty(weights(), weights()) / 2;
  for (int i = 0; i < (basis.layout.kind == TargetKind::classes ? 4 : 1); ++i)
    objective = step(direction, basis.training, objective);
  // Rows that are easy now may not stay so.
  Eigen::ArrayXf shares = row_curvature(basis.training);
  const auto w = basis.weights.head(shares.size());
  shares += static_cast<float>(recipe::kEvenShareOfDraws * shares.sum() / w.sum() + 1e-9) * w;
  gram_.emplace(basis, shares, std::min<Index>(shares.size(), recipe::kMostDraws), B_.rows(), team);
}

RowRange JointLayer::columns_of(int kind) const {
  const Index ends[] = {1, 1 + basis_.n_sigmoids, basis_.n_dense(), size_};
  return {ends[kind], ends[kind + 1]};
}

RowRun JointLayer::run_of(const Buffer<float>& Y, Index first, Index count) const {
  return {Y.middleRows(first, count),
          basis_.targets.middleRows(first, count),
          {basis_.weights.data() + first, count},
          shape};
}

void JointLayer::reshape() {
  if (loss_.shape_for) shape = loss_.shape_for(run_of(Y_, basis_.held.first, basis_.held.size()));
}

double JointLayer::verdict(RowRange rows) const {
  double value = 0;
  team_.for_tiles(rows.size(), kTileRows<float>, [&](int, Index row, Index count) {
    value += loss_.verdict(run_of(Y_, rows.first + row, count));
  });
  return value;
}

double JointLayer::surplus(RowRange rows, double value) const {
  return loss_.verdict ? value - shape.gain * verdict(rows) : 0;
}

double JointLayer::slopes(const Buffer<float>& Y, RowRange rows) {
  double value = 0;
  team_.for_tiles(rows.size(), kTileRows<float>, [&](int, Index row, Index count) {
    row += rows.first;
    value += loss_.slopes(run_of(Y, row, count), gradient_.middleRows(row, count),
                          curvature_.middleRows(row, count));
  });
  return value;
}

double JointLayer::penalty(const ConstBlock<double>& first,
                           const ConstBlock<double>& second) const {
  double sum = kRidgeOfIntercept * dot(first.topRows(1), second.topRows(1));
  for (int kind = 0; kind < kKinds; ++kind) {
    const RowRange own = columns_of(kind);
    sum += ridges[kind] *
           dot(first.middleRows(own.first, own.size()), second.middleRows(own.first, own.size()));
  }
  return sum;
}

// The mean over the outputs.
Eigen::ArrayXf JointLayer::row_curvature(RowRange rows) const {
  const auto m = static_cast<float>(Y_.cols());
  Eigen::ArrayXf sum = Eigen::ArrayXf::Zero(rows.size());
  for (Index j = 0; j < Y_.cols(); ++j)
    sum += curvature_.col(j).segment(rows.first, rows.size()).array();
  return sum / m;
}

// A factor that is a little out of date costs a few more steps, and a large one costs far more to
// make anew. So it is extended while that will do.
void JointLayer::factorise(RowRange rows) {
  gram_->follow();
  const double scale =
      row_curvature(rows).cast<double>().sum() / static_cast<double>(gram_->draws()) + 1e-12;
  bool serves = factored_.size >= recipe::kLeastFactorToExtend;
  for (int kind = 0; kind < kKinds; ++kind) {
    const double change = ridges[kind] / scale / (factored_.ridges[kind] / factored_.scale);
    serves &=
        std::max(change, 1 / change) < recipe::kMostRidgeDrift || columns_of(kind).size() == 0;
  }
  if (!serves) factored_ = {0, scale, ridges};
  // The products were rounded to float32, and may fall short of positive by as much.
  for (double rounding = 1e-6; !extend_factor(rounding); rounding *= 10) {
    if (!std::isfinite(rounding)) throw std::invalid_argument("The rows cannot be solved for.");
    factored_.size = 0;
  }
}

bool JointLayer::extend_factor(double rounding) {
  const Index known = factored_.size, count = size_ - known;
  if (count <= 0) return true;
  for (Index j = known; j < size_; ++j) {
    factor_.col(j).head(j + 1) = factored_.scale * gram_->matrix().col(j).head(j + 1);
    const int kind = (j >= columns_of(kLinks).first) + (j >= columns_of(kBoxes).first);
    factor_(j, j) +=
        rounding * factor_(j, j) + (j == 0 ? kRidgeOfIntercept : factored_.ridges[kind]);
  }
  auto above = factor_.block(0, known, known, count),
       own = factor_.block(known, known, count, count);
  own.triangularView<Eigen::StrictlyLower>().setZero();
  team_.checkpoint();
  solve_upper_transposed(factor_.topLeftCorner(known, known), above);
  add_cross<double>(above, above, own, -1, 0);
  team_.checkpoint();
  if (!cholesky_in_place(own)) return false;
  factored_.size = size_;
  return true;
}

void JointLayer::precondition(Block<double> x) const {
  solve_upper_transposed(factor_.topLeftCorner(size_, size_), x);
  solve_upper(factor_.topLeftCorner(size_, size_), x);
}

double JointLayer::step(const ConstBlock<double>& direction, RowRange rows, double objective) {
  auto B = B_.topRows(size_);
  const double cross = penalty(B, direction), own = penalty(direction, direction),
               before = penalty(B, B);
  double slope = cross, bend = own;
  team_.for_tiles(rows.size(), kTileRows<float>, [&](int, Index row, Index count) {
    row += rows.first;
    const auto D = along_.middleRows(row, count), G = gradient_.middleRows(row, count);
    slope += (G.array() * D.array()).sum();
    bend += (curvature_.middleRows(row, count).array() * D.array().square()).sum();
    if (loss_.coupling) bend -= loss_.coupling(run_of(Y_, row, count), G, D);
  });
  double length = -slope / bend;
  for (int tries = 0; tries < 10 && std::isfinite(length) && length != 0; ++tries, length /= 3) {
    trial_.noalias() = Y_ + static_cast<float>(length) * along_;
    const double found = slopes(trial_, rows) + before / 2 + length * (cross + length * own / 2);
    if (!(found <= objective)) continue;
    Y_.noalias() = trial_;
    B += length * direction;
    return found;
  }
  slopes(Y_, rows);
  return objective;
}

void JointLayer::solve(RowRange rows, double tolerance) {
  size_ = basis_.size();
  const auto B = B_.topRows(size_);
  const double value = slopes(Y_, rows), fixed = surplus(rows, value);
  double objective = value + penalty(B, B) / 2, earlier_size = 0;
  factorise(rows);
  Matrix<double> G(size_, B.cols()), Z, earlier_Z, direction;
  for (Index steps = 0; steps < recipe::kMostSolverSteps; ++steps) {
    basis_.overlaps(gradient_, rows, G);
    G.row(0) += kRidgeOfIntercept * B.row(0);
    for (int kind = 0; kind < kKinds; ++kind) {
      const RowRange own = columns_of(kind);
      G.middleRows(own.first, own.size()) += ridges[kind] * B.middleRows(own.first, own.size());
    }
    precondition(Z = G);
    const double size = dot(G, Z);  // twice the gain that is left, if the factor were exact
    if (!(size > 2 * tolerance * (objective - fixed) * (steps > 0))) return;
    // Polak and Ribière.
    if (const double keep = steps > 0 ? (size - dot(G, earlier_Z)) / earlier_size : 0; keep > 0)
      direction = keep * direction - Z;
    else
      direction = -Z;
    earlier_Z.swap(Z);
    earlier_size = size;
    basis_.outputs(direction, basis_.all, along_);
    const double before = std::exchange(objective, step(direction, rows, objective));
    if (before - objective <= tolerance * (objective - fixed)) return;
  }
}

// A ridge that grows by the share t moves the weights by about −t·H⁻¹·ridge·B, over its own rows of
// B.
bool JointLayer::tune_ridges(double least_gain) {
  constexpr std::pair<float, double> kMoves[] = {{-1, 1 / 3.0}, {-0.4f, 0.6}, {0.5f, 2}, {1, 4}};
  const RowRange held = basis_.held;
  const auto on_held = [&](Buffer<float>& Y) { return Y.middleRows(held.first, held.size()); };
  Matrix<float> moved = on_held(Y_);
  double least = slopes(Y_, held);
  const double fixed = surplus(held, least);
  bool has_moved_far = false;
  Matrix<double> direction(size_, B_.cols());
  for (const int kind : {kBoxes, kSigmoids, kLinks}) {
    const RowRange own = columns_of(kind);
    if (own.size() == 0) continue;
    direction.setZero();
    direction.middleRows(own.first, own.size()) =
        -ridges[kind] * B_.middleRows(own.first, own.size());
    precondition(direction);
    basis_.outputs(direction, held, along_);
    std::pair<float, double> best{0, 1};
    double to_beat = least * (1 - least_gain) + fixed * least_gain;
    for (const auto& move : kMoves) {
      on_held(trial_) = moved + move.first * on_held(along_);
      if (const double value = slopes(trial_, held); value < to_beat)
        least = to_beat = value, best = move;
    }
    moved += best.first * on_held(along_);
    const double ridge =
        std::clamp(ridges[kind] * best.second, recipe::kLeastJointRidge, recipe::kMostJointRidge);
    has_moved_far |= std::abs(best.first) == 1 && ridge != ridges[kind];
    ridges[kind] = ridge;
  }
  return has_moved_far;
}

void JointLayer::restore(const ConstBlock<double>& earlier) {
  size_ = earlier.rows();
  basis_.truncate(size_ - basis_.n_dense());
  B_.topRows(size_) = earlier;
  basis_.outputs(earlier, basis_.all, Y_);
}

Score JointLayer::score(RowRange rows) {
  const Index m = Y_.cols();
  const double value = slopes(Y_, rows),
               weight = basis_.weights.segment(rows.first, rows.size()).cast<double>().sum();
  if (basis_.layout.kind == TargetKind::values) {
    const RowRun run = run_of(Y_, rows.first, rows.size());
    const auto error_of = [&](const auto& predicted) {
      const auto squares = (predicted - run.T.array()).template cast<double>().square();
      return basis_.layout.error_of((squares.colwise() * run.w.cast<double>()).sum() / weight);
    };
    // Squared, a pinball loss gains by the same shares as a squared error.
    return {loss_.verdict ? square(verdict(rows) / weight) : value / weight,
            loss_.has_log_link ? error_of(run.Y.array().min(kMostLogRate).exp())
                               : error_of(run.Y.array())};
  }
  double wrong = 0;
  for (Index i = rows.first; i < rows.end; ++i) {
    Index best = 0;
    const bool says_yes = Y_.row(i).maxCoeff(&best) > 0 || m > 1;
    wrong += basis_.weights[i] * (says_yes != (basis_.targets(i, best) > 0));
  }
  return {value / weight, wrong / weight};
}

}  // namespace growelm::GROWELM_SIMD
