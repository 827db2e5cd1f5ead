#include "growelm/losses/row_loss.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

double slopes(const RowRun& rows, Block<float> gradient, Block<float> curvature) {
  const Index m = rows.Y.cols();
  // A single output competes with a logit of 0.
  Run top = rows.Y.col(0).array().max(m == 1 ? 0 : -HUGE_VALF);
  for (Index j = 1; j < m; ++j) top = top.max(rows.Y.col(j).array());
  Run sum = Run::Zero(top.size()), loss = top;
  if (m == 1) sum = (-top).max(kLeastExponent).exp();
  for (Index j = 0; j < m; ++j) {
    gradient.col(j) = (rows.Y.col(j).array() - top).max(kLeastExponent).exp();
    sum += gradient.col(j).array();
    loss -= rows.T.col(j).array() * rows.Y.col(j).array();
  }
  loss += sum.log();
  sum = sum.inverse();
  for (Index j = 0; j < m; ++j) {
    const Run p = gradient.col(j).array() * sum;
    curvature.col(j) = rows.w * p * (1 - p);
    gradient.col(j) = rows.w * (p - rows.T.col(j).array());
  }
  return (rows.w * loss).sum();
}

// The Hessian is w·(diag p − ppᵀ), so this is w·((Σ p·d)² − Σ (p·d)²).
double coupling(const RowRun& rows, const ConstBlock<float>& gradient, const ConstBlock<float>& D) {
  Run sum = Run::Zero(D.rows()), squares = sum;
  for (Index j = 0; j < D.cols() && D.cols() > 1; ++j) {
    const Run term = (gradient.col(j).array() / rows.w + rows.T.col(j).array()) * D.col(j).array();
    sum += term;
    squares += term.square();
  }
  return (rows.w * (sum.square() - squares)).sum();
}

}  // namespace

RowLoss log_loss() { return {"log_loss", slopes, coupling, 0.15}; }

}  // namespace growelm::GROWELM_SIMD
