// A fitted network: the encoding, a sum of terms and a link, fused over small tiles of rows. A
// row's result does not depend on its neighbours.
#pragma once

#include "growelm/model/term.hpp"

namespace growelm::GROWELM_SIMD {

// From the sum of the terms to the predictions, in this order.
struct Link {
  bool is_log;                // a prediction is exp(sum)
  Vector floor, ceiling;      // for each output; they may be infinite
  std::vector<Index> rising;  // outputs that are sorted into this order, as quantiles are

  // Y has a column for each row.
  void apply(Mapped<double> Y) const;
};

// P = softmax(inverse temperature · logits), with a column for each row. The logits are Y, after a
// row of zeros if P has one more. Rounding never lets the predicted class tie with an earlier one.
void class_probabilities(const ConstBlock<double>& Y, double inverse_temperature, Block<double> P);

struct Network {
  Index features() const { return encoding.size(); }
  Index hidden_size() const;
  Index outputs() const { return intercept.size(); }
  double multiplications(Index rows) const;

  // Each writes a row-major array: (N, m), (N, hidden_size) and (N, features). Without a pool, the
  // work is done on this thread. Each returns whether x held a value outside its usual range.
  bool predict(const Table& x, double* out, ThreadPool* workers) const;
  bool hidden(const Table& x, double* out, ThreadPool* workers) const;
  bool encode(const Table& x, double* out, ThreadPool* workers) const;

  // Calls visit(tile, its part of `out`, transposed) for tiles of `tile_rows`. Returns as above.
  template <class Visit>
  bool for_tiles(const Table& x, Index tile_rows, double* out, Index width, ThreadPool* workers,
                 Visit visit) const {
    std::atomic<bool> unusual{false};
    const auto work = [&](int worker) {
      const Index tiles = ceil_div(x.rows, tile_rows), n_workers = workers ? workers->size() : 1;
      FeatureTile tile(encoding, activation, x);
      for (Index t = tiles * worker / n_workers; t < tiles * (worker + 1) / n_workers; ++t) {
        if (workers) workers->checkpoint();
        tile.move_to(t * tile_rows, std::min(tile_rows, x.rows - t * tile_rows));
        visit(tile, Mapped<double>(out + tile.first * width, width, tile.count,
                                   Eigen::OuterStride<>(width)));
      }
      if (tile.unusual) unusual = true;
    };
    workers ? workers->run([&](int worker) { work(worker); }) : work(0);
    return unusual;
  }

  const Encoding encoding;
  const Activation& activation;
  const Vector intercept;
  const Link link;
  std::vector<std::unique_ptr<Term>> terms = {};  // they refer to `encoding`
};

// Splits a network's outputs among the columns of X, so that the shares add up. Each term gives its
// own, and they are then centred on the background rows. docs/algorithms.md has the formulas.
class Explainer {
 public:
  // `background` is raw rows. The network must outlive this.
  Explainer(const Network& network, const Table& background, ThreadPool& workers);

  Index width() const { return network.encoding.columns * network.outputs(); }
  // Writes (N, columns, m) in row-major order. Returns whether x held an unusual value.
  bool explain(const Table& x, double* out, ThreadPool& workers) const;

  const Network& network;
  Vector base;  // the mean output on the background

 private:
  Background background_;
  std::vector<std::unique_ptr<Attribution>> attributions_;
  Vector mean_shares_;
};

}  // namespace growelm::GROWELM_SIMD
