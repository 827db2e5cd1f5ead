#include "growelm/passes/tiles.hpp"

namespace growelm::GROWELM_SIMD {

template <class T>
Tiles<T>::Tiles(const Rows& rows, const Activation& activation, Index node_capacity, Hold hold,
                ThreadPool& workers)
    : rows_(rows),
      workers_(workers),
      hold_(hold != Hold::one_tile),
      sparse_(sparse_product<T>(rows, activation, node_capacity, hold_)),
      lifted_(sparse_ ? 0 : activation.lifted_size(rows.layout().features), node_capacity),
      first_node_column_(lifted_.rows() + 1 + rows.layout().targets() + rows.layout().intercept),
      slot_width_(first_node_column_ + node_capacity + 1),
      slots_(std::min(kTileRows<T>, rows.size()),
             slot_width_ * (hold_ ? ceil_div(rows.size(), kTileRows<T>) : workers.size())) {}

template <class T>
Tile<T> Tiles<T>::fill(int worker, Index row, const Nodes& nodes, Index first, Index known,
                       Index count) {
  const Index targets = rows_.layout().targets(), ones = rows_.layout().intercept;
  auto slot = slots_.block(0, slot_width_ * (hold_ ? row / kTileRows<T> : worker),
                           std::min(kTileRows<T>, rows_.size() - row), slot_width_);
  auto inputs = slot.leftCols(lifted_.rows());
  auto root_weights = slot.col(inputs.cols());
  auto columns = slot.middleCols(inputs.cols() + 1, targets + ones + count);
  if (!held_rows_) {
    rows_.read_targets<T>(row, slot.middleCols(inputs.cols() + 1, targets + 1));
    root_weights = slot.col(inputs.cols() + 1 + targets);
    if (!sparse_ && (always_reads_inputs_ || count > 0))
      nodes.activation.read_inputs<T>(rows_.encoding, rows_.x, row, inputs, root_weights.data());
  }
  auto fresh = columns.rightCols(count - known);
  if (sparse_) {
    sparse_->write(row, root_weights.data(), 0, fresh);
    activate_columns<T>(nodes.activation, &nodes.shift, first + known, root_weights.data(), fresh);
  } else {
    nodes.evaluate<T>(inputs, lifted_.middleCols(known, fresh.cols()), first + known,
                      root_weights.data(), fresh);
  }
  return {row,
          inputs,
          columns,
          columns.leftCols(targets),
          columns.rightCols(ones + count),
          root_weights.data()};
}

template <class T>
void Tiles<T>::keep(Index first, const std::vector<Index>& chosen) {
  held_nodes_ = first + static_cast<Index>(chosen.size());
  if (!hold_) return;
  workers_.for_tiles(rows_.size(), kTileRows<T>, [&](int, Index row, Index count) {
    gather_columns<T>(slots_.block(0, row / kTileRows<T> * slot_width_, count, slot_width_),
                      first_node_column_ + first, chosen);
  });
}

template class Tiles<float>;
template class Tiles<double>;

}  // namespace growelm::GROWELM_SIMD
