// Preconditioned nonlinear conjugate gradients, with Newton's step length.
#include "growelm/solvers/newton_cg.hpp"

#include <utility>

#include "growelm/linalg/products.hpp"
#include "growelm/linalg/triangular.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

// It keeps the logit of a class finite that no training row has.
constexpr double kRidgeOfIntercept = 1e-6;
constexpr Index kMaxDraws = 6000;
// Rows that are easy now may not stay so: this share of the draws goes by weight alone.
constexpr float kEvenDraws = 0.2f;
// The sample is drawn anew once the rows' shares have moved this far, in total variation.
constexpr float kMaxShareDrift = 0.2f;
// A stale factor costs a few more steps, and a large one costs far more to make anew. So from this
// size on it is extended, until a ridge has drifted by this factor.
constexpr Index kLargeFactor = 500;
constexpr double kMaxRidgeDrift = 5;

class Intercept final : public DenseTerm {
 public:
  explicit Intercept(TrainingSet& set) : DenseTerm(set, 1) { size_ = 1; }
  bool propose(const FitState&, Index) override { return false; }
  Arrays fitted(const ConstBlock<double>&, Vector&) override { return {}; }
  void compute(const RowTile&, Index, Block<float> out) override { out.setOnes(); }
};

}  // namespace

NewtonCG::NewtonCG(TrainingSet& set, const Loss& loss, const std::vector<double>& parameters,
                   Index capacity)
    : set_(set),
      intercept_(std::make_unique<Intercept>(set)),
      terms_{intercept_.get()},
      now_{{1},
           {kRidgeOfIntercept},
           Matrix<double>::Zero(1, set.layout.outputs),
           &loss,
           {parameters}},
      Y_(Matrix<float>::Zero(set.all.count, set.layout.outputs)),
      along_(Y_),
      trial_(Y_),
      gradient_(Y_),
      curvature_(Y_),
      sample_{{}, {std::min(set.training.count, kMaxDraws), 1 + capacity, Filled::in_parts}} {}

void NewtonCG::add(TrainableTerm& term, double ridge) {
  wide_ = dynamic_cast<DiagonalTerm*>(&term);
  if (!wide_) terms_.push_back(&dynamic_cast<GramTerm&>(term));
  now_.ends.push_back(now_.ends.back());
  now_.ridges.push_back(ridge * now_.loss->usual_curvature);
}

LossRows NewtonCG::rows_of(const RowTile& tile, const Matrix<float>& Y) const {
  return {tile.of(Y), tile.of(set_.targets), {&set_.weights[tile.first], tile.count}, now_.shape};
}

template <class Visit>
double NewtonCG::sum(const RowRange& rows, Visit visit) const {
  Eigen::Matrix<double, 1, 1> total;
  set_.sum_tiles(rows, total,
                 [&](const RowTile& tile, Block<double> own) { own(0, 0) += visit(tile); });
  return total[0];
}

void NewtonCG::reshape() {
  if (now_.loss->shape_for)
    now_.shape =
        now_.loss->shape_for(rows_of({0, set_.validation.first, set_.validation.count, 0}, Y_));
}

double NewtonCG::derivatives(const Matrix<float>& Y, const RowRange& rows) {
  return sum(rows, [&](const RowTile& tile) {
    return now_.loss->derivatives(rows_of(tile, Y), tile.of(gradient_), tile.of(curvature_));
  });
}

double NewtonCG::surplus(const RowRange& rows, double value) const {
  if (!now_.loss->unsmoothed) return 0;
  return value - now_.shape.gain * sum(rows, [&](const RowTile& tile) {
                   return now_.loss->unsmoothed(rows_of(tile, Y_));
                 });
}

Score NewtonCG::evaluate(const RowRange& rows) {
  const double weight = set_.weights.segment(rows.first, rows.count).cast<double>().sum();
  const auto mean = [&](auto of) {
    return sum(rows, [&](const RowTile& tile) { return of(rows_of(tile, Y_)); }) / weight;
  };
  return {
      now_.loss->unsmoothed ? square(mean(now_.loss->unsmoothed)) : derivatives(Y_, rows) / weight,
      set_.layout.error_of(mean(now_.loss->error))};
}

