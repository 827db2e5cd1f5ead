#include "growelm/data/summaries.hpp"

#include <cstring>

#include "growelm/base/random.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

constexpr Index kSummaryRows = kTileRows<double>;
using TileColumn = Eigen::Array<double, Eigen::Dynamic, 1, Eigen::ColMajor, kSummaryRows>;

void tile_moments(const Table& table, const Table& weights, const char* name, Index first,
                  Index count, Moments& moments) {
  TileColumn share = TileColumn::Ones(count), x(count);
  if (weights.data) weights.read(0, first, count, share.data());
  moments.weight = share.sum();
  Index heaviest = 0;
  const bool has_idle_rows = share.minCoeff() == 0;
  if (share.maxCoeff(&heaviest) > 0) share /= moments.weight;
  TileReader reader(table, first, count);
  for (Index j = 0; j < table.cols; ++j) {
    reader.read(j, x.data());
    if ((x * 0).sum() != 0)
      refuse_value(
          name, *std::find_if(x.begin(), x.end(), [](double v) { return !std::isfinite(v); }), j);
    const double origin = x[heaviest];  // makes a constant column's mean exact
    if (has_idle_rows) x = (share > 0).select(x, origin);
    moments.low[j] = x.minCoeff() + 0.0;  // + 0.0 turns −0 to 0
    moments.high[j] = x.maxCoeff() + 0.0;
    x -= origin;
    const double largest = std::max(
        {origin - moments.low[j], moments.high[j] - origin, std::numeric_limits<double>::min()});
    if (!std::isfinite(largest)) refuse_value(name, origin, j);
    const double mean = (share * x).sum();
    moments.mean[j] = origin + mean;
    moments.deviation[j] =
        largest * std::sqrt((share * ((x - mean) * (1 / largest)).square()).sum());
  }
  table.done_with(first, count);
}

// Folds one column into the rows' hashes. The grid is 2⁻²⁴, set off so that round numbers do not
// lie on its lines.
void fold_into_hashes(const double* values, Index count, std::uint64_t* hashes) {
  for (Index i = 0; i < count; ++i) {
    const double cell = std::nearbyint(values[i] * 0x1p24 + 0.2137) + 0.0;  // + 0.0 turns −0 to 0
    std::uint64_t bits;
    std::memcpy(&bits, &cell, sizeof bits);
    hashes[i] = scramble(hashes[i] + bits);
  }
}

void hash_tile(const Rows& rows, Index first, Block<double> features, const double* weights,
               std::uint64_t* hashes) {
  const Index count = features.rows();
  std::fill_n(hashes, count, 0x9e3779b97f4a7c15);
  rows.encoding.apply<double>(rows.x, first, features, weights);
  for (Index j = 0; j < features.cols(); ++j) fold_into_hashes(&features(0, j), count, hashes);
  double values[kSummaryRows];
  for (Index j = 0; j < rows.y.cols; ++j) {
    if (rows.targets.kind == TargetKind::classes)
      rows.y.read(0, first, count, values);
    else
      rows.targets.read(rows.y, j, first, count, values);
    fold_into_hashes(values, count, hashes);
  }
}

void keep_smallest(std::vector<DistinctRow>& entries, Index size) {
  const auto before = [](const auto& a, const auto& b) {
    return a.hash != b.hash ? a.hash < b.hash : a.row < b.row;
  };
  // Unless many rows repeat, all but the first few can go unsorted.
  const auto cut = entries.begin() + std::min<Index>(entries.size(), size + size / 8 + 1);
  std::nth_element(entries.begin(), cut, entries.end(), before);
  std::sort(entries.begin(), cut, before);
  Index distinct = 0;
  for (auto entry = entries.begin(); entry != cut; ++entry)
    distinct += entry == entries.begin() || entry->hash != entry[-1].hash;
  if (distinct > size)
    entries.erase(cut, entries.end());
  else
    std::sort(cut, entries.end(), before);
  Index kept = 0;
  for (const DistinctRow& entry : entries) {
    if (kept > 0 && entries[kept - 1].hash == entry.hash)
      entries[kept - 1].weight += entry.weight;
    else if (kept < size)
      entries[kept++] = entry;
  }
  entries.resize(kept);
}

