#include "growelm/terms/integrated_gradients.hpp"

#include "growelm/linalg/products.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

class IntegratedGradients final : public Attribution {
 public:
  // The starts are the first background rows, moved so that their mean is that of all.
  IntegratedGradients(const Activation& activation, Matrix<double> lifted_t, Matrix<double> coef,
                      const Background& background)
      : activation_(activation),
        columns_(background.columns),
        lifted_t_(std::move(lifted_t)),
        coef_(std::move(coef)) {
    constexpr Index kPaths = 6;  // each costs about as much as a prediction, for each output
    const Matrix<double>& rows = background.features;
    starts_.setOnes(
        activation.radial ? 1 : std::clamp<Index>(kPaths / coef_.cols(), 1, rows.rows()),
        lifted_t_.cols());
    auto x = starts_.leftCols(rows.cols());
    x = rows.topRows(x.rows());
    x.rowwise() -= x.colwise().mean().eval();
    x.rowwise() += rows.colwise().mean();
    if (activation.radial) starts_.rightCols(1) = x.rowwise().squaredNorm();
    const auto activated = [&](Matrix<double> z) {
      return activation.apply(z.data(), z.size()), z;
    };
    constexpr double step = 1e-5;
    start_z_ = starts_.lazyProduct(lifted_t_.transpose());
    start_h_ = activated(start_z_);
    start_slope_ =
        (activated(start_z_.array() + step) - activated(start_z_.array() - step)) / (2 * step);
    baseline = coef_.transpose() * start_h_.colwise().mean().transpose();
  }

  void add_shares(FeatureTile& tile, Block<double> shares) const override {
    const Index L = coef_.rows(), m = coef_.cols(), features = static_cast<Index>(columns_.size());
    const ConstBlock<double> x = tile.inputs<double>();
    if (L == 0) return;
    Block<double> space = tile.workspace(4 * L + x.cols() + features * m);
    auto z = space.leftCols(L), h = space.middleCols(L, L), slopes = space.middleCols(2 * L, L),
         weighted = space.middleCols(3 * L, L), gradient = space.middleCols(4 * L, x.cols());
    auto by_feature = space.rightCols(features * m).setZero();
    multiply<double>(x, lifted_t_, z, Into::assign, Second::transposed);
    h = z;
    for (Index l = 0; l < L; ++l) activation_.apply(&h(0, l), h.rows());

    const auto share = 1 / static_cast<double>(starts_.rows());
    for (Index start = 0; start < starts_.rows(); ++start) {
      const auto step = [&](Index j) { return x.col(j).array() - starts_(start, j); };
      secants(z, h, start, slopes);
      if (activation_.radial) radial_integrals(x, z, start, slopes);
      for (Index output = 0; output < m; ++output) {
        weighted.noalias() = slopes * (share * coef_.col(output)).asDiagonal();
        multiply<double>(weighted, lifted_t_, gradient);  // its mean along the path
        if (activation_.radial) {
          // It also has a part along the step itself, whose size is what the sum still lacks.
          Eigen::ArrayXd lack =
              share * ((h.rowwise() - start_h_.row(start)) * coef_.col(output)).array();
          Eigen::ArrayXd length = Eigen::ArrayXd::Constant(x.rows(), 1e-300);
          for (Index j = 0; j < features; ++j) {
            gradient.col(j) += 2 * starts_(start, j) * gradient.col(features + 1);
            lack -= step(j) * gradient.col(j).array();
            length += step(j).square();
          }
          for (Index j = 0; j < features; ++j) gradient.col(j).array() += lack * (step(j) / length);
        }
        for (Index j = 0; j < features; ++j)
          by_feature.col(j * m + output).array() += step(j) * gradient.col(j).array();
      }
    }
    for (Index j = 0; j < features; ++j)
      shares.middleRows(columns_[j] * m, m) += by_feature.middleCols(j * m, m).transpose();
  }

 private:
  // z is linear along the path, so the mean slope of a node is its secant.
  void secants(const ConstBlock<double>& Z, const ConstBlock<double>& H, Index start,
               Block<double> slopes) const {
    constexpr double kMinRise = 1e-11;  // below it, the slope at the start stands for the secant
    for (Index l = 0; l < Z.cols(); ++l) {
      const double z0 = start_z_(start, l), h0 = start_h_(start, l),
                   slope0 = start_slope_(start, l);
      const double *z = Z.col(l).data(), *h = H.col(l).data();
      double* __restrict slope = &slopes(0, l);
      for (Index i = 0, n = Z.rows(); i < n; ++i) {
        const double rise = z[i] - z0, secant = (h[i] - h0) / rise;
        slope[i] = std::abs(rise) > kMinRise ? secant : slope0;
      }
    }
  }

  // Along the path, z = z₀ + p·t − a·t². The mean of exp(z) is a difference of error functions.
  void radial_integrals(const ConstBlock<double>& x, const ConstBlock<double>& Z, Index start,
                        Block<double> slopes) const {
    constexpr double kHalfRootOfPi = 0.886226925452758, kMinBend = 1e-8;
    const Index features = x.cols() - 2;
    for (Index i = 0; i < x.rows(); ++i) {
      const double length = (x.row(i) - starts_.row(start)).head(features).squaredNorm();
      for (Index l = 0; l < Z.cols(); ++l) {
        const double a = -lifted_t_(l, features + 1) * length, z0 = start_z_(start, l);
        if (a < kMinBend) continue;
        const double root = std::sqrt(a), peak = (Z(i, l) - z0 + a) / (2 * root);
        slopes(i, l) = kHalfRootOfPi / root * std::exp(std::min(0.0, z0 + peak * peak)) *
                       (std::erf(root - peak) + std::erf(peak));
      }
    }
  }

  const Activation& activation_;
  const std::vector<Index>& columns_;
  const Matrix<double> lifted_t_, coef_;
  Matrix<double> starts_;  // a row each, lifted
  Matrix<double> start_z_, start_h_, start_slope_;
};

}  // namespace

std::unique_ptr<Attribution> integrated_gradients(const Activation& activation,
                                                  Matrix<double> lifted_t, Matrix<double> coef,
                                                  const Background& background) {
  return std::make_unique<IntegratedGradients>(activation, std::move(lifted_t), std::move(coef),
                                               background);
}

}  // namespace growelm::GROWELM_SIMD
