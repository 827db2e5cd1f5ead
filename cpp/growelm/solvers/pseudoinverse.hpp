// Greville's update on the caller's own columns: H, H†, B = H†T and the residual, kept current.
#pragma once

#include "growelm/data/table.hpp"
#include "growelm/solvers/greville.hpp"

namespace growelm::GROWELM_SIMD {

class Pseudoinverse {
 public:
  Pseudoinverse(const Table& targets, Index capacity, int threads);

  // `poll` runs between blocks of columns, where stopping leaves everything consistent.
  void append(const Table& columns, const std::function<void()>& poll);
  Vector gains(const Table& candidates, const std::function<void()>& poll);
  Index append_best(const Table& candidates, const std::function<void()>& poll);

  ConstBlock<double> H() const { return basis_.H().leftCols(basis_.size()); }
  ConstBlock<double> pinv_transposed() const {
    return basis_.pinv_transposed().leftCols(basis_.size());
  }
  ConstBlock<double> coef() const { return coef_.topRows(basis_.size()); }
  ConstBlock<double> residual() { return basis_.residual(); }

 private:
  static constexpr Index kBlock = 32;

  void check(const Table& columns, Index room_needed, const std::function<void()>& poll) const;
  int threads_for(const Table& columns) const;
  void offer(const Table& columns, Index first, Index count, ThreadPool& workers);
  bool is_independent(Index j);
  bool commit(const Table& columns, Index first, ThreadPool& workers);
  void append_dependent(const Table& columns, Index column, ThreadPool& workers);

  const int threads_;
  Greville<double> basis_;
  Buffer<double> coef_;
  Vector lengths_;  // of H's columns
  ReducedBuffer block_;
};

}  // namespace growelm::GROWELM_SIMD
