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

Index count_links(const Encoding& encoding, Index nodes, const ConstBlock<double>& coef) {
  if (coef.rows() != nodes && coef.rows() != nodes + encoding.size())
    throw std::invalid_argument("The network's arrays have shapes that do not match.");
  return coef.rows() - nodes;
}

Network::Network(Encoding encoding, const Activation& activation, const ConstBlock<double>& nodes_t,
                 std::vector<Box> boxes, const ConstBlock<double>& coef, Vector intercept,
                 Link link, Precision precision)
    : encoding_(std::move(encoding)),
      activation_(activation),
      link_(link),
      nodes_(nodes_t.rows()),
      links_(count_links(encoding_, nodes_ + static_cast<Index>(boxes.size()), coef)),
      boxes_(std::move(boxes), encoding_.size(), coef.bottomRows(coef.rows() - links_ - nodes_)),
      sparse_(nodes_ > 0 && nodes() == nodes_ ? SparseEncoding::of(encoding_) : std::nullopt),
      intercept_(std::move(intercept)),
      coef_scale_(column_scales(coef)),
      layers_(precision == Precision::float32
                  ? decltype(layers_)(make_layers<float>(nodes_t, coef))
                  : decltype(layers_)(make_layers<double>(nodes_t, coef))) {}

template <class T>
Network::Layers<T> Network::make_layers(const ConstBlock<double>& nodes_t,
                                        const ConstBlock<double>& coef) const {
  if (nodes_t.cols() != encoding_.size() + 1 || coef.cols() != outputs())
    throw std::invalid_argument("The network's arrays have shapes that do not match.");
  const Index padded = round_up(nodes_, kLanes<T>);
  Layers<T> layers{{padded, activation_.lifted_size(encoding_.size())},
                   {padded, outputs()},
                   {links_, outputs()},
                   {padded, 1}};
  if (activation_.radial) {
    Matrix<double> lifted(layers.lifted.cols(), nodes_);
    activation_.lift_nodes(nodes_t.transpose(), lifted);
    transpose_into<T>(lifted, layers.lifted.topRows(nodes_));
  } else {
    layers.lifted.topRows(nodes_) = nodes_t.cast<T>();
  }
  layers.lifted.bottomRows(padded - nodes_).setZero();
  layers.coef.setZero();
  for (Index j = 0; j < outputs(); ++j) {
    layers.links.col(j) = (coef.col(j).head(links_) / coef_scale_[j]).cast<T>();
    layers.coef.col(j).head(nodes_) =
        (coef.col(j).segment(links_, nodes_) / coef_scale_[j]).cast<T>();
  }
  if (sparse_) fold_rest_into_biases<T, T>(*sparse_, layers.lifted, layers.z0);
  return layers;
}

double Network::multiplications(Index rows) const {
  constexpr Index activation_cost = 24;
  const Index a_row = (nodes_ + 16) * (encoding_.size() + activation_cost + outputs()) +
                      boxes_.size() * (4 + outputs() / 16) + links_ * outputs();
  return static_cast<double>(rows) * static_cast<double>(a_row);
}

// Calls use(first_row, first_node, Hᵀ) for each small block of the smooth nodes, and then
// finish(first_row, features, room for its outputs) for each tile.
template <class T, class Use, class Finish>
bool Network::sweep(const Layers<T>& layers, const Table& x, Team* team, Use use,
                    Finish finish) const {
  const bool is_sparse = x.is_sparse() && sparse_;
  const Index width = is_sparse ? 0 : layers.lifted.cols(), padded = layers.lifted.rows();
  const Index slot = width + (links_ > 0 ? outputs() : 0);
  Buffer<T> room(std::min(kPredictRows, x.rows), slot * (team ? team->size() : 1));
  std::atomic<bool> unusual{false};
  for_row_tiles(x.rows, team, [&](int worker, Index first_row, Index rows) {
    auto inputs = room.block(0, worker * slot, rows, width);
    if (!is_sparse && activation_.read_inputs<T>(encoding_, x, first_row, inputs)) unusual = true;
    alignas(kCacheLine) T values[kPredictNodes * kRowsInL1];
    for (Index node = 0; node < padded; node += kPredictNodes)
      for (Index row = 0; row < rows; row += kRowsInL1) {
        const Index count = std::min(kPredictNodes, padded - node);
        Mapped<T> hidden_t(values, count, std::min(kRowsInL1, rows - row),
                           Eigen::OuterStride<>(count));
        if (!is_sparse)
          multiply<T>(layers.lifted.middleRows(node, count),
                      inputs.middleRows(row, hidden_t.cols()), hidden_t, Into::assign,
                      Second::transposed);
        for (Index i = 0; is_sparse && i < hidden_t.cols(); ++i)
          if (sparse_row_product<T, T>(*sparse_, x, first_row + row + i,
                                       layers.lifted.middleRows(node, count),
                                       layers.z0.data() + node, &hidden_t(0, i)))
            unusual = true;
        activation_.apply(values, hidden_t.size());
        use(first_row + row, node, hidden_t);
      }
    finish(first_row, ConstBlock<T>(inputs),
           Block<T>(room.block(0, worker * slot + width, rows, slot - width)));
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
            [&](Index row, const auto& features, auto direct) {
              using T = typename decltype(direct)::Scalar;
              auto tile = row_major_tile(out, m, row, features.rows());
              if (links_ > 0) {
                multiply<T>(features.leftCols(links_), layers.links, direct);
                tile += direct.transpose().template cast<double>();
              }
              tile.array().colwise() *= coef_scale_.array();
              boxes_.add_outputs<T>(features, tile);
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
              row_major_tile(out, nodes(), row, hidden_t.cols()).middleRows(links_ + node, count) =
                  hidden_t.topRows(count).template cast<double>();
            },
            [&](Index row, const auto& features, auto direct) {
              auto tile = row_major_tile(out, nodes(), row, features.rows());
              tile.topRows(links_) = features.leftCols(links_).transpose().template cast<double>();
              boxes_.write_values<typename decltype(direct)::Scalar>(
                  features, tile.bottomRows(boxes_.size()));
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
