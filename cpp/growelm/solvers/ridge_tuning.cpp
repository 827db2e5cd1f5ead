// Tunes NewtonCG's ridges on the validation rows, by implicit differentiation.
#include <utility>

#include "growelm/solvers/newton_cg.hpp"

namespace growelm::GROWELM_SIMD {

constexpr double kMinRidge = 1e-5, kMaxRidge = 1e6;
constexpr int kAdjointSteps = 4;
constexpr double kFirstMove = 1.4;  // of a ridge's logarithm

// A ridge that grows by the share t moves the weights by about −t·H⁻¹·ridge·B, over its term's rows
// of B.
bool NewtonCG::tune_ridges(double min_gain) {
  constexpr std::pair<float, double> kMoves[] = {{-1, 1 / 3.0}, {-0.4f, 0.6}, {0.5f, 2}, {1, 4}};
  const RowRange& rows = set_.validation;
  const auto on_rows = [&](Matrix<float>& Y) { return Y.middleRows(rows.first, rows.count); };
  Matrix<float> moved = on_rows(Y_);
  double lowest = derivatives(Y_, rows);
  const double fixed = surplus(rows, lowest);
  bool has_moved_far = false;
  for (std::size_t t = terms_.size() - 1; t > 0; --t) {
    if (terms_[t]->size() == 0) continue;
    Matrix<double> direction = Matrix<double>::Zero(now_.weights.rows(), now_.weights.cols());
    direction.middleRows(now_.first(t), terms_[t]->size()) = -now_.ridges[t] * now_.of(t);
    precondition(direction);
    multiply(direction, rows, along_);
    std::pair<float, double> best{0, 1};
    const double by_chance = min_gain * (lowest - fixed);
    double to_beat = lowest;
    for (const auto& move : kMoves) {
      on_rows(trial_) = moved + move.first * on_rows(along_);
      // To raise a lone ridge only simplifies the model, and needs no proof.
      const double value = derivatives(trial_, rows),
                   penalised = value + by_chance * (move.first < 0 || terms_.size() > 2);
      if (penalised < to_beat) to_beat = penalised, lowest = value, best = move;
    }
    moved += best.first * on_rows(along_);
    const double ridge = std::clamp(now_.ridges[t] * best.second, kMinRidge, kMaxRidge);
    has_moved_far |= std::abs(best.first) == 1 && ridge != now_.ridges[t];
    now_.ridges[t] = ridge;
  }
  return has_moved_far;
}

// The validation loss's derivative by log(ridge) is −ridge·VᵀB over a block's rows, where H·V is
// that loss's gradient by B. Each ridge follows its sign, as in Rprop, so a rough V serves: it
// takes a few steps of conjugate gradients.
bool NewtonCG::tune_blocks(double min_gain) {
  const double value = derivatives(Y_, set_.validation),
               by_chance = min_gain * (value - surplus(set_.validation, value));
  derivatives(Y_, set_.training);
  const Vector ridges = ridges_by_column(now_.ridges);
  Matrix<double> V = Matrix<double>::Zero(now_.weights.rows(), now_.weights.cols()), R = V, Q = V,
                 Z, P;
  const auto times_hessian = [&](const Matrix<double>& direction) {
    multiply(direction, set_.training, along_);
    along_.array() *= curvature_.array();
    multiply_transposed(along_, set_.training, Q);
    Q += ridges.asDiagonal() * direction;
  };
  multiply_transposed(gradient_, set_.validation, R);
  double size = 0;
  for (int step = 0; step < kAdjointSteps; ++step) {
    precondition(Z = R);
    const double before = std::exchange(size, dot(R, Z));
    if (!(size > 0)) break;
    P = step == 0 ? Z : Z + size / before * P;
    times_hessian(P);
    const double length = size / dot(P, Q);
    V += length * P, R -= length * Q;
  }
  moves_.resize(now_.ends.size());
  bool has_moved = false;
  for (std::size_t b = 1; b < now_.ends.size(); ++b) {
    const auto B = now_.of(b);
    const double fall =
        now_.ridges[b] * B.cwiseProduct(V.middleRows(now_.first(b), B.rows())).sum();
    if (!(std::abs(fall) > by_chance)) continue;
    double& move = moves_[b];
    // A dense term that the sparse one makes redundant has far to go.
    const double growth = b < terms_.size() && fall > 0 ? 2 : 1;
    move = std::copysign(move == 0 ? kFirstMove : move * (move * fall > 0 ? growth : 0.5), fall);
    now_.ridges[b] = std::clamp(now_.ridges[b] * std::exp(move), kMinRidge, kMaxRidge);
    has_moved = true;
  }
  return has_moved;
}

}  // namespace growelm::GROWELM_SIMD
