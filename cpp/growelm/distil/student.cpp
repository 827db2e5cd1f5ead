// A ReLU network, trained by Adam on mini-batches.
#include "growelm/distil/student.hpp"

#include <numeric>

#include "growelm/linalg/products.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

constexpr float kFadeOfMeans = 0.1f, kFadeOfSquares = 0.01f;
// For output weights: logits must travel further than standardised values.
constexpr float kRateOfLogits = 1, kRateOfValues = 0.2f;
constexpr float kFaintGradient = 1e-12f;  // keeps a dead node's means from turning subnormal

std::vector<Index> all_below(Index count) {
  std::vector<Index> places(count);
  std::iota(places.begin(), places.end(), 0);
  return places;
}

}  // namespace

Trained::Trained(Index rows, Index cols)
    : value(Matrix<float>::Zero(rows, cols)), mean(value), square(value) {}

void Trained::keep(const std::vector<Index>& rows, const std::vector<Index>& cols) {
  for (Matrix<float>* each : {&value, &mean, &square}) *each = (*each)(rows, cols).eval();
}

void Trained::step(Index first, const ConstBlock<double>& gradient, float rate) {
  for (Index j = 0; j < gradient.cols(); ++j) {
    float *w = &value(0, first + j), *m = &mean(0, first + j), *s = &square(0, first + j);
    const double* given = gradient.col(j).data();
    for (Index i = 0; i < gradient.rows(); ++i) {
      const float g = static_cast<float>(given[i]) + kFaintGradient;
      m[i] += kFadeOfMeans * (g - m[i]);
      s[i] += kFadeOfSquares * (g * g - s[i]);
      w[i] -= rate * m[i] / (std::sqrt(s[i]) + 1e-7f);
    }
  }
}

Student::Student(const ConstBlock<float>& features, const ConstBlock<float>& targets,
                 const Loss& loss, const Vector& signs, Index nodes, std::uint64_t seed)
    : kept_features(all_below(features.cols())),
      W(features.cols() + 1, nodes),
      V(targets.cols(), nodes),
      c(targets.cols(), 1),
      targets_(targets),
      loss_(loss),
      signs_(signs.cast<float>()),
      random_(seed, 0),
      Z_(features.rows(), features.cols() + 1),
      mask_(Matrix<float>::Ones(features.cols() + 1, nodes)),
      H_(kBatch, nodes),
      slopes_(kBatch, nodes),
      part_outputs_(kBatch, targets.cols() * ceil_div(nodes, kNodesInPart)),
      Y_(kBatch, targets.cols()),
      G_(kBatch, targets.cols()),
      curvature_(kBatch, targets.cols()),
      W_gradient_(features.cols() + 1, nodes),
      V_gradient_(targets.cols(), nodes) {
  const Index d = features.cols();
  Z_.leftCols(d) = features;
  Z_.col(d).setOnes();
  // Of the copy: how a sum rounds depends on where in memory it starts.
  means_ = Z_.leftCols(d).colwise().mean();
  variances_ = (Z_.leftCols(d).rowwise() - means_.transpose()).colwise().squaredNorm() /
               static_cast<float>(Z_.rows());
  const double size = 1 / std::sqrt(std::max(variances_.sum(), 1e-6f));
  for (Index node = 0; node < nodes; ++node) {
    auto w = W.value.col(node);
    for (Index j = 0; j < d; ++j) w[j] = static_cast<float>(size * random_.bell());
    w[d] = -features.row(random_.below(features.rows())).dot(w.head(d));  // it bends at a row
    for (float& v : V.value.col(node)) v = static_cast<float>(0.01 * random_.bell());
  }
  project();
}

void Student::project() {
  if (!signs_.any()) return;
  const Eigen::ArrayXf signs = signs_(kept_features);
  for (Index node = 0; node < nodes(); ++node) {
    auto w = W.value.col(node).head(features()).array();
    auto v = V.value.col(node).array();
    const float way = v.sum() < 0 ? -1.0f : 1.0f;
    w = (way * signs * w < 0).select(0, w);
    if ((signs * w).any()) v = (way * v < 0).select(0, v);
  }
}

