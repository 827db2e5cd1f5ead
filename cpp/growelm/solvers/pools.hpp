// A pool of candidates, reduced to a few numbers each, so that several steps can be played out
// without touching the rows. A candidate's c is its part outside the span of the network and of
// the candidates taken so far.
#pragma once

#include "growelm/linalg/householder.hpp"

namespace growelm::GROWELM_SIMD {

class Pool {
 public:
  explicit Pool(Index capacity) { taken_.reserve(capacity); }
  virtual ~Pool() = default;

  // cᵀc.
  virtual double remaining(Index j) const = 0;
  // ‖cᵀE‖² over the first `outputs` columns of the residual E. The gain is this over cᵀc.
  virtual double overlap(Index j, Index outputs) const = 0;
  // In c = h − Hd, the squared size of what was subtracted, Σ (dᵢ·‖Hᵢ‖)²; 0 if it is not tracked.
  virtual double subtracted(Index /*j*/) const { return 0; }
  // Only the later candidates stay on offer.
  virtual void take(Index j) = 0;
  // The taken candidates' own block of R, their rows of Z, and the error that they leave.
  virtual void write(Reduced out) const = 0;

  const std::vector<Index>& taken() const { return taken_; }
  Index n_taken() const { return static_cast<Index>(taken_.size()); }

 protected:
  std::vector<Index> taken_;
};

// From the candidates' Gram matrix, by Cholesky steps: cheap, but it squares the condition number.
class GramPool final : public Pool {
 public:
  GramPool(Index capacity, Index targets, ThreadPool& workers);

  // `gram` is CᵀC (upper half) and `overlaps` is EᵀC. The pool works in the first, in place.
  void reset(Block<double> gram, const ConstBlock<double>& overlaps, const Vector& rss);

  double remaining(Index j) const override { return remaining_[j]; }
  double overlap(Index j, Index outputs) const override {
    return overlaps_.row(j).head(outputs).squaredNorm();
  }
  void take(Index j) override;
  // As take, but the earlier candidates stay on offer too.
  void take_out_of_turn(Index j) { eliminate(j, 0); }
  void write(Reduced out) const override;

 private:
  void eliminate(Index j, Index first);

  ThreadPool& workers_;
  Mapped<double> gram_;
  Buffer<double> overlaps_;  // CᵀE
  Vector remaining_, rss_;
  Index folded_ = 0;         // rows of R whose share is out of gram_ already
  Buffer<double> rows_, z_;  // column s of rows_ is row s of R, over all candidates
};

// From the candidates' own QR reduction, by Householder steps: no digits are lost.
class QrPool final : public Pool {
 public:
  QrPool(Index capacity, Index targets, Index basis_capacity);

  // The caller fills the result with the reduction of [C | E].
  Reduced reset(Index count);
  // After a reset, starts to track `subtracted`, given the candidates' ‖h‖². The caller fills the
  // result with their dᵢ·‖Hᵢ‖, a column each.
  Block<double> track(Index basis_size, const Vector& norms);

  double remaining(Index j) const override { return part_left(j).squaredNorm(); }
  double overlap(Index j, Index outputs) const override;
  double subtracted(Index j) const override;
  void take(Index j) override;
  void write(Reduced out) const override;

 private:
  Eigen::Map<const Vector> part_left(Index j) const {
    return {&reduced_.R.coeffRef(n_taken(), j), j + 1 - n_taken()};
  }

  void reflect_onto_axis(Index j);

  ReducedBuffer reduced_;
  Buffer<double> d_;
  const Vector* norms_ = nullptr;
  Index count_ = 0, basis_size_ = 0;
};

}  // namespace growelm::GROWELM_SIMD
