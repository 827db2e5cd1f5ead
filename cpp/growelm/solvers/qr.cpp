// QRI-ELM: grows H = QR by block Gram-Schmidt, twice over, and keeps Q in place of H.
#include "growelm/solvers/in_memory.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

template <class T>
class GramSchmidt final : public Projection<T> {
 public:
  using Projection<T>::Projection;
  bool keeps_columns() const override { return false; }

 private:
  Buffer<T>& dual() override { return this->span_; }

  bool extend(Block<T> c, Block<double> R, ThreadPool& workers) override {
    const auto Q = this->held(this->span_);
    const auto r = this->correction(c.cols());
    this->set_to_cross(r, Q, c, workers);      // r = Qᵀh
    this->subtract_product(c, Q, r, workers);  // c = h − Qr
    if (!this->orthonormalise(c, R, workers)) return false;
    this->fresh(this->span_, c.cols()) = c;  // Q ← [Q, c / ‖c‖]
    return true;
  }
};

}  // namespace

std::unique_ptr<Solver> make_qr(const SolverSetup& setup) {
  return make_in_memory<GramSchmidt>(setup);
}

}  // namespace growelm::GROWELM_SIMD
