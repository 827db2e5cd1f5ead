// What "qr", "greville" and "schur" share: a basis held in memory, which a block of candidates is
// projected off with matrix products, twice.
//
// Each has two tall matrices with span·dualᵀ the projector onto the columns so far: Q and Q, or H
// and H†ᵀ. A ridge is one more row for each column, under the data's rows.
#pragma once

#include "growelm/linalg/products.hpp"
#include "growelm/solvers/pools.hpp"

namespace growelm::GROWELM_SIMD {

struct ProjectionShape {
  Index rows, capacity, targets, pool;
  bool has_ridge;
  int threads;
};

template <class T>
class Projection {
 public:
  explicit Projection(const ProjectionShape& shape);
  virtual ~Projection() = default;

  Index size() const { return size_; }
  Index data_rows() const { return shape_.rows; }
  // To be filled with the targets before the first offer.
  Block<T> residual() { return residual_.topRows(shape_.rows); }
  // To be filled before an offer.
  Block<T> candidates(Index count) { return work_.topLeftCorner(shape_.rows, count); }

  // Projects the candidates, and reduces them into pool().
  void offer(Index count, double ridge, ThreadPool& workers);
  QrPool& pool() { return pool_; }
  // ‖h‖² of the offered candidates.
  const Vector& norms() const { return norms_; }
  // dualᵀ·h of the offered candidates; after a commit, of those taken.
  Block<double> coefficients(Index rows, Index count) { return D_.topLeftCorner(rows, count); }

  // A basis that keeps H needs the taken candidates written here, as they were, before a commit.
  virtual bool keeps_columns() const = 0;
  Block<T> next_columns(Index count) { return span_.block(0, size_, shape_.rows, count); }

  // Appends the taken candidates, and writes their own block of R, rows of Z and the new error.
  // False, with nothing changed, if rounding has swamped them.
  bool commit(Reduced out, ThreadPool& workers);

 protected:
  // Projects c a second time, and appends it to span and dual. c arrives as the taken candidates'
  // parts outside the span times R⁻¹, so nearly orthonormal.
  virtual bool extend(Block<T> c, Block<double> R, ThreadPool& workers) = 0;
  virtual Buffer<T>& dual() = 0;

  // The parts of `extend`.
  Block<T> held(Buffer<T>& tall) { return tall.topLeftCorner(rows_, size_); }
  Block<T> fresh(Buffer<T>& tall, Index count) { return tall.block(0, size_, rows_, count); }
  Block<double> correction(Index count) { return correction_.topLeftCorner(size_, count); }
  // out = AᵀB, C ⊕= AB, C −= AB and C −= ABᵀ, shared out by rows.
  void set_to_cross(Block<double> out, const ConstBlock<T>& A, const ConstBlock<T>& B,
                    ThreadPool& workers);
  void product(Block<T> C, Into into, const ConstBlock<T>& A, const ConstBlock<double>& B,
               Second second, ThreadPool& workers);
  void subtract_product(Block<T> C, const ConstBlock<T>& A, const ConstBlock<double>& B,
                        ThreadPool& workers) {
    product(C, Into::subtract, A, B, Second::as_is, workers);
  }
  void subtract_outer(Block<T> C, const ConstBlock<T>& A, const ConstBlock<double>& B,
                      ThreadPool& workers) {
    product(C, Into::subtract, A, B, Second::transposed, workers);
  }
  // Makes c orthonormal, and folds that and the correction into R and the coefficients.
  bool orthonormalise(Block<T> c, Block<double> R, ThreadPool& workers);

  const ProjectionShape shape_;
  Index size_ = 0;
  Index rows_;  // the data's rows and the ridge rows in use
  Buffer<T> span_;
  Buffer<double> small_, other_small_;  // (pool, pool)

 private:
  void divide_from_right(Block<T> c, const ConstBlock<double>& R, ThreadPool& workers);

  double ridge_ = 0;
  Buffer<T> work_, residual_, narrow_;
  Buffer<double> D_, correction_;
  Vector norms_;
  QrPool pool_;
  std::vector<Buffer<double>> partial_sums_;
  std::vector<Buffer<T>> tile_copies_;
  std::vector<ReducedBuffer> partial_reductions_;
};

}  // namespace growelm::GROWELM_SIMD
