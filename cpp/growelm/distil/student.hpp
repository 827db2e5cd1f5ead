// A small network that learns to give a large one's answers. Adam moves all of its weights at once.
#pragma once

#include "growelm/base/random.hpp"
#include "growelm/base/thread_pool.hpp"
#include "growelm/losses/loss.hpp"

namespace growelm::GROWELM_SIMD {

// Weights, with Adam's running means of their gradient and of its square.
struct Trained {
  Trained(Index rows, Index cols);
  void keep(const std::vector<Index>& rows, const std::vector<Index>& cols);
  // Moves the columns from `first` on.
  void step(Index first, const ConstBlock<double>& gradient, float rate);

  Matrix<float> value, mean, square;
};

// outputs = max(Z·W, 0)·Vᵀ + c. The last column of Z is all ones.
class Student {
 public:
  static constexpr Index kBatch = 128;

  // `features` and `targets` hold the same rows, in random order. The targets are means: values,
  // rates or probabilities, as `loss` takes them. `signs` are as in TermSetup.
  Student(const ConstBlock<float>& features, const ConstBlock<float>& targets, const Loss& loss,
          const Vector& signs, Index nodes, std::uint64_t seed);

  Index nodes() const { return W.value.cols(); }
  Index features() const { return W.value.rows() - 1; }
  static double cost_of_a_step(Index features, Index nodes, Index outputs);

  void learn_from_a_batch(float rate, ThreadPool& workers);

  // (features, nodes): about how far the loss would rise without each weight, up to a factor.
  Matrix<float> gains() const;

  // The weights where `mask` is 0 become 0, and stay so. What that leaves idle is dropped.
  void keep_only(const Matrix<float>& mask);

  std::vector<Index> kept_features;  // their places among those given
  Trained W, V, c;                   // (features + 1, nodes), (outputs, nodes), (outputs, 1)

 private:
  static constexpr Index kNodesInPart = 24;

  // Sets to zero the weights by which a node would move an output against a feature's sign.
  void project();

  const ConstBlock<float> targets_;
  const Loss& loss_;
  const Eigen::ArrayXf signs_;
  Random random_;
  Buffer<float> Z_;
  Eigen::VectorXf means_, variances_;
  Matrix<float> mask_;
  Index steps_ = 0;
  Buffer<float> H_, slopes_, part_outputs_, Y_, G_, curvature_;
  Buffer<double> W_gradient_, V_gradient_;
};

}  // namespace growelm::GROWELM_SIMD
