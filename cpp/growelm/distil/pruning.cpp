#include "growelm/distil/pruning.hpp"

#include "growelm/base/recipe.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

// What is worth its bytes if each must gain `rate`. To drop a feature makes nodes worth less, and
// the reverse, so it goes round twice.
Matrix<float> worthwhile(float rate, Matrix<float> gains, const Prices& prices) {
  const auto costs = [&](double bytes) { return rate * static_cast<float>(bytes); };
  Matrix<float> profits(gains.rows(), gains.cols()), mask(gains.rows(), gains.cols());
  Eigen::ArrayXf in_use = Eigen::ArrayXf::Ones(gains.rows());
  for (int round = 0; round < 2; ++round) {
    for (Index node = 0; node < gains.cols(); ++node) {
      const auto gain = gains.col(node).array();
      const auto of_all = in_use * (gain - costs(prices.weight));
      const auto of_some = in_use * (gain - costs(prices.placed_weight)).max(0);
      auto profit = profits.col(node).array();
      if (of_all.sum() > of_some.sum()) {
        profit = of_all;
        mask.col(node) = in_use;
      } else {
        profit = of_some;
        mask.col(node) = (profit > 0).cast<float>();
      }
      if (profit.sum() <= costs(prices.node)) {
        profit.setZero();
        mask.col(node).setZero();
      }
    }
    in_use = (profits.rowwise().sum().array() > costs(recipe::kMarkupOfFeatures) * prices.features.cast<float>().array())
                 .cast<float>();
  }
  return in_use.matrix().asDiagonal() * mask;
}

}  // namespace

double Prices::of(const Matrix<float>& mask) const {
  const Vector in_use = (mask.rowwise().sum().array() > 0).cast<double>();
  double bytes = in_use.dot(features);
  for (const auto& column : mask.colwise())
    if (const double weights = column.sum(); weights > 0) bytes += of_node(weights, in_use.sum());
  return bytes;
}

Matrix<float> best_within(double room, const Matrix<float>& gains, const Prices& prices) {
  Index feature, node;
  const float most = gains.maxCoeff(&feature, &node);
  Matrix<float> best = Matrix<float>::Zero(gains.rows(), gains.cols());
  best(feature, node) = 1;
  if (!(most > 0)) return best;
  const Matrix<float> shares = gains / most;
  float low = -30, high = 5;  // logarithms of the rate
  for (int halving = 0; halving < 14; ++halving) {
    const float middle = (low + high) / 2;
    Matrix<float> mask = worthwhile(std::exp(middle), shares, prices);
    const bool fits = prices.of(mask) <= room;
    (fits ? high : low) = middle;
    if (fits && mask.any()) best = std::move(mask);
  }
  return best;
}

}  // namespace growelm::GROWELM_SIMD