FitState NewtonCG::state(double validation_loss) {
  derivatives(Y_, wide_ ? set_.all : set_.training);
  return {gradient_,
          curvature_,
          now_.from(terms_.size() - !wide_),
          now_.ridges.back(),
          now_.loss->usual_curvature,
          validation_loss};
}

void NewtonCG::multiply(const ConstBlock<double>& B, const RowRange& rows, Matrix<float>& out) {
  const Matrix<float> narrow = B.topRows(n_dense()).cast<float>();
  set_.for_tiles(rows, [&](const RowTile& tile) {
    tile.of(out).setZero();
    for (std::size_t t = 0; t < terms_.size(); ++t)
      terms_[t]->multiply(tile, narrow.middleRows(now_.first(t), terms_[t]->size()), tile.of(out));
  });
  if (wide_) wide_->multiply(B.bottomRows(wide_->size()), out);
}

void NewtonCG::multiply_transposed(const Matrix<float>& G, const RowRange& rows,
                                   Matrix<double>& out) {
  set_.sum_tiles(rows, out.topRows(n_dense()), [&](const RowTile& tile, Block<double> sum) {
    for (std::size_t t = 0; t < terms_.size(); ++t)
      terms_[t]->multiply_transposed(tile, tile.of(G),
                                     sum.middleRows(now_.first(t), terms_[t]->size()));
  });
  if (wide_) wide_->multiply_transposed(rows, G, out.bottomRows(wide_->size()));
}

void NewtonCG::precondition(Matrix<double>& G) const {
  bounded_ ? bounded_->solve_free(G.topRows(n_dense()))
           : solve_cholesky(factor_, G.topRows(n_dense()));
  G.bottomRows(diagonal_.rows()).array() *= diagonal_.array();
}

void NewtonCG::precondition_step(Matrix<double>& G) {
  if (!bounded_) return precondition(G);
  bounded_->negative_step(now_.weights, G.topRows(n_dense()));
  G.bottomRows(diagonal_.rows()).array() *= diagonal_.array();
}

Vector NewtonCG::ridges_by_column(const std::vector<double>& ridges) const {
  Vector each(now_.ends.back());
  for (std::size_t t = 0; t < ridges.size(); ++t)
    each.segment(now_.first(t), now_.ends[t] - now_.first(t)).setConstant(ridges[t]);
  return each;
}

// Systematic sampling: evenly spaced along the running sum, as the rows are in random order.
void NewtonCG::draw_sample(const Eigen::ArrayXf& shares) {
  const Index draws = sample_.columns.rows();
  const double step = shares.cast<double>().sum() / static_cast<double>(draws);
  double passed = shares[0];
  sample_.rows.resize(draws);
  for (Index k = 0, row = 0; k < draws; sample_.rows[k++] = row)
    while (passed < (static_cast<double>(k) + 0.5) * step && row + 1 < shares.size())
      passed += shares[++row];
  drawn_by_ = shares;
  gram_size_ = 0;
}

