// The weights of a sum of terms, under any loss and a ridge for each term: nonlinear conjugate
// gradients (Polak and Ribière) with Newton's step along each direction.
//
// The preconditioner is the Cholesky factor of the terms' Gram matrix on a GramSample. With equal
// weights under squared error, a short table's rows are each drawn once, and one step solves it.
// A DiagonalTerm adds a diagonal block. Its own blocks each have a ridge, as if they were terms.
// If some weights must keep a sign, a BoundedStep takes the factor's place.
#pragma once

#include "growelm/losses/loss.hpp"
#include "growelm/model/term.hpp"
#include "growelm/solvers/bounded_step.hpp"

namespace growelm::GROWELM_SIMD {

struct Score {
  double loss;   // a weighted mean that gains by the same shares as a squared error
  double error;  // the RMSE, or the share misclassified
};

class NewtonCG {
 public:
  // All that `restore` needs. Entry 0 of the lists, and row 0 of the weights, is the intercept's.
  struct Solution {
    std::vector<Index> ends;  // of each term's rows in the weights
    std::vector<double> ridges;
    Matrix<double> weights;
    const Loss* loss;
    LossShape shape;

    Index first(std::size_t term) const { return term == 0 ? 0 : ends[term - 1]; }
    ConstBlock<double> of(std::size_t term) const {
      return weights.middleRows(first(term), ends[term] - first(term));
    }
    ConstBlock<double> from(std::size_t term) const {
      return weights.bottomRows(ends.back() - first(term));
    }
  };

  // `capacity` bounds the columns of all GramTerms together.
  NewtonCG(TrainingSet& set, const Loss& loss, const std::vector<double>& parameters,
           Index capacity);

  // The term must outlive this. From now on, it is the only one that may grow.
  void add(TrainableTerm& term, double ridge);
  void set_loss(const Loss& loss, const std::vector<double>& parameters) {
    now_.loss = &loss, now_.shape.parameters = parameters;
  }
  // Sets the smoothing of a loss that has any, by the errors on the validation rows.
  void reshape();

  // Goes on from the present weights, which are zero for new columns, until a step gains less than
  // this share of the objective.
  void solve(const RowRange& rows, double tolerance, Index max_steps);
  // After a solve on the training rows: moves each ridge to where the validation loss is expected
  // to be lower by this share. Returns whether one moved far.
  bool tune_ridges(double min_gain);
  // The same beside a DiagonalTerm, where the factor is no inverse. Returns whether one moved.
  bool tune_blocks(double min_gain);
  // Goes back to an earlier solution, and to the columns that it is for.
  void restore(const Solution& earlier);

  Score evaluate(const RowRange& rows);
  // For the last term.
  FitState state(double validation_loss);
  const Solution& solution() const { return now_; }
  const Matrix<float>& outputs() const { return Y_; }

 private:
  LossRows rows_of(const RowTile& tile, const Matrix<float>& Y) const;
  template <class Visit>
  double sum(const RowRange& rows, Visit visit) const;
  // Σ w·loss. It also writes the gradient and the curvature on those rows.
  double derivatives(const Matrix<float>& Y, const RowRange& rows);
  // The part of the loss's `value` on these rows that smoothing and outliers add.
  double surplus(const RowRange& rows, double value) const;
  // out = A·B, and out = AᵀG.
  void multiply(const ConstBlock<double>& B, const RowRange& rows, Matrix<float>& out);
  void multiply_transposed(const Matrix<float>& G, const RowRange& rows, Matrix<double>& out);
  void precondition(Matrix<double>& G) const;
  // The same for a gradient, so that the step keeps within the bounds.
  void precondition_step(Matrix<double>& G);
  static double dot(const Matrix<double>& a, const Matrix<double>& b) {
    return a.cwiseProduct(b).sum();
  }
  Index n_dense() const { return now_.ends[terms_.size() - 1]; }
  Vector ridges_by_column(const std::vector<double>& ridges) const;
  void draw_sample(const Eigen::ArrayXf& shares);
  void factorise(const RowRange& rows);
  bool extend_factor(double rounding);
  // Returns the new objective.
  double line_search(const Matrix<double>& direction, const RowRange& rows, double objective);

  TrainingSet& set_;
  const std::unique_ptr<GramTerm> intercept_;
  std::vector<GramTerm*> terms_;
  DiagonalTerm* wide_ = nullptr;
  Solution now_;
  Matrix<float> Y_, along_, trial_, gradient_, curvature_;

  GramSample sample_;
  Eigen::ArrayXf drawn_by_;       // each training row's share of the sample
  Matrix<double> gram_, factor_;  // their upper halves
  Index gram_size_ = 0, factor_size_ = 0;
  double factor_scale_ = 1;  // of the Gram matrix
  std::vector<double> factor_ridges_;
  std::optional<BoundedStep> bounded_;
  Matrix<double> diagonal_;  // inverted

  std::vector<double> moves_;  // the last of each ridge's logarithm
};

}  // namespace growelm::GROWELM_SIMD
