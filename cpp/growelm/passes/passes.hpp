// All that a streaming solver, a stopping rule or the output layer may ask of the rows. Each answer
// is a small summary that adds up over any split of the rows, so they may be in memory, in a file,
// or on other machines.
#pragma once

#include <functional>

#include "growelm/linalg/householder.hpp"
#include "growelm/model/nodes.hpp"

namespace growelm::GROWELM_SIMD {

// Below, A = √w·[1, H] is the basis with the first `count` nodes, and T is weighted likewise.
class Passes {
 public:
  static constexpr Index kMaxStages = 64;

  // The most candidates in one call of `overlaps`: fewer of wide ones, but at least a pool's.
  static Index max_screened(Index features) {
    return std::clamp<Index>((1 << 25) / (features + 1), 256, 1536);
  }

  virtual ~Passes() = default;

  // out = [T, A]ᵀ·(the last out.cols() columns of A), down to the diagonal; squares = diag(TᵀT).
  virtual void products(const Nodes& nodes, Index count, Block<double> out,
                        VectorBlock squares) = 0;

  // The QR reduction of [A | T].
  virtual void reduce(const Nodes& nodes, Index count, Reduced out) = 0;

  // Targets::error of the outputs Y₀ = A·B, and of each Yᵢ₊₁ = Yᵢ + A·sᵢ·zᵢ. `weights` is
  // [B, s₀, s₁, …], and row i of `steps` is zᵢ.
  virtual void errors(const Nodes& nodes, Index count, const ConstBlock<double>& weights,
                      const ConstBlock<double>& steps, Block<double> out) = 0;

  // out = [A, √w·C]ᵀ(T − A·B), where `weights` is B, which may lack the last nodes. C is the values
  // of the `lifted` candidates, with no shift. They are computed in float32, but summed in float64.
  virtual void overlaps(const Nodes& nodes, Index count, const ConstBlock<double>& weights,
                        const ConstBlock<double>& lifted, Block<double> out) = 0;

  // The largest magnitude in each column of √w·[T, 1]. Returns how many rows have any weight.
  virtual double extremes(const Nodes& nodes, VectorBlock largest) = 0;

  // As `products`, but for the integers that Rounding describes. `scales` has one for each column
  // of [T, 1], then one for the nodes. `squares` is filled only if there are no nodes.
  virtual void integer_products(const Nodes& nodes, Index count, const ConstBlock<double>& scales,
                                Block<double> out, Block<double> squares) = 0;

  // Follows Nodes::keep, for passes that hold columns.
  virtual void keep(Index /*first*/, const std::vector<Index>& /*chosen*/) {}
};

// Leaves to other passes whatever a subclass does not answer itself.
class ForwardingPasses : public Passes {
 public:
  explicit ForwardingPasses(std::unique_ptr<Passes> inner) : inner_(std::move(inner)) {}

  void products(const Nodes& nodes, Index count, Block<double> out, VectorBlock squares) override {
    inner_->products(nodes, count, out, squares);
  }
  void reduce(const Nodes& nodes, Index count, Reduced out) override {
    inner_->reduce(nodes, count, out);
  }
  void errors(const Nodes& nodes, Index count, const ConstBlock<double>& weights,
              const ConstBlock<double>& steps, Block<double> out) override {
    inner_->errors(nodes, count, weights, steps, out);
  }
  void overlaps(const Nodes& nodes, Index count, const ConstBlock<double>& weights,
                const ConstBlock<double>& lifted, Block<double> out) override {
    inner_->overlaps(nodes, count, weights, lifted, out);
  }
  double extremes(const Nodes& nodes, VectorBlock largest) override {
    return inner_->extremes(nodes, largest);
  }
  void integer_products(const Nodes& nodes, Index count, const ConstBlock<double>& scales,
                        Block<double> out, Block<double> squares) override {
    inner_->integer_products(nodes, count, scales, out, squares);
  }
  void keep(Index first, const std::vector<Index>& chosen) override { inner_->keep(first, chosen); }

 private:
  const std::unique_ptr<Passes> inner_;
};

enum class Hold {
  one_tile,   // for each worker, who fills it anew
  all_tiles,  // so that a node's column is computed once
};

// The workspace that a run of passes needs.
struct PassPlan {
  Index nodes;  // the most in one pass
  Index pool;   // the most columns in one answer of `products`
  Precision precision;
  Hold hold = Hold::one_tile;
  bool screens = false;  // whether `overlaps` is asked for
};

// Where the training rows are.
struct RowSource {
  Layout layout;
  double total_weight;
  const Rows* local;  // null if the rows are not all in this process
  std::function<std::unique_ptr<Passes>(const PassPlan&)> open;
};

RowSource local_source(const Rows& rows, const Activation& activation, double total_weight,
                       ThreadPool& workers);

// `source` with the rows of `earlier` added: the reduced form of rows that are gone.
RowSource with_earlier_rows(const RowSource& source, const Reduced& earlier, ThreadPool& workers);

}  // namespace growelm::GROWELM_SIMD
