#include "growelm/passes/overlaps.hpp"

#include "growelm/linalg/products.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

// Candidates widened at once: they stay in the first-level cache.
constexpr Index kWidened = 6;

}  // namespace

// Wide inputs are packed for each product, which only many columns repay.
OverlapRoom::OverlapRoom(Index lifted_size, Index outputs)
    : inputs_(kTileRows<float>, lifted_size),
      values_(kTileRows<float>, lifted_size > kPanel ? 10 * kPanel : kPanel),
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
void OverlapRoom::add(const Activation& activation, const Tile<T>& tile, const ConstBlock<T>& E,
                      const ConstBlock<float>& lifted, Block<double> out) {
  const Index rows = E.rows(), size = tile.basis.cols();
  auto residual = residual_.topRows(rows);
  residual = E.template cast<double>();
  if constexpr (std::is_same_v<T, float>)
    add_widened(tile.basis, out.topRows(size));
  else
    add_cross<double>(tile.basis, residual, out.topRows(size));

  for (Index j = 0; j < E.cols(); ++j)
    for (Index i = 0; i < rows; ++i) residual(i, j) *= tile.root_weights[i];
  inputs_.topRows(rows) = tile.inputs.template cast<float>();
  for (Index first = 0; first < lifted.cols(); first += values_.cols()) {
    auto values = values_.topLeftCorner(rows, std::min(values_.cols(), lifted.cols() - first));
    evaluate_nodes<float>(activation, inputs_.topRows(rows),
                          lifted.middleCols(first, values.cols()), nullptr, 0, nullptr, values);
    add_widened(values, out.middleRows(size + first, values.cols()));
  }
}
template void OverlapRoom::add<float>(const Activation&, const Tile<float>&,
                                      const ConstBlock<float>&, const ConstBlock<float>&,
                                      Block<double>);
template void OverlapRoom::add<double>(const Activation&, const Tile<double>&,
                                       const ConstBlock<double>&, const ConstBlock<float>&,
                                       Block<double>);

}  // namespace growelm::GROWELM_SIMD
