#include "growelm/model/network.hpp"

#include "growelm/linalg/products.hpp"
#include "growelm/linalg/simd.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

constexpr Index kPredictRows = Boxes::kMostRows, kRowsInL1 = 12, kPredictNodes = 192;

// Calls visit(worker, first_row, n_rows) for each tile of rows.
template <class Visit>
void for_row_tiles(Index rows, Team* team, Visit visit) {
  if (team) return team->for_tiles(rows, kPredictRows, visit);
  for (Index row = 0; row < rows; row += kPredictRows)
    visit(0, row, std::min(kPredictRows, rows - row));
}

Mapped<double> row_major_tile(double* out, Index width, Index first_row, Index rows) {
  return {out + first_row * width, width, rows, Eigen::OuterStride<>(width)};
}

// Powers of two, so that float32 holds the weights in any units and nothing rounds differently.
Vector column_scales(const ConstBlock<double>& coef) {
  Vector scales = Vector::Ones(coef.cols());
  for (Index j = 0; j < coef.cols() && coef.rows() > 0; ++j)
    if (const double largest = coef.col(j).cwiseAbs().maxCoeff(); std::isnormal(largest))
      scales[j] = std::ldexp(1.0, std::ilogb(largest));
  return scales;
}

}  // namespace

Network::Network(Encoding encoding, const Activation& activation, const ConstBlock<double>& nodes,
                 std::vector<Box> boxes, const ConstBlock<double>& coef, Vector intercept,
                 Link link, Precision precision)
    : encoding_(std::move(encoding)),
      activation_(activation),
      link_(link),
      nodes_(nodes.cols()),
      boxes_(std::move(boxes), encoding_.size(),
             coef.bottomRows(std::max<Index>(coef.rows() - nodes_, 0))),
      intercept_(std::move(intercept)),
      coef_scale_(column_scales(coef)),
      layers_(precision == Precision::float32
                  ? decltype(layers_)(make_layers<float>(nodes, coef))
                  : decltype(layers_)(make_layers<double>(nodes, coef))) {}

template <class T>
Network::Layers<T> Network::make_layers(const ConstBlock<double>& nodes,
                                        const ConstBlock<double>& coef) const {
  if (nodes.rows() != encoding_.size() + 1 || coef.rows() != this->nodes() ||
      coef.cols() != outputs())
    throw std::invalid_argument("The network's arrays have shapes that do not match.");
  Matrix<double> lifted(activation_.lifted_size(encoding_.size()), nodes_);
  activation_.lift_nodes(nodes, lifted);
  const Index padded = round_up(nodes_, kLanes<T>);
  Layers<T> layers{{padded, lifted.rows()}, {padded, outputs()}};
  layers.lifted.setZero();
  layers.coef.setZero();
  layers.lifted.topRows(nodes_) = lifted.transpose().cast<T>();
  for (Index j = 0; j < outputs(); ++j)
    layers.coef.col(j).head(nodes_) = (coef.col(j).head(nodes_) / coef_scale_[j]).cast<T>();
  return layers;
}

double Network::multiplications(Index rows) const {
  constexpr Index activation_cost = 24;
  const Index a_row = (nodes_ + 16) * (encoding_.size() + activation_cost + outputs()) +
                      boxes_.size() * (4 + outputs() / 16);
  return static_cast<double>(rows) * static_cast<double>(a_row);
}

// Calls use(first_row, first_node, Hᵀ) for each small block of the smooth nodes, and then
// finish(first_row, features) for each tile.
template <class T, class Use, class Finish>
bool Network::sweep(const Layers<T>& layers, const Table& x, Team* team, Use use,
                    Finish finish) const {
  const Index width = layers.lifted.cols(), padded = layers.lifted.rows();
  Buffer<T> room(std::min(kPredictRows, x.rows), width * (team ? team->size() : 1));
  std::atomic<bool> unusual{false};
  for_row_tiles(x.rows, team, [&](int worker, Index first_row, Index rows) {
    auto inputs = room.block(0, worker * width, rows, width);
    if (activation_.read_inputs<T>(encoding_, x, first_row, inputs)) unusual = true;
    alignas(kCacheLine) T values[kPredictNodes * kRowsInL1];
    for (Index node = 0; node < padded; node += kPredictNodes)
      for (Index row = 0; row < rows; row += kRowsInL1) {
        const Index count = std::min(kPredictNodes, padded - node);
        Mapped<T> hidden_t(values, count, std::min(kRowsInL1, rows - row),
                           Eigen::OuterStride<>(count));
        multiply<T>(layers.lifted.middleRows(node, count), inputs.middleRows(row, hidden_t.cols()),
                    hidden_t, Into::assign, Second::transposed);
        activation_.apply(values, hidden_t.size());
        use(first_row + row, node, hidden_t);
      }
    finish(first_row, ConstBlock<T>(inputs));
  });
  return unusual;
}

bool Network::predict(const Table& x, double* out, Team* team) const {
  const Index m = outputs();
  std::fill_n(out, x.rows * m, 0.0);
  const bool unusual = std::visit(
      [&](const auto& layers) {
        return sweep(
            layers, x, team,
            [&](Index row, Index node, const auto& hidden_t) {
              using T = typename std::decay_t<decltype(hidden_t)>::Scalar;
              add_cross<T>(layers.coef.middleRows(node, hidden_t.rows()), hidden_t,
                           row_major_tile(out, m, row, hidden_t.cols()));
            },
            [&](Index row, const auto& features) {
              auto tile = row_major_tile(out, m, row, features.rows());
              tile.array().colwise() *= coef_scale_.array();
              boxes_.add_outputs<typename std::decay_t<decltype(features)>::Scalar>(features, tile);
            });
      },
      layers_);
  for (Index row = 0; row < x.rows; ++row)
    for (Index j = 0; j < m; ++j, ++out) {
      *out += intercept_[j];
      if (link_ == Link::log) *out = std::exp(*out);
      if (!std::isfinite(*out))
        throw std::invalid_argument(
            "A prediction overflows: X has values far too large for this model.");
    }
  return unusual;
}

bool Network::hidden(const Table& x, double* out, Team* team) const {
  return std::visit(
      [&](const auto& layers) {
        return sweep(
            layers, x, team,
            [&](Index row, Index node, const auto& hidden_t) {
              const Index count = std::min(hidden_t.rows(), nodes_ - node);
              row_major_tile(out, nodes(), row, hidden_t.cols()).middleRows(node, count) =
                  hidden_t.topRows(count).template cast<double>();
            },
            [&](Index row, const auto& features) {
              boxes_.write_values<typename std::decay_t<decltype(features)>::Scalar>(
                  features,
                  row_major_tile(out, nodes(), row, features.rows()).bottomRows(boxes_.size()));
            });
      },
      layers_);
}

bool Network::encode(const Table& x, double* out, Team* team) const {
  auto room = make_buffers<double>(team ? team->size() : 1, kPredictRows, encoding_.size());
  std::atomic<bool> unusual{false};
  for_row_tiles(x.rows, team, [&](int worker, Index first_row, Index rows) {
    if (encoding_.apply<double>(x, first_row, room[worker].topRows(rows))) unusual = true;
    auto tile = row_major_tile(out, features(), first_row, rows);
    tile.topRows(encoding_.size()) = room[worker].topRows(rows).transpose();
    boxes_.write_values<double>(room[worker].topRows(rows), tile.bottomRows(boxes_.size()));
  });
  return unusual;
}

}  // namespace growelm::GROWELM_SIMD