void NewtonCG::factorise(const RowRange& rows) {
  const Eigen::ArrayXf curvature = curvature_.topRows(rows.count).rowwise().mean();
  const double scale =
      curvature.cast<double>().sum() / static_cast<double>(sample_.columns.rows()) + 1e-12;
  bool serves = factor_size_ >= kLargeFactor;
  for (std::size_t t = 1; t < factor_ridges_.size(); ++t) {
    const double drift = now_.ridges[t] / scale / (factor_ridges_[t] / factor_scale_);
    serves &= std::max(drift, 1 / drift) < kMaxRidgeDrift || terms_[t]->size() == 0;
  }
  if (serves) {
    for (std::size_t t = factor_ridges_.size(); t < terms_.size(); ++t)
      factor_ridges_.push_back(now_.ridges[t] * factor_scale_ / scale);
  } else {
    factor_size_ = 0, factor_scale_ = scale;
    factor_ridges_.assign(now_.ridges.begin(), now_.ridges.begin() + terms_.size());
    const auto own = curvature.head(set_.training.count);
    const auto w = set_.weights.head(own.size());
    const Eigen::ArrayXf shares =
        (1 - kEvenDraws) / (own.sum() + 1e-30f) * own + kEvenDraws / w.sum() * w;
    if (drawn_by_.size() == 0 || (shares - drawn_by_).abs().sum() / 2 > kMaxShareDrift)
      draw_sample(shares);
  }
  if (gram_.cols() < n_dense())  // columns lie an odd number of cache lines apart, as in a Buffer
    for (Matrix<double>* each : {&gram_, &factor_})
      each->conservativeResize((ceil_div(n_dense(), 8) | 1) * 8, n_dense());
  for (std::size_t t = 0; t < terms_.size(); ++t)
    if (const Index end = now_.ends[t]; gram_size_ < end) {
      terms_[t]->extend_gram(sample_, gram_.block(0, gram_size_, end, end - gram_size_));
      gram_size_ = end;
    }
  Vector signs(n_dense());
  for (std::size_t t = 0; t < terms_.size(); ++t)
    for (Index k = 0; k < terms_[t]->size(); ++k) signs[now_.first(t) + k] = terms_[t]->sign(k);
  bounded_.reset();
  if (signs.any()) {
    Matrix<double> hessian(n_dense(), n_dense());
    hessian.triangularView<Eigen::Upper>() = scale * gram_.topLeftCorner(n_dense(), n_dense());
    mirror_upper(hessian);
    hessian.diagonal() += ridges_by_column(now_.ridges).head(n_dense());
    factor_size_ = 0;
    return void(bounded_.emplace(std::move(hessian), signs, now_.weights));
  }
  // The products were rounded to float32, and may fall short of positive by as much.
  for (double rounding = 1e-6; !extend_factor(rounding); rounding *= 10) {
    if (!std::isfinite(rounding)) throw std::invalid_argument("The rows cannot be solved for.");
    factor_size_ = 0;
  }
}

bool NewtonCG::extend_factor(double rounding) {
  const Index known = factor_size_, count = n_dense() - known;
  if (count == 0) return true;
  const Vector ridges = ridges_by_column(factor_ridges_);
  for (Index j = known; j < known + count; ++j) {
    factor_.col(j).head(j + 1) = factor_scale_ * gram_.col(j).head(j + 1);
    factor_(j, j) += rounding * factor_(j, j) + ridges[j];
  }
  auto above = factor_.block(0, known, known, count),
       own = factor_.block(known, known, count, count);
  own.triangularView<Eigen::StrictlyLower>().setZero();
  set_.workers.for_parts(
      count, 2 * kPanel, 0.5 * known * known * count, [&](Index first, Index width) {
        solve_upper_transposed(factor_.topLeftCorner(known, known), above.middleCols(first, width));
      });
  add_cross<double>(above, above, own, -1, 0);
  set_.workers.checkpoint();
  if (!cholesky_in_place(own)) return false;
  factor_size_ = known + count;
  return true;
}

