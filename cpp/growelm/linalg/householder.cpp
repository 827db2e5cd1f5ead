#include "growelm/linalg/householder.hpp"

#include "growelm/linalg/products.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

constexpr Index kReflectors = 12;

// The reflections I − τᵢ·[eᵢ; vᵢ]·[eᵢ; vᵢ]ᵀ that zero one panel of columns. V holds the vᵢ.
template <class T>
class Reflections {
 public:
  Reflections(Block<double> R, Block<T> panel) : V_(panel), width_(panel.cols()) {
    // Below this, a sum of squares has lost digits to underflow and would spoil the reflection.
    constexpr double negligible = std::numeric_limits<T>::min() / std::numeric_limits<T>::epsilon();
    for (Index j = 0; j < width_; ++j) {
      auto v = V_.col(j);
      const double below = v.squaredNorm(), top = R(j, j);
      tau_[j] = 0;
      if (below <= negligible) continue;
      R(j, j) = -std::copysign(std::sqrt(top * top + below), top);
      tau_[j] = (R(j, j) - top) / R(j, j);
      v *= static_cast<T>(1 / (top - R(j, j)));
      for (Index k = j + 1; k < width_; ++k) {
        const double w = tau_[j] * (R(j, k) + v.dot(V_.col(k)));
        R(j, k) -= w;
        V_.col(k) -= static_cast<T>(w) * v;
      }
    }
    overlap_.setZero();
    add_cross<T>(V_, V_, overlap_.topLeftCorner(width_, width_), 1, 0);
  }

  // Reflects the columns [top; bottom], all reflections at once.
  void apply(Block<double> top, Block<T> bottom) const {
    Eigen::Matrix<double, kReflectors, kPanel> wide;
    Eigen::Matrix<T, kReflectors, kPanel> narrow;
    for (Index first = 0; first < top.cols(); first += kPanel) {
      const Index cols = std::min(kPanel, top.cols() - first);
      auto W = wide.topLeftCorner(width_, cols);
      W = top.middleCols(first, cols);
      add_cross<T>(V_, bottom.middleCols(first, cols), W);
      for (Index i = 0; i < width_; ++i)
        for (Index j = 0; j < cols; ++j) {
          double value = W(i, j);
          for (Index k = 0; k < i; ++k) value -= overlap_(k, i) * W(k, j);
          narrow(i, j) = static_cast<T>(W(i, j) = tau_[i] * value);
        }
      top.middleCols(first, cols) -= W;
      multiply<T>(V_, narrow.topLeftCorner(width_, cols), bottom.middleCols(first, cols),
                  Into::subtract);
    }
  }

 private:
  Block<T> V_;
  Index width_;
  double tau_[kReflectors];
  Eigen::Matrix<double, kReflectors, kReflectors> overlap_;  // VᵀV
};

}  // namespace

void Reduced::clear() {
  R.setZero();
  Z.setZero();
  rss.setZero();
}

void Reduced::assign(const Reduced& other) {
  R = other.R;
  Z = other.Z;
  rss = other.rss;
}

template <class T>
void absorb_rows(Reduced problem, Block<T> A, Block<T> targets) {
  for (Index first = 0; first < A.cols(); first += kReflectors) {
    const Index width = std::min(kReflectors, A.cols() - first), rest = A.cols() - first - width;
    const Reflections<T> panel(problem.R.block(first, first, width, width),
                               A.middleCols(first, width));
    panel.apply(problem.R.block(first, first + width, width, rest), A.rightCols(rest));
    panel.apply(problem.Z.middleRows(first, width), targets);
  }
  for (Index j = 0; j < targets.cols(); ++j) problem.rss[j] += targets.col(j).squaredNorm();
}
template void absorb_rows<float>(Reduced, Block<float>, Block<float>);
template void absorb_rows<double>(Reduced, Block<double>, Block<double>);

void absorb_reduced(Reduced problem, Reduced other, ThreadPool& workers) {
  constexpr Index band = 2 * kPanel;
  for (Index first = 0; first < other.R.rows(); first += band) {
    workers.checkpoint();
    const Index rest = other.R.cols() - first, rows = std::min(band, rest);
    absorb_rows<double>(
        {problem.R.bottomRightCorner(rest, rest), problem.Z.bottomRows(rest), problem.rss},
        other.R.block(first, first, rows, rest), other.Z.middleRows(first, rows));
  }
  problem.rss += other.rss;
}

void absorb_ridge(Reduced problem, double ridge, Index first, Reduced scratch,
                  ThreadPool& workers) {
  if (ridge <= 0) return;
  scratch.clear();
  scratch.R.diagonal().tail(scratch.R.cols() - first).setConstant(std::sqrt(ridge));
  absorb_reduced(problem, scratch, workers);
}

}  // namespace growelm::GROWELM_SIMD
