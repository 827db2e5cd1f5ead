// PDI-ELM (Kassani and Kim, 2016): grows H† by Greville's update, a block of columns at a time.
#pragma once

#include "growelm/solvers/projection.hpp"

namespace growelm::GROWELM_SIMD {

// Rounding leaves H†H within ε·cond(H)² of a projector, which harms neither the weights nor the
// residual. `two_sided` brings that to ε·cond(H), as for HH†, with two more products a block.
enum class Projector { one_sided, two_sided };

template <class T>
class Greville : public Projection<T> {
 public:
  explicit Greville(const ProjectionShape& shape, Projector projector = Projector::one_sided)
      : Projection<T>(shape), pinv_t_(this->span_.rows(), shape.capacity), projector_(projector) {}

  bool keeps_columns() const override { return true; }
  const Buffer<T>& H() const { return this->span_; }
  const Buffer<T>& pinv_transposed() const { return pinv_t_; }

  // The branch for c = 0, which the paper leaves out. It appends the first candidate on offer,
  // which must also stand in next_columns(1).
  void append_dependent(ThreadPool& workers);

 protected:
  Buffer<T>& dual() override { return pinv_t_; }
  bool extend(Block<T> h, Block<double> R, ThreadPool& workers) override;
  // gᵀ = c·R⁻ᵀ, the transposed pseudoinverse of c·R for an orthonormal c.
  void set_to_pseudoinverse(Block<T> g, const ConstBlock<T>& c, const ConstBlock<double>& R,
                            ThreadPool& workers);

  Buffer<T> pinv_t_;  // H†ᵀ, so that it too grows by columns
  const Projector projector_;
};

}  // namespace growelm::GROWELM_SIMD