double NewtonCG::line_search(const Matrix<double>& direction, const RowRange& rows,
                             double objective) {
  Matrix<double>& B = now_.weights;
  const Vector ridges = ridges_by_column(now_.ridges);
  const Matrix<double> pull = ridges.asDiagonal() * direction;
  const double cross = dot(B, pull), own = dot(direction, pull),
               before = dot(B, ridges.asDiagonal() * B);
  multiply(direction, set_.all, along_);
  Eigen::Vector2d sums;  // the loss's first and second derivative along the direction
  set_.sum_tiles(rows, sums, [&](const RowTile& tile, Block<double> sum) {
    const auto D = tile.of(along_), G = tile.of(gradient_);
    sum(0, 0) += (G.array() * D.array()).sum();
    sum(1, 0) += (tile.of(curvature_).array() * D.array().square()).sum();
    if (now_.loss->coupling) sum(1, 0) -= now_.loss->coupling(rows_of(tile, Y_), G, D);
  });
  double length = -(cross + sums[0]) / (own + sums[1]);
  if (bounded_) length = std::max(std::min(length, bounded_->longest(B, direction)), 0.0);
  for (int tries = 0; tries < 10 && std::isfinite(length) && length != 0; ++tries, length /= 3) {
    trial_.noalias() = Y_ + static_cast<float>(length) * along_;
    const double found =
        derivatives(trial_, rows) + before / 2 + length * (cross + length * own / 2);
    if (!(found <= objective)) continue;
    Y_.swap(trial_);
    B += length * direction;
    if (bounded_) bounded_->project(B);
    return found;
  }
  derivatives(Y_, rows);
  return objective;
}

void NewtonCG::solve(const RowRange& rows, double tolerance, Index max_steps) {
  Matrix<double>& B = now_.weights;
  if (!wide_) now_.ends.back() = now_.first(terms_.size() - 1) + terms_.back()->size();
  if (wide_ && now_.ends.back() < n_dense() + wide_->size()) {
    now_.ends.pop_back();
    for (const Index size : wide_->blocks()) now_.ends.push_back(now_.ends.back() + size);
    now_.ridges.resize(now_.ends.size(), now_.ridges.back());
  }
  B.conservativeResizeLike(Matrix<double>::Zero(now_.ends.back(), B.cols()));
  const Vector ridges = ridges_by_column(now_.ridges);
  const double value = derivatives(Y_, rows), fixed = surplus(rows, value);
  double objective = value + dot(B, ridges.asDiagonal() * B) / 2, earlier_size = 0;
  factorise(rows);
  diagonal_.resize(B.rows() - n_dense(), B.cols());
  if (diagonal_.size() > 0) {
    wide_->diagonal(rows, curvature_, diagonal_);
    diagonal_ = (diagonal_.colwise() + ridges.tail(diagonal_.rows())).cwiseInverse();
  }
  Matrix<double> G(B.rows(), B.cols()), Z, earlier_Z, direction;
  for (Index steps = 0; steps < max_steps; ++steps) {
    multiply_transposed(gradient_, rows, G);
    G += ridges.asDiagonal() * B;
    precondition_step(Z = G);
    const double size = dot(G, Z);  // twice the gain that is left, if the factor were exact
    if (!(size > 2 * tolerance * (objective - fixed) * (steps > 0))) return;
    if (const double keep = steps > 0 ? (size - dot(G, earlier_Z)) / earlier_size : 0; keep > 0)
      direction = keep * direction - Z;
    else
      direction = -Z;
    if (bounded_ && bounded_->longest(B, direction) < 1) direction = -Z;
    earlier_Z.swap(Z);
    earlier_size = size;
    const double before = std::exchange(objective, line_search(direction, rows, objective));
    if (before - objective <= tolerance * (objective - fixed)) return;
  }
}

void NewtonCG::restore(const Solution& earlier) {
  const std::vector<double> ridges = std::exchange(now_, earlier).ridges;
  // Terms that were added since then stay, with no columns.
  now_.ends.resize(std::max(now_.ends.size(), terms_.size() + !!wide_), earlier.ends.back());
  now_.ridges.insert(now_.ridges.end(), ridges.begin() + earlier.ridges.size(),
                     ridges.begin() + now_.ends.size());
  for (std::size_t t = 0; t < terms_.size(); ++t) terms_[t]->truncate(now_.ends[t] - now_.first(t));
  if (wide_) wide_->truncate(now_.ends.back() - n_dense());
  gram_size_ = std::min(gram_size_, n_dense());
  factor_size_ = std::min(factor_size_, gram_size_);
  multiply(now_.weights, set_.all, Y_);
}

}  // namespace growelm::GROWELM_SIMD
