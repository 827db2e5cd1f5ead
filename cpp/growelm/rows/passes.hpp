// All that a streaming solver may ask of the rows. Each answer is a small summary that adds up
// over any split of the rows, so they may be in memory, in a file, or on other machines.
#pragma once

#include <functional>

#include "growelm/linalg/householder.hpp"
#include "growelm/nodes.hpp"

namespace growelm::GROWELM_SIMD {

// Below, A = √w·[1, H] is the basis with the first `count` nodes, and T is weighted likewise.
class Passes {
 public:
  static constexpr Index kMostStages = 64;

  virtual ~Passes() = default;

  // out = [T, A]ᵀ·(the last out.cols() columns of A), down to the diagonal; squares = diag(TᵀT).
  virtual void products(const Nodes& nodes, Index count, Block<double> out,
                        VectorBlock squares) = 0;

  // The QR reduction of [A | T].
  virtual void triangle(const Nodes& nodes, Index count, Triangle out) = 0;

  // The weight of the misclassified rows for the outputs Y₀ = A·B, and then for each
  // Yᵢ₊₁ = Yᵢ + A·sᵢ·zᵢ. `weights` is [B, s₀, s₁, …], and row i of `steps` is zᵢ.
  virtual void mistakes(const Nodes& nodes, Index count, const ConstBlock<double>& weights,
                        const ConstBlock<double>& steps, VectorBlock out) = 0;

  // Follows Nodes::keep, for passes that hold columns.
  virtual void keep(Index /*first*/, const std::vector<Index>& /*chosen*/) {}
};

// The room that a run of passes needs.
struct PassPlan {
  enum Kind { products, triangle, mistakes } kind;
  Index nodes;     // the most in one pass
  Index pool = 0;  // the most columns in one answer of `products`
  bool single = false;
  bool hold = false;  // keep H in memory between passes
};

// Where the training rows are.
struct RowSource {
  Layout layout;
  double total_weight = 0;
  const Rows* local = nullptr;  // null if the rows are not all in this process
  std::function<std::unique_ptr<Passes>(const PassPlan&)> open;
};

RowSource local_source(const Rows& rows, const Activation& activation, double total_weight,
                       Team& team);

// `source` with the rows of `earlier` added: the reduced form of rows that are gone.
RowSource with_earlier_rows(const RowSource& source, const Triangle& earlier, Team& team);

}  // namespace growelm::GROWELM_SIMD
