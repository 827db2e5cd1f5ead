#include "growelm/data/training_set.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

Index tiles_in(const Rows* part) { return ceil_div(part->size(), kTileRows<float>); }

std::vector<Index> cut_into_tiles(const std::vector<const Rows*>& parts,
                                  std::vector<std::pair<const Rows*, Index>>& sources) {
  std::vector<Index> starts{0};
  for (const Rows* part : parts)
    for (Index row = 0; row < part->size(); row += kTileRows<float>) {
      sources.emplace_back(part, row);
      starts.push_back(starts.back() + std::min(kTileRows<float>, part->size() - row));
    }
  return starts;
}

}  // namespace

TileCache::TileCache(const TrainingSet& set, Index capacity)
    : capacity_(capacity),
      cached_(static_cast<Index>(std::min<double>(
          set.all.tiles, set.cache_bytes / (sizeof(float) * kTileRows<float> * (capacity + 1.0))))),
      slots_(std::min(kTileRows<float>, set.all.count),
             capacity * (cached_ + (cached_ < set.all.tiles) * set.workers.size()),
             Filled::in_parts),
      contents_(cached_ + set.workers.size()) {}

TrainingSet::TrainingSet(const std::vector<const Rows*>& parts, double cache_bytes,
                         ThreadPool& workers)
    : starts_(cut_into_tiles(parts, sources_)),
      workers(workers),
      layout(parts[0]->layout()),
      cache_bytes(cache_bytes),
      training(range(0, tiles_in(parts[0]))),
      validation(range(training.tiles, tiles_in(parts[1]))),
      all(range(0, static_cast<Index>(sources_.size()))),
      targets(all.count, layout.outputs),
      weights(all.count),
      features_(*this, layout.features + 1) {
  for_tiles(all, [&](const RowTile& tile) {
    const auto [part, row] = sources_[tile.index];
    Eigen::Array<double, Eigen::Dynamic, 1, Eigen::ColMajor, kTileRows<float>> values(tile.count);
    part->read_weights(row, tile.count, values.data());
    tile.of(weights) = values.cast<float>();
    for (Index j = 0; j < layout.outputs; ++j) {
      part->targets.read(part->y, j, row, tile.count, values.data());
      if (layout.kind != TargetKind::values) values = values.max(0);
      tile.of(targets).col(j) = values.cast<float>();
    }
  });
}

RowRange TrainingSet::range(Index first_tile, Index tiles) const {
  return {first_tile, tiles, starts_[first_tile],
          starts_[first_tile + tiles] - starts_[first_tile]};
}

ConstBlock<float> TrainingSet::features(const RowTile& tile) {
  return features_.get(tile, layout.features + 1, [&](Index, Block<float> out) {
    const auto [part, row] = sources_[tile.index];
    part->encoding.apply<float>(part->x, row, out.leftCols(layout.features));
    out.rightCols(1).setOnes();
  });
}

}  // namespace growelm::GROWELM_SIMD
