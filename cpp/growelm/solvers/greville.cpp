#include "growelm/solvers/greville.hpp"

#include "growelm/linalg/triangular.hpp"
#include "growelm/solvers/in_memory.hpp"

namespace growelm::GROWELM_SIMD {

// Algorithm 1 of the 2016 paper, with its equations' numbers, for a block of new columns h at once.
// Its last line, B = H†T, waits until the weights are wanted. Rounding spoils one projection, so
// the offer has made a first: h arrives as what that left, and `whole_d` is the d of both.
template <class T>
bool Greville<T>::extend(Block<T> h, Block<double> R, ThreadPool& workers) {
  const auto H = this->held(this->span_), H_pinv = this->held(pinv_t_);  // H† is held transposed
  const auto d = this->correction(h.cols()), whole_d = this->coefficients(this->size_, h.cols());
  const auto c = h, g = this->fresh(pinv_t_, h.cols());  // c takes h's place; g is H†'s new rows

  this->set_to_cross(d, H_pinv, h, workers);  // d = H†h           (13)
  this->subtract_product(c, H, d, workers);   // c = h − Hd        (15)
  if (!this->orthonormalise(c, R, workers)) return false;
  if (projector_ == Projector::two_sided) {  // H†c = 0 holds by now; make Hᵀc = 0 hold as closely
    this->set_to_cross(d, H, c, workers);
    this->subtract_product(c, H_pinv, d, workers);
  }
  set_to_pseudoinverse(g, c, R, workers);             // g = c†            (20)
  this->subtract_outer(H_pinv, g, whole_d, workers);  // H† = [H† − dg; g] (12)
  return true;
}

template <class T>
void Greville<T>::set_to_pseudoinverse(Block<T> g, const ConstBlock<T>& c,
                                       const ConstBlock<double>& R, ThreadPool& workers) {
  auto inverse = this->other_small_.topLeftCorner(R.rows(), R.cols());
  invert_upper(R, inverse, 0, workers);
  this->product(g, Into::assign, c, inverse, Second::transposed, workers);
}

template <class T>
void Greville<T>::append_dependent(ThreadPool& workers) {
  const auto H_pinv = this->held(pinv_t_), g = this->fresh(pinv_t_, 1);
  const auto d = this->coefficients(this->size_, 1);
  auto scaled_d = this->correction(1);
  scaled_d = d / (1 + d.squaredNorm());
  this->product(g, Into::assign, H_pinv, scaled_d, Second::as_is, workers);  // g = dᵀH† / (1 + dᵀd)
  this->subtract_outer(H_pinv, g, d, workers);                               // H† = [H† − dg; g]
  ++this->size_;
}

template class Greville<float>;
template class Greville<double>;

std::unique_ptr<Solver> make_greville(const SolverSetup& setup) {
  return make_in_memory<Greville>(setup);
}

}  // namespace growelm::GROWELM_SIMD
