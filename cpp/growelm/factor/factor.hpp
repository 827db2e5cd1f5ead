// The triangular factor of √w·[1, H | T] with √ridge·I stacked under H. Every solver grows one.
// Its leading part is the factor of any smaller network, so it holds the whole path.
#pragma once

#include "growelm/data/rows.hpp"
#include "growelm/linalg/householder.hpp"

namespace growelm::GROWELM_SIMD {

class Factor : public ReducedBuffer {
 public:
  Factor(const Layout& layout, Index node_capacity, double ridge, double total_weight);

  Index nodes() const { return size - layout.intercept; }
  Reduced reduced() { return leading(size); }

  // Takes in `count` more columns, whose parts of R and Z the solver has written.
  void extend(Index count);
  // Takes R and Z as written anew, with so many columns.
  void restart(Index columns);
  void truncate(Index n_nodes);
  // By Householder reflections, which lose no digits. A smaller ridge changes nothing.
  void raise_ridge(double raised, ThreadPool& workers);
  // From the columns h − shift to the columns h. `shift` has a column a node.
  void undo_shift(const ConstBlock<double>& shift);

  // The output weights (intercept first) of the network of out.rows() columns.
  void solve(Block<double> out) const;

  // R⁻¹. Its column i is how the weights change when column i joins, for each unit of Z's row i.
  ConstBlock<double> inverse(ThreadPool& workers);

  // The training RMSE of the networks with first_node, first_node + 1, … nodes, up to all of them.
  // Each output's error is multiplied by its entry in `units`, if that has any.
  void error_path(Index first_node, const Vector& units, VectorBlock out, ThreadPool& workers);

  double error(const Vector& units, ThreadPool& workers) {
    Eigen::Matrix<double, 1, 1> last;
    error_path(nodes(), units, last, workers);
    return last[0];
  }

  // Likewise of any output weights.
  double error_of(const ConstBlock<double>& B, const Vector& units) const;

  const Layout layout;
  double ridge;
  const double total_weight;
  Index size = 0;  // columns, the intercept among them

 private:
  Buffer<double> inverse_, weights_;
  Index inverted_ = 0;
};

}  // namespace growelm::GROWELM_SIMD
