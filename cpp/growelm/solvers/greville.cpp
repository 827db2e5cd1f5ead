#include "growelm/solvers/greville.hpp"

#include "growelm/linalg/triangular.hpp"
#include "growelm/solvers/in_memory.hpp"

namespace growelm::GROWELM_SIMD {

template <class T>
bool Greville<T>::extend(Block<T> c, Block<double> R, Team& team) {
  const Index count = c.cols();
  const auto H = this->held(this->span_), pinv_t = this->held(pinv_t_);
  const auto g = this->fresh(pinv_t_, count);
  // The offer found d and c once; this round adds what rounding left, and `d` is the sum.
  const auto more_d = this->correction(count), d = this->coefficients(this->size_, count);

  this->cross(pinv_t, c, more_d, team);               // d = H†h
  this->product(H, more_d, c, Into::subtract, team);  // c = h − Hd
  if (!this->orthonormalise(c, R, team)) return false;
  if (two_sided_) {  // H†c = 0 holds by now; this makes Hᵀc = 0 hold as closely
    this->cross(H, c, more_d, team);
    this->product(pinv_t, more_d, c, Into::subtract, team);
  }
  invert_block(c, R, g, team);                                            // g = c†
  this->product(g, d, pinv_t, Into::subtract, team, Second::transposed);  // H† ← [H† − dg; g]
  return true;
}

template <class T>
void Greville<T>::invert_block(const ConstBlock<T>& c, const ConstBlock<double>& R, Block<T> g,
                               Team& team) {
  auto inverse = this->other_small_.topLeftCorner(R.rows(), R.cols());
  invert_upper(R, inverse, 0);
  this->product(c, inverse, g, Into::assign, team, Second::transposed);
}

template <class T>
void Greville<T>::append_dependent(Team& team) {
  const auto pinv_t = this->held(pinv_t_), g = this->fresh(pinv_t_, 1);
  const auto d = this->coefficients(this->size_, 1);
  auto scaled_d = this->correction(1);
  scaled_d = d / (1 + d.squaredNorm());
  this->product(pinv_t, scaled_d, g, Into::assign, team);                 // g = dᵀH† / (1 + dᵀd)
  this->product(g, d, pinv_t, Into::subtract, team, Second::transposed);  // H† ← [H† − dg; g]
  ++this->size_;
}

template class Greville<float>;
template class Greville<double>;

std::unique_ptr<Solver> make_greville(const SolverSetup& setup) {
  return make_in_memory<Greville>(setup);
}

}  // namespace growelm::GROWELM_SIMD
