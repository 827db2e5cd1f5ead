#include "growelm/model/activations.hpp"

#include "growelm/linalg/exponential.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

template <class T>
void apply_sigmoid(T* z, Index count) {
  for (Index i = 0; i < count; ++i) z[i] = 1 / (1 + exponential(-z[i]));
}

template <class T>
void apply_tanh(T* z, Index count) {
  for (Index i = 0; i < count; ++i) z[i] = 2 / (1 + exponential(-2 * z[i])) - 1;
}

template <class T>
void apply_relu(T* z, Index count) {
  for (Index i = 0; i < count; ++i) z[i] = std::max<T>(0, z[i]);
}

// In whole packets, so that a value's rounding does not depend on its place.
template <class T>
void apply_sine(T* z, Index count) {
  Eigen::Array<T, 16, 1> values;
  for (Index first = 0; first < count; first += values.size()) {
    const Index part = std::min(values.size(), count - first);
    for (Index i = 0; i < values.size(); ++i) values[i] = i < part ? z[first + i] : 0;
    values = values.sin();
    std::copy_n(values.data(), part, z + first);
  }
}

// Rounding can leave z = −b·‖x − w‖² just above zero.
template <class T>
void apply_gaussian(T* z, Index count) {
  for (Index i = 0; i < count; ++i) z[i] = exponential(std::min<T>(0, z[i]));
}

}  // namespace

std::initializer_list<Activation> activations() {
  static const std::initializer_list<Activation> list{
      {"sigmoid", false, 1.0, 0, 1, apply_sigmoid<float>, apply_sigmoid<double>},
      {"tanh", false, 0.5, -1, 1, apply_tanh<float>, apply_tanh<double>},
      {"relu", false, 0.5, 0, HUGE_VAL, apply_relu<float>, apply_relu<double>},
      {"sine", false, 0.5, -1, 1, apply_sine<float>, apply_sine<double>},
      {"gaussian", true, 0.5, 0, 1, apply_gaussian<float>, apply_gaussian<double>},
  };
  return list;
}

void Activation::lift_nodes(const ConstBlock<double>& nodes, Block<double> lifted) const {
  if (!radial) {
    lifted = nodes;
    return;
  }
  // −b·‖x − w‖² = 2b·w·x − b·‖w‖² − b·‖x‖²
  const Index features = nodes.rows() - 1;
  for (Index j = 0; j < nodes.cols(); ++j) {
    const double b = nodes(features, j);
    lifted.col(j).head(features) = 2 * b * nodes.col(j).head(features);
    lifted(features, j) = -b * nodes.col(j).head(features).squaredNorm();
    lifted(features + 1, j) = -b;
  }
}

}  // namespace growelm::GROWELM_SIMD
