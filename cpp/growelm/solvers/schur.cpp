// EM-ELM (Feng and others, 2009): grows H† = [U; D] by inverting the block matrix [H, δH]ᵀ[H, δH]
// through its Schur complement, for one node or a group:
//
//   D = (δHᵀ(I − HH†)δH)⁻¹·δHᵀ(I − HH†),   U = H† − H†·δH·D.
//
// With (I − HH†)δH = cR for an orthonormal c, the complement is Rᵀ(cᵀδH) and D = (cᵀδH)⁻¹cᵀ; the
// Rᵀ cancels, so the condition number is not squared.
#include "growelm/solvers/greville.hpp"
#include "growelm/solvers/in_memory.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

template <class T>
class Schur final : public Greville<T> {
 public:
  using Greville<T>::Greville;

 private:
  bool extend(Block<T> c, Block<double> R, ThreadPool& workers) override {
    const Index count = c.cols();
    const auto H = this->held(this->span_), new_H = this->fresh(this->span_, count);
    const auto U = this->held(this->pinv_t_), D = this->fresh(this->pinv_t_, count);
    const auto on_H = this->correction(count);

    this->set_to_cross(on_H, U, c, workers);
    this->subtract_product(c, H, on_H, workers);
    if (!this->orthonormalise(c, R, workers)) return false;

    auto complement = this->small_.topLeftCorner(count, count);
    this->set_to_cross(complement, c, new_H, workers);  // triangular, like R
    // The two are equal in exact arithmetic, so their gap shows what H† has lost.
    constexpr double max_gap = sizeof(T) == sizeof(float) ? 1e-2 : 1e-6;
    for (Index j = 0; j < count; ++j)
      if (!(std::abs(complement(j, j) / R(j, j) - 1) <= max_gap)) return false;
    this->set_to_pseudoinverse(D, c, complement, workers);
    this->subtract_outer(U, D, this->coefficients(this->size_, count), workers);
    return true;
  }
};

}  // namespace

std::unique_ptr<Solver> make_schur(const SolverSetup& setup) {
  return make_in_memory<Schur>(setup);
}

}  // namespace growelm::GROWELM_SIMD
