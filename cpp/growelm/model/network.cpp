#include "growelm/model/network.hpp"

namespace growelm::GROWELM_SIMD {

void Link::apply(Mapped<double> Y) const {
  // Before the limits, which would hide it.
  const bool is_finite = Y.allFinite();
  if (is_log) Y = Y.unaryExpr([](double output) { return std::exp(output); });
  for (auto y : Y.colwise()) {
    for (Index j = 0; j < y.size(); ++j) y[j] = std::min(std::max(y[j], floor[j]), ceiling[j]);
    for (std::size_t k = 1; k < rising.size(); ++k)
      for (std::size_t i = k; i > 0 && y[rising[i]] < y[rising[i - 1]]; --i)
        std::swap(y[rising[i]], y[rising[i - 1]]);
  }
  if (!is_finite || !Y.allFinite())
    throw std::invalid_argument(
        "A prediction overflows: X has values far too large for this model.");
}

void class_probabilities(const ConstBlock<double>& Y, double inverse_temperature, Block<double> P) {
  for (Index i = 0; i < Y.cols(); ++i) {
    double* const p = &P(0, i);
    double* const end = p + P.rows();
    p[0] = 0;
    std::copy_n(Y.data() + i * Y.outerStride(), Y.rows(), end - Y.rows());
    double* const predicted = std::max_element(p, end);
    const double top = *predicted;
    double total = 0;
    for (double* q = p; q != end; ++q) total += * q = std::exp(inverse_temperature * (*q - top));
    for (double* q = p; q != end; ++q) *q /= total;
    if (std::max_element(p, end) != predicted) *predicted = std::nextafter(*predicted, 1.0);
  }
}

Index Network::hidden_size() const {
  Index size = 0;
  for (const auto& term : terms) size += term->size();
  return size;
}

double Network::multiplications(Index rows) const {
  Index a_row = 16 * (encoding.size() + 24 + outputs());
  for (const auto& term : terms) a_row += term->multiplications();
  return static_cast<double>(rows) * static_cast<double>(a_row);
}

bool Network::predict(const Table& x, double* out, ThreadPool* workers) const {
  return for_tiles(x, FeatureTile::kMaxRows, out, outputs(), workers,
                   [&](FeatureTile& tile, Mapped<double> Y) {
                     Y.setZero();
                     for (const auto& term : terms) term->add_outputs(tile, Y);
                     Y.colwise() += intercept;
                     link.apply(Y);
                   });
}

bool Network::hidden(const Table& x, double* out, ThreadPool* workers) const {
  return for_tiles(x, FeatureTile::kMaxRows, out, hidden_size(), workers,
                   [&](FeatureTile& tile, Mapped<double> H) {
                     Index first = 0;
                     for (const auto& term : terms) {
                       term->write_hidden(tile, H.middleRows(first, term->size()));
                       first += term->size();
                     }
                   });
}

bool Network::encode(const Table& x, double* out, ThreadPool* workers) const {
  return for_tiles(x, FeatureTile::kMaxRows, out, encoding.size(), workers,
                   [&](FeatureTile& tile, Mapped<double> F) {
                     F = tile.inputs<double>().leftCols(F.rows()).transpose();
                   });
}

Explainer::Explainer(const Network& network, const Table& background, ThreadPool& workers)
    : network(network), base(network.intercept), mean_shares_(Vector::Zero(width())) {
  const Encoding& encoding = network.encoding;
  if (background.rows == 0 || background.cols != encoding.columns)
    throw std::invalid_argument("The background does not match the network's columns.");
  RowMajorMatrix features(background.rows, encoding.size());
  network.encode(background, features.data(), &workers);
  background_.features = features;
  for (const Feature& feature : encoding.features)
    background_.columns.push_back(feature.column < encoding.columns
                                      ? feature.column
                                      : encoding.dials[feature.column - encoding.columns].column);
  for (const auto& term : network.terms)
    base += attributions_.emplace_back(term->attribution(background_))->baseline;
  Matrix<double> shares(width(), background.rows);
  explain(background, shares.data(), workers);
  mean_shares_ = (shares / static_cast<double>(background.rows)).rowwise().sum();
  base += mean_shares_.reshaped(base.size(), encoding.columns).rowwise().sum();
}

bool Explainer::explain(const Table& x, double* out, ThreadPool& workers) const {
  return network.for_tiles(
      x, FeatureTile::kMaxRows / 2, out, width(), &workers,
      [&](FeatureTile& tile, Mapped<double> shares) {
        shares.colwise() = -mean_shares_;
        for (const auto& attribution : attributions_) attribution->add_shares(tile, shares);
        if (!shares.allFinite())
          throw std::invalid_argument(
              "An explanation overflows: X has values far too large for this model.");
      });
}

}  // namespace growelm::GROWELM_SIMD
