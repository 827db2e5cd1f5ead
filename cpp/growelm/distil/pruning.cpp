// Pruning as a knapsack problem, by bisection on its Lagrange multiplier.
#include "growelm/distil/pruning.hpp"

#include <array>

namespace growelm::GROWELM_SIMD {
namespace {

// Features overlap, so the gains of one's weights overstate what is lost with it.
constexpr double kMarkupOfFeatures = 5;

// What is worth its bytes if each must gain `rate`. To drop a feature makes nodes worth less, and
// the reverse, so it goes round twice.
Matrix<float> worthwhile(float rate, const Matrix<float>& gains, const Prices& prices,
                         double markup) {
  const auto costs = [&](double bytes) { return rate * static_cast<float>(bytes); };
  Matrix<float> profits(gains.rows(), gains.cols()), mask(gains.rows(), gains.cols());
  Eigen::ArrayXf in_use = (gains.rowwise().sum().array() > 0).cast<float>();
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
    in_use *=
        (profits.rowwise().sum().array() > costs(markup) * prices.features.cast<float>().array())
            .cast<float>();
  }
  return in_use.matrix().asDiagonal() * mask;
}

// The masks on either side of the rate at which the bytes come to `room`: first the one that fits.
std::array<Matrix<float>, 2> around(double room, const Matrix<float>& gains, const Prices& prices,
                                    double markup) {
  std::array<Matrix<float>, 2> masks{0 * gains, 0 * gains};
  float low = -30, high = 5;  // logarithms of the rate
  for (int halving = 0; halving < 14; ++halving) {
    const float middle = (low + high) / 2;
    Matrix<float> mask = worthwhile(std::exp(middle), gains, prices, markup);
    const bool fits = prices.of(mask) <= room;
    (fits ? high : low) = middle;
    masks[!fits] = std::move(mask);
  }
  return masks;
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
  const auto consider = [&](const Matrix<float>& mask) {
    if (mask.cwiseProduct(shares).sum() > best.cwiseProduct(shares).sum()) best = mask;
  };
  const auto masks = around(room, shares, prices, kMarkupOfFeatures);
  consider(masks[0]);
  // One feature's fall can take many with it, and leave bytes idle. Then the features are fixed.
  if (prices.of(best) < 0.97 * room)
    for (const Matrix<float>& mask : masks)
      consider(around(room, mask.rowwise().maxCoeff().asDiagonal() * shares, prices, 0)[0]);
  return best;
}

}  // namespace growelm::GROWELM_SIMD
