// The matrix √w·[T, 1, H] of the rows in this process, a tile at a time.
#pragma once

#include "growelm/model/sparse_product.hpp"
#include "growelm/passes/passes.hpp"

namespace growelm::GROWELM_SIMD {

template <class T>
struct Tile {
  Index first_row;
  Block<T> inputs;   // lifted, not weighted; none if they are read as sparse
  Block<T> columns;  // [targets, basis]
  Block<T> targets;
  Block<T> basis;  // the ones, if there is an intercept, then the nodes
  const T* root_weights;
};

// Direct links are dense columns, so with them sparse rows are read as dense tiles.
inline bool reads_as_sparse(const Rows& rows) { return rows.x.is_sparse() && !rows.links; }

// Null unless the rows are read as sparse.
template <class T>
std::unique_ptr<SparseProduct<T>> sparse_product(const Rows& rows, const Activation& activation,
                                                 Index capacity, bool keeps_rows) {
  const auto encoding = reads_as_sparse(rows) ? SparseEncoding::of(rows.encoding) : std::nullopt;
  if (!encoding) return nullptr;
  return std::make_unique<SparseProduct<T>>(
      *encoding, rows.x, activation.lifted_size(rows.encoding.size()), capacity, keeps_rows);
}

template <class T>
class Tiles {
 public:
  Tiles(const Rows& rows, const Activation& activation, Index node_capacity, Hold hold,
        ThreadPool& workers);

  // Calls visit(worker, tile), where the tile's nodes are [first, first + count).
  template <class Visit>
  void visit(const Nodes& nodes, Index first, Index count, Visit&& visit) {
    const Index known = hold_ ? std::min(held_nodes_, count) : 0;
    const auto fresh = nodes.lifted().middleCols(first + known, count - known);
    if (sparse_)
      sparse_->set_nodes(fresh);
    else
      lifted_.middleCols(known, count - known) = fresh.template cast<T>();
    workers_.for_tiles(rows_.size(), kTileRows<T>, [&](int worker, Index row, Index) {
      visit(worker, fill(worker, row, nodes, first, known, count));
    });
    held_rows_ = hold_;
    held_nodes_ = std::max(held_nodes_, count);
  }

  // From now on, a tile has its inputs even if it has no nodes.
  void read_inputs_always() { always_reads_inputs_ = true; }

  // Follows Nodes::keep: of the held columns from `first` on, only the chosen stay.
  void keep(Index first, const std::vector<Index>& chosen);

 private:
  Tile<T> fill(int worker, Index row, const Nodes& nodes, Index first, Index known, Index count);

  const Rows& rows_;
  ThreadPool& workers_;
  const bool hold_;
  bool always_reads_inputs_ = hold_, held_rows_ = false;
  Index held_nodes_ = 0;
  const std::unique_ptr<SparseProduct<T>> sparse_;
  Buffer<T> lifted_;
  // A slot's columns are [inputs, √w, targets, ones, nodes]; slots lie one after another.
  const Index first_node_column_, slot_width_;
  Buffer<T> slots_;
};

}  // namespace growelm::GROWELM_SIMD
