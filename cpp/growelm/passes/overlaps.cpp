#include "growelm/passes/overlaps.hpp"

#include "growelm/linalg/products.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

// Candidates widened at once: they stay in the first-level cache.
constexpr Index kWidened = 6;

}  // namespace

Candidates::Candidates(const Rows& rows, const Activation& activation, Index capacity)
    : activation_(activation),
      sparse_(capacity > 0 ? sparse_product<float>(rows, activation, capacity) : nullptr),
      lifted_(sparse_ ? 0 : activation.lifted_size(rows.encoding.size()), capacity) {}

void Candidates::set(const ConstBlock<double>& lifted) {
  if (sparse_) return sparse_->set_nodes(lifted);
  lifted_.leftCols(lifted.cols()) = lifted.cast<float>();
}

void Candidates::evaluate(const ConstBlock<float>& inputs, Index first_row,
                          const float* root_weights, Index first, Block<float> out) const {
  if (!sparse_)
    return evaluate_nodes<float>(activation_, inputs, lifted_.middleCols(first, out.cols()),
                                 nullptr, 0, nullptr, out);
  sparse_->write(first_row, root_weights, first, out);
  activate_columns<float>(activation_, nullptr, 0, nullptr, out);
}

// Wide inputs are packed for each product, and sparse ones encoded, which only many columns repay.
OverlapRoom::OverlapRoom(Index input_columns, Index outputs)
    : inputs_(kTileRows<float>, input_columns),
      roots_(kTileRows<float>, 1),
      values_(kTileRows<float>,
              input_columns > kPanel || input_columns == 0 ? 10 * kPanel : kPanel),
      residual_(kTileRows<float>, outputs),
      wide_values_(kTileRows<float>, kWidened) {}

void OverlapRoom::add_widened(const ConstBlock<float>& values, Block<double> out) {
  for (Index j = 0; j < values.cols(); j += kWidened) {
    auto wide = wide_values_.topLeftCorner(values.rows(), std::min(kWidened, values.cols() - j));
    wide = values.middleCols(j, wide.cols()).cast<double>();
    add_cross<double>(wide, residual_.topRows(wide.rows()), out.middleRows(j, wide.cols()));
  }
}

template <class T>
void OverlapRoom::add(const Candidates& candidates, const Tile<T>& tile, const ConstBlock<T>& E,
                      Block<double> out) {
  const Index rows = E.rows(), size = tile.basis.cols(), count = out.rows() - size;
  auto residual = residual_.topRows(rows);
  residual = E.template cast<double>();
  if constexpr (std::is_same_v<T, float>)
    add_widened(tile.basis, out.topRows(size));
  else
    add_cross<double>(tile.basis, residual, out.topRows(size));

  for (Index j = 0; j < E.cols(); ++j)
    for (Index i = 0; i < rows; ++i) residual(i, j) *= tile.root_weights[i];
  inputs_.topRows(rows) = tile.inputs.template cast<float>();
  for (Index i = 0; i < rows; ++i) roots_(i, 0) = static_cast<float>(tile.root_weights[i]);
  for (Index first = 0; first < count; first += values_.cols()) {
    auto values = values_.topLeftCorner(rows, std::min(values_.cols(), count - first));
    candidates.evaluate(inputs_.topRows(rows), tile.first_row, roots_.data(), first, values);
    add_widened(values, out.middleRows(size + first, values.cols()));
  }
}

template void OverlapRoom::add<float>(const Candidates&, const Tile<float>&,
                                      const ConstBlock<float>&, Block<double>);
template void OverlapRoom::add<double>(const Candidates&, const Tile<double>&,
                                       const ConstBlock<double>&, Block<double>);

}  // namespace growelm::GROWELM_SIMD
