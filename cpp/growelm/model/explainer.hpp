// Splits a network's outputs among the columns of X, so that the shares add up.
//
// Smooth nodes get integrated gradients, in closed form, along straight paths from a few starts.
// Shares are then centred on the background rows. docs/algorithms.md has the formulas.
#pragma once

#include "growelm/base/team.hpp"
#include "growelm/model/activations.hpp"
#include "growelm/model/box_shares.hpp"

namespace growelm::GROWELM_SIMD {

class Explainer {
 public:
  // The first six are those of Network, but `nodes` is [w; b]. `background` is raw rows that stand
  // for those of training.
  Explainer(Encoding encoding, const Activation& activation, const ConstBlock<double>& nodes,
            std::vector<Box> boxes, const ConstBlock<double>& coef, const Vector& intercept,
            const Table& background, Team& team);

  const Encoding& encoding() const { return encoding_; }
  // The mean output on the background.
  const Vector& base() const { return base_; }
  Index width() const { return encoding_.columns * base_.size(); }
  // For one row.
  double multiplications() const {
    return static_cast<double>(starts_.rows()) *
           static_cast<double>(base_.size() * (lifted_.size() + 1000));
  }

  // Writes (N, columns, m) in row-major order. Returns whether x held an unusual value.
  bool explain(const Table& x, double* out, Team& team) const;

 private:
  struct Room;
  void choose_starts(const ConstBlock<double>& background);
  void add_paths(Room& room, Index rows, Index start) const;
  void mean_slopes(Room& room, Index rows, Index start) const;
  void radial_integrals(Room& room, Index rows, Index start) const;

  const Encoding encoding_;
  const Activation& activation_;
  const std::vector<Index> columns_;  // of each feature
  const Matrix<double> links_;
  const Matrix<double> coef_;  // of the smooth nodes
  Matrix<double> lifted_;      // (lifted features, L)
  Matrix<double> lifted_t_;
  Matrix<double> starts_;  // a row each, lifted
  Matrix<double> start_z_, start_h_, start_slope_;
  const Matrix<double> background_;
  const BoxShares boxes_;
  Vector base_, mean_shares_;
};

}  // namespace growelm::GROWELM_SIMD
