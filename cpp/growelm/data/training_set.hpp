// An automatic network's rows, a tile at a time. A row holds only its targets and its weight here.
// Its features are encoded from the caller's table on demand, and cached as far as a budget allows.
#pragma once

#include "growelm/base/thread_pool.hpp"
#include "growelm/data/rows.hpp"

namespace growelm::GROWELM_SIMD {

struct RowTile {
  Index index, first, count;
  int worker;  // that is visiting it

  template <class ByRow>
  auto of(ByRow& by_row) const {
    return by_row.middleRows(first, count);
  }
};

// A run of whole tiles, and the rows in them.
struct RowRange {
  Index first_tile, tiles, first, count;
};

class TrainingSet;

// Dense columns for each tile. Tiles past the budget share a slot for each worker, and so are
// computed anew on every pass, to the same bits.
class TileCache {
 public:
  TileCache(const TrainingSet& set, Index capacity);

  // The first `columns`. Calls fill(first column, block) for those that are not at hand.
  template <class Fill>
  ConstBlock<float> get(const RowTile& tile, Index columns, Fill fill) {
    const Index slot = tile.index < cached_ ? tile.index : cached_ + tile.worker;
    auto block = slots_.block(0, slot * capacity_, tile.count, columns);
    auto& [owner, known] = contents_[slot];
    if (owner != tile.index) owner = tile.index, known = 0;
    if (known < columns) fill(known, block.rightCols(columns - known)), known = columns;
    return block;
  }

 private:
  const Index capacity_, cached_;
  Buffer<float> slots_;
  std::vector<std::pair<Index, Index>> contents_;  // of each slot: its tile, and its valid columns
};

class TrainingSet {
 public:
  // `parts` are laid one after another: the training rows, the validation rows, and any others.
  // Each TileCache may take `cache_bytes`.
  TrainingSet(const std::vector<const Rows*>& parts, double cache_bytes, ThreadPool& workers);

  RowRange range(Index first_tile, Index tiles) const;
  RowTile tile(Index index, int worker = 0) const {
    return {index, starts_[index], starts_[index + 1] - starts_[index], worker};
  }
  // [features, 1].
  ConstBlock<float> features(const RowTile& tile);

  // Calls visit(tile) for each tile, on any worker.
  template <class Visit>
  void for_tiles(const RowRange& rows, Visit visit) const {
    workers.for_tiles(rows.tiles, 1, [&](int worker, Index index, Index) {
      visit(tile(rows.first_tile + index, worker));
    });
  }
  // out = the sum of what visit(tile, sum) adds to `sum`, as in ThreadPool::sum_over.
  template <class Visit>
  void sum_tiles(const RowRange& rows, Block<double> out, Visit visit) const {
    workers.sum_over(rows.tiles, out, [&](int worker, Index index, Block<double> sum) {
      visit(tile(rows.first_tile + index, worker), sum);
    });
  }

 private:
  std::vector<std::pair<const Rows*, Index>> sources_;  // of each tile: its part, and its row there
  const std::vector<Index> starts_;                     // of the tiles, and the end of the last

 public:
  ThreadPool& workers;
  const Layout layout;
  const double cache_bytes;
  const RowRange training, validation, all;
  Matrix<float> targets;  // 0 and 1 for classes
  Eigen::ArrayXf weights;

 private:
  TileCache features_;
};

}  // namespace growelm::GROWELM_SIMD
