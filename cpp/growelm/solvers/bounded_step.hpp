// Newton's step for weights that must keep a sign, by block principal pivoting (Júdice and Pires).
//
// For each output it minimises ½·dᵀHd + gᵀd under signs ∘ (b + d) ≥ 0. Some weights are held at
// zero, and the others are solved for. Those on the wrong side of their optimality condition then
// change places, all at once. Each call starts from the last one's places.
#pragma once

#include "growelm/base/matrix.hpp"

namespace growelm::GROWELM_SIMD {

class BoundedStep {
 public:
  // `hessian` is whole. `signs` has 1, −1, or 0 for a free weight. Weights at zero are held.
  BoundedStep(Matrix<double> hessian, Vector signs, const ConstBlock<double>& B);

  // G ← −d. The step never leaves the bounds, but after a few exchanges it may stop short of best.
  void negative_step(const ConstBlock<double>& B, Block<double> G);
  // G ← H⁻¹G among the weights that are not held, and 0 for the others.
  void solve_free(Block<double> G) const;
  // How far B may move along the direction, whose first rows are those of these weights.
  double longest(const ConstBlock<double>& B, const ConstBlock<double>& direction) const;
  // Undoes what rounding put beyond a bound.
  void project(Block<double> B) const;

 private:
  struct Face {
    std::vector<Index> free;
    Buffer<double> factor;  // of H among those, in its leading columns
  };
  // `b` is the weights, by which those that may soon be held are put last.
  void move_to(Face& face, std::vector<bool> is_free, const Vector& b) const;
  static Vector solved(const Face& face, const Vector& g);

  const Matrix<double> hessian_;
  const Vector signs_;
  std::vector<Face> faces_;  // by output
};

}  // namespace growelm::GROWELM_SIMD
