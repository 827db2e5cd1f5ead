// The log loss: logistic for one output, and softmax for more. And the logistic loss of each of
// several labels.
#include "growelm/losses/loss.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

double log_loss_derivatives(const LossRows& rows, Block<float> gradient, Block<float> curvature) {
  const Index m = rows.Y.cols();
  // A single output competes with a logit of 0.
  Run top = rows.Y.col(0).array().max(m == 1 ? 0 : -HUGE_VALF);
  for (Index j = 1; j < m; ++j) top = top.max(rows.Y.col(j).array());
  Run sum = Run::Zero(top.size()), loss = top;
  if (m == 1) sum = (-top).max(kMinExponent).exp();
  for (Index j = 0; j < m; ++j) {
    gradient.col(j) = (rows.Y.col(j).array() - top).max(kMinExponent).exp();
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
double softmax_coupling(const LossRows& rows, const ConstBlock<float>& gradient,
                        const ConstBlock<float>& D) {
  Run sum = Run::Zero(D.rows()), squares = sum;
  for (Index j = 0; j < D.cols() && D.cols() > 1; ++j) {
    const Run term = (gradient.col(j).array() / rows.w + rows.T.col(j).array()) * D.col(j).array();
    sum += term;
    squares += term.square();
  }
  return (rows.w * (sum.square() - squares)).sum();
}

double misclassified(const LossRows& rows) {
  double weight = 0;
  for (Index i = 0, best = 0; i < rows.Y.rows(); ++i) {
    const bool says_yes = rows.Y.row(i).maxCoeff(&best) > 0 || rows.Y.cols() > 1;
    weight += rows.w[i] * (says_yes != (rows.T(i, best) > 0));
  }
  return weight;
}

double logistic_derivatives(const LossRows& rows, Block<float> gradient, Block<float> curvature) {
  double value = 0;
  for (Index j = 0; j < rows.Y.cols(); ++j)
    value +=
        log_loss_derivatives({rows.Y.middleCols(j, 1), rows.T.middleCols(j, 1), rows.w, rows.shape},
                             gradient.middleCols(j, 1), curvature.middleCols(j, 1));
  return value;
}

double any_label_wrong(const LossRows& rows) {
  const auto is_wrong = (rows.Y.array() > 0) != (rows.T.array() > 0);
  return (rows.w * is_wrong.rowwise().any().cast<float>()).sum();
}

}  // namespace

Loss logistic_loss() { return {"logistic", logistic_derivatives, any_label_wrong, 0.15}; }

Loss log_loss() {
  return {"log_loss", log_loss_derivatives, misclassified, 0.15, softmax_coupling};
}

}  // namespace growelm::GROWELM_SIMD