// One worker's rows with the smallest hashes.
struct Smallest {
  void offer(const DistinctRow& row) {
    if (size == 0 || row.hash > ceiling) return;
    entries.push_back(row);
    if (static_cast<Index>(entries.size()) < 4 * size) return;
    keep_smallest(entries, size);
    if (static_cast<Index>(entries.size()) == size) ceiling = entries.back().hash;
  }

  Index size;
  std::uint64_t ceiling = ~std::uint64_t{0};
  std::vector<DistinctRow> entries = {};
};

std::vector<DistinctRow> merged(std::vector<Smallest>& found) {
  auto& all = found[0].entries;
  for (auto more = found.begin() + 1; more != found.end(); ++more)
    all.insert(all.end(), more->entries.begin(), more->entries.end());
  keep_smallest(all, found[0].size);
  return std::move(all);
}

// 4·(1 + ‖x‖² / d), as whole numbers, so that rounding in the features changes nothing.
TileColumn priorities(const ConstBlock<double>& features) {
  TileColumn squares = TileColumn::Zero(features.rows());
  for (Index j = 0; j < features.cols(); ++j) squares += features.col(j).array().square();
  return (4.2137 + squares * (4.0 / static_cast<double>(features.cols()))).min(0x1p20).floor();
}

}  // namespace

void Moments::merge(const Moments& other) {
  if (other.weight == 0) return;
  if (weight == 0) low = other.low, high = other.high;
  low = low.cwiseMin(other.low);
  high = high.cwiseMax(other.high);
  const double mine = weight / (weight + other.weight),
               theirs = other.weight / (weight + other.weight);
  for (Index j = 0; j < mean.size(); ++j) {
    const double gap = other.mean[j] - mean[j];
    deviation[j] =
        std::hypot(std::sqrt(mine) * deviation[j], std::sqrt(theirs) * other.deviation[j],
                   std::sqrt(mine * theirs) * gap);
    mean[j] = mine < theirs ? other.mean[j] - mine * gap : mean[j] + theirs * gap;
  }
  weight += other.weight;
}

Moments column_moments(const Table& table, const Table& weights, const char* name, Team& team) {
  const Vector zeros = Vector::Zero(table.cols);
  const Moments empty{0, zeros, zeros, zeros, zeros};
  std::vector<Moments> totals(team.size(), empty), tiles(team.size(), empty);
  team.for_tiles(table.rows, kSummaryRows, [&](int worker, Index first, Index count) {
    tile_moments(table, weights, name, first, count, tiles[worker]);
    totals[worker].merge(tiles[worker]);
  });
  for (int worker = 1; worker < team.size(); ++worker) totals[0].merge(totals[worker]);
  return totals[0];
}

Sketches sketch_rows(const Rows& rows, Index uniform_size, Index far_size, Team& team) {
  auto features = make_buffers<double>(team.size(), kSummaryRows, rows.encoding.size());
  std::vector<Smallest> uniform(team.size(), {uniform_size}), far(team.size(), {far_size});
  team.for_tiles(rows.size(), kSummaryRows, [&](int worker, Index first, Index count) {
    double weights[kSummaryRows];
    std::uint64_t hashes[kSummaryRows];
    rows.read_weights(first, count, weights);
    hash_tile(rows, first, features[worker].topRows(count), weights, hashes);
    for (Index i = 0; i < count; ++i)
      if (weights[i] > 0) uniform[worker].offer({hashes[i], first + i, weights[i]});
    if (far_size == 0) return;
    const TileColumn priority = priorities(features[worker].topRows(count));
    for (Index i = 0; i < count; ++i)
      if (weights[i] > 0)
        far[worker].offer(
            {hashes[i] / static_cast<std::uint64_t>(priority[i]), first + i, weights[i]});
  });
  return {merged(uniform), merged(far)};
}

Vector FarSample::weights_for_table(Index size) const {
  const double ceiling = size < rows.size() ? static_cast<double>(hashes[size]) * 0x1p-64 : 1;
  Vector weights(std::min(size, rows.size()));
  Buffer<double> features(kSummaryRows, rows.encoding.size());
  for (Index first = 0; first < weights.size(); first += kSummaryRows) {
    const Index count = std::min(kSummaryRows, weights.size() - first);
    rows.read_weights(first, count, &weights[first]);
    rows.encoding.apply<double>(rows.x, first, features.topRows(count));
    weights.segment(first, count).array() /= (ceiling * priorities(features.topRows(count))).min(1);
  }
  return weights;
}

}  // namespace growelm::GROWELM_SIMD