double Student::cost_of_a_step(Index features, Index nodes, Index outputs) {
  return static_cast<double>(kBatch * ((nodes + 8) * (2 * features + 3 * outputs + 40)));
}

void Student::learn_from_a_batch(float rate, ThreadPool& workers) {
  const Index m = V.value.rows(), first_row = random_.below(Z_.rows() - kBatch + 1);
  const auto Z = Z_.block(first_row, 0, kBatch, features() + 1);
  const double cost = cost_of_a_step(features(), nodes(), m);
  const float of_outputs = loss_.coupling ? kRateOfLogits : kRateOfValues;

  // The parts are summed in one order, so the threads change no result.
  workers.for_parts(nodes(), kNodesInPart, cost, [&](Index first, Index count) {
    auto H = H_.middleCols(first, count);
    multiply<float>(Z, W.value.middleCols(first, count), H);
    H = H.cwiseMax(0);
    multiply<float>(H, V.value.middleCols(first, count),
                    part_outputs_.middleCols(first / kNodesInPart * m, m), Into::assign,
                    Second::transposed);
  });
  Y_.rowwise() = c.value.col(0).transpose();
  for (Index part = 0; part * kNodesInPart < nodes(); ++part)
    Y_ += part_outputs_.middleCols(part * m, m);
  const float* ones = Z.col(features()).data();
  loss_.derivatives({Y_, targets_.middleRows(first_row, kBatch), {ones, kBatch}, {}}, G_,
                    curvature_);

  const auto age = static_cast<float>(++steps_);  // the running means start from zero
  rate *= std::sqrt(1 - std::pow(1 - kFadeOfSquares, age)) / (1 - std::pow(1 - kFadeOfMeans, age));
  workers.for_parts(nodes(), kNodesInPart, cost, [&](Index first, Index count) {
    const auto H = H_.middleCols(first, count);
    auto slopes = slopes_.middleCols(first, count);
    multiply<float>(G_, V.value.middleCols(first, count), slopes);
    slopes = (H.array() > 0).select(slopes, 0);
    auto of_W = W_gradient_.block(0, first, features() + 1, count);
    auto of_V = V_gradient_.middleCols(first, count);
    add_cross<float>(Z, slopes, of_W.setZero());
    add_cross<float>(G_, H, of_V.setZero());
    W.step(first, of_W, rate);
    W.value.middleCols(first, count).array() *= mask_.middleCols(first, count).array();
    V.step(first, of_V, rate * of_outputs);
  });
  c.step(0, G_.colwise().sum().transpose().cast<double>(), rate);
  project();
}

// The loss's curvature in a node's input is about the mean square of the gradient by its bias.
Matrix<float> Student::gains() const {
  return variances_(kept_features).asDiagonal() * W.value.topRows(features()).cwiseAbs2() *
         W.square.row(features()).asDiagonal();
}

void Student::keep_only(const Matrix<float>& mask) {
  const Index d = features();
  const Matrix<float> lost = W.value.topRows(d).array() * (1 - mask.array());
  W.value.row(d) += means_(kept_features).transpose() * lost;
  W.value.topRows(d) -= lost;
  mask_.topRows(d) = mask;

  std::vector<Index> rows, cols, kept;
  for (Index node = 0; node < nodes(); ++node)
    if (mask.col(node).any())
      cols.push_back(node);
    else
      c.value += V.value.col(node) * std::max(W.value(d, node), 0.0f);
  for (Index j = 0; j < d; ++j)
    if (mask.row(j).any()) {
      rows.push_back(j);
      kept.push_back(kept_features[j]);
    }
  rows.push_back(d);
  gather_columns<float>(Z_, 0, rows);
  W.keep(rows, cols);
  V.keep(all_below(V.value.rows()), cols);
  mask_ = mask_(rows, cols).eval();
  kept_features = std::move(kept);
}

}  // namespace growelm::GROWELM_SIMD
