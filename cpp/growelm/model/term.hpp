// A model is a sum of terms: outputs = intercept + Σ term(features)·weights.
//
// A kind of term has two faces. A Term is fitted: it predicts and explains. A TrainableTerm is
// what the solver and the growth loop work on. Named arrays pass from the second, through Python
// and files, to the first. terms/terms.hpp lists the kinds.
#pragma once

#include <map>
#include <optional>

#include "growelm/data/training_set.hpp"
#include "growelm/model/activations.hpp"

namespace growelm::GROWELM_SIMD {

// Each has one or two dimensions, and "coef" is (the term's columns, m).
using Arrays = std::map<std::string, RowMajorMatrix>;
using ArrayViews = std::map<std::string, Eigen::Ref<const RowMajorMatrix>>;

// What a Term is made from. The encoding outlives it, and the arrays need not.
struct TermData {
  const Encoding& encoding;
  const Activation& activation;
  Precision precision;
  Index outputs;
  const ArrayViews& arrays;

  // Throws unless it has this shape. −1 stands for any length.
  const Eigen::Ref<const RowMajorMatrix>& array(const char* name, Index rows, Index cols) const;
};

// Rows of X at prediction. Their features are encoded when a term first asks for them.
class FeatureTile {
 public:
  static constexpr Index kMaxRows = 192;

  FeatureTile(const Encoding& encoding, const Activation& activation, const Table& x)
      : x(x), encoding_(encoding), activation_(activation) {}

  void move_to(Index first_row, Index rows) { first = first_row, count = rows; }

  // As Activation::read_inputs gives them: the features come first.
  template <class T>
  ConstBlock<T> inputs() {
    auto& [buffer, encoded] = std::get<Encoded<T>>(encoded_);
    if (!buffer)
      buffer.emplace(std::min(kMaxRows, x.rows), activation_.lifted_size(encoding_.size()));
    if (encoded != first)
      unusual |= activation_.read_inputs<T>(encoding_, x, encoded = first, buffer->topRows(count));
    return buffer->topRows(count);
  }

  // Scratch space with a row for each of the tile's, which lasts until the next call. No tile
  // may be longer than an earlier one.
  Block<double> workspace(Index columns) {
    if (!workspace_ || workspace_->cols() < columns) workspace_.emplace(count, columns);
    return workspace_->topLeftCorner(count, columns);
  }

  const Table& x;
  Index first = 0, count = 0;
  bool unusual = false;  // whether any row so far had a value outside its column's usual range

 private:
  template <class T>
  struct Encoded {
    std::optional<Buffer<T>> buffer;
    Index first = -1;
  };
  const Encoding& encoding_;
  const Activation& activation_;
  std::tuple<Encoded<float>, Encoded<double>> encoded_;
  std::optional<Buffer<double>> workspace_;
};

// Splits one term's outputs, less `baseline`, among the columns of X.
class Attribution {
 public:
  virtual ~Attribution() = default;
  // `shares` has a column for each row, which holds (columns of X, m) in row-major order.
  virtual void add_shares(FeatureTile& tile, Block<double> shares) const = 0;

  Vector baseline;
};

// The rows that stand for those of training, and the column of X behind each feature.
struct Background {
  Matrix<double> features;
  std::vector<Index> columns;
};

// Its results have a column for each row of the tile.
class Term {
 public:
  virtual ~Term() = default;
  virtual Index size() const = 0;             // its columns in the hidden layer
  virtual Index multiplications() const = 0;  // for a row, about
  virtual void add_outputs(FeatureTile& tile, Block<double> outputs) const = 0;
  virtual void write_hidden(FeatureTile& tile, Block<double> hidden) const = 0;
  // This term and the background must outlive it.
  virtual std::unique_ptr<Attribution> attribution(const Background& background) const = 0;
};

// Training rows, drawn in proportion to their curvature, whose Gram matrix stands for the Hessian.
struct GramSample {
  std::vector<Index> rows;  // ascending, with repeats
  Buffer<float> columns;    // those of the dense terms, which come first, on these rows
};

// Where a fit stands when a term is asked for more columns.
struct FitState {
  const Matrix<float>&gradient, &curvature;  // of the loss by the outputs
  ConstBlock<double> weights;                // the term's own
  double ridge;                              // the term's own
  double usual_curvature;                    // of a row
  double validation_loss;
};

// Below, A is the term's columns on the rows of a TrainingSet.
class TrainableTerm {
 public:
  virtual ~TrainableTerm() = default;
  virtual Index size() const = 0;

  // Appends at most `room` columns that should lower the loss. False if it has no more to offer.
  virtual bool propose(const FitState& state, Index room) = 0;
  // Goes back to a size that it had. No column is proposed after that.
  virtual void truncate(Index size) = 0;

  // The arrays of the Term that has these weights. It may move a constant into the intercept.
  virtual Arrays fitted(const ConstBlock<double>& weights, Vector& intercept) = 0;
};

// A term of few enough columns for a dense preconditioner. Tiles come on several threads.
class GramTerm : public TrainableTerm {
 public:
  // The sign that a column's weights must keep, or 0.
  virtual double sign(Index) const { return 0; }
  // Y += A·B.
  virtual void multiply(const RowTile& tile, const ConstBlock<float>& B, Block<float> Y) = 0;
  // out += AᵀG.
  virtual void multiply_transposed(const RowTile& tile, const ConstBlock<float>& G,
                                   Block<double> out) = 0;
  // Its block of the preconditioner: out = [the earlier terms' columns, A]ᵀ·(A's last out.cols()
  // columns) on the sample, down to the diagonal. The columns before those have been asked for.
  virtual void extend_gram(GramSample& sample, Block<double> out) = 0;
};

// A term of any number of columns, with a diagonal preconditioner. It is grown last.
class DiagonalTerm : public TrainableTerm {
 public:
  // The sizes of the runs of columns that share a ridge.
  virtual std::vector<Index> blocks() const = 0;
  // Y += A·B, on all rows.
  virtual void multiply(const ConstBlock<double>& B, Matrix<float>& Y) = 0;
  // out = AᵀG, and about the diagonal of Aᵀ·diag(curvature)·A for each output, on these rows.
  virtual void multiply_transposed(const RowRange& rows, const Matrix<float>& G,
                                   Block<double> out) = 0;
  virtual void diagonal(const RowRange& rows, const Matrix<float>& curvature,
                        Block<double> out) = 0;
};

// For a term whose columns are written out, a tile at a time.
class DenseTerm : public GramTerm {
 public:
  DenseTerm(TrainingSet& set, Index capacity) : set_(set), cache_(set, capacity) {}

  Index size() const final { return size_; }
  void truncate(Index size) final { size_ = size; }
  void multiply(const RowTile& tile, const ConstBlock<float>& B, Block<float> Y) final;
  void multiply_transposed(const RowTile& tile, const ConstBlock<float>& G,
                           Block<double> out) final;
  void extend_gram(GramSample& sample, Block<double> out) final;

 protected:
  // Writes the columns from `first` on.
  virtual void compute(const RowTile& tile, Index first, Block<float> out) = 0;

  TrainingSet& set_;
  Index size_ = 0;

 private:
  ConstBlock<float> columns(const RowTile& tile);

  TileCache cache_;
};

}  // namespace growelm::GROWELM_SIMD
