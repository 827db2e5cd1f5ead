// Bottom-k and priority sampling of the distinct rows, by their hashes.
#include "growelm/data/sketches.hpp"

#include <cstring>

#include "growelm/base/random.hpp"
#include "growelm/data/sparse.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

constexpr Index kSummaryRows = kTileRows<double>;
using TileColumn = Eigen::Array<double, Eigen::Dynamic, 1, Eigen::ColMajor, kSummaryRows>;

// A row's hash comes from a sum over its cells. So it can skip a sparse row's zeros, and takes few
// steps on a device, where python/growelm/_fit/device_sketch.py computes the same.
constexpr std::uint64_t kGolden = 0x9e3779b97f4a7c15;
constexpr Index kMinSparseWidth = 512;

// The grid is 2⁻²⁴, set off so that round numbers do not lie on its lines.
std::uint64_t cell_of(double value) {
  const double cell = std::nearbyint(value * 0x1p24 + 0.2137) + 0.0;  // + 0.0 turns −0 to 0
  std::uint64_t bits;
  std::memcpy(&bits, &cell, sizeof bits);
  return bits;
}

std::uint64_t term_of(Index j, double feature) {
  return scramble(cell_of(feature) + static_cast<std::uint64_t>(j) * kGolden);
}

void add_terms(Index j, const double* values, Index count, std::uint64_t* hashes) {
  // In two loops, since only the first has vector instructions on every processor.
  std::uint64_t cells[kSummaryRows];
  for (Index i = 0; i < count; ++i)
    cells[i] = cell_of(values[i]) + static_cast<std::uint64_t>(j) * kGolden;
  for (Index i = 0; i < count; ++i) hashes[i] += scramble(cells[i]);
}

TileColumn squares_of_rows(const ConstBlock<double>& features) {
  TileColumn squares = TileColumn::Zero(features.rows());
  for (Index j = 0; j < features.cols(); ++j) squares += features.col(j).array().square();
  return squares;
}

// Writes a tile's hashes and, if asked, each row's ‖features‖².
class RowHasher {
 public:
  RowHasher(const Rows& rows, int n_workers)
      : rows_(rows),
        width_(rows.encoding.size()),
        sparse_(rows.x.is_sparse() && width_ > kMinSparseWidth ? SparseEncoding::of(rows.encoding)
                                                               : std::nullopt),
        features_(make_buffers<double>(n_workers, std::min(kSummaryRows, rows.size()),
                                       sparse_ ? 0 : width_)) {
    for (Index j = 0; sparse_ && j < width_; ++j) of_rest_ += term_of(j, sparse_->rest[j]);
  }

  void hash(int worker, Index first, Index count, const double* weights, std::uint64_t* hashes,
            TileColumn* squares) {
    std::fill_n(hashes, count, kGolden + of_rest_);
    if (sparse_)
      hash_sparse(first, count, weights, hashes, squares);
    else
      hash_dense(features_[worker].topRows(count), first, weights, hashes, squares);
    double values[kSummaryRows];
    for (Index j = 0; j < rows_.y.cols; ++j) {
      if (rows_.targets.kind == TargetKind::classes)
        rows_.y.read(0, first, count, values);
      else
        rows_.targets.read(rows_.y, j, first, count, values);
      add_terms(width_ + j, values, count, hashes);
    }
    for (Index i = 0; i < count; ++i) hashes[i] = scramble(hashes[i]);
  }

 private:
  void hash_dense(Block<double> features, Index first, const double* weights, std::uint64_t* hashes,
                  TileColumn* squares) const {
    rows_.encoding.apply<double>(rows_.x, first, features, weights);
    for (Index j = 0; j < width_; ++j) add_terms(j, &features(0, j), features.rows(), hashes);
    if (squares) *squares = squares_of_rows(features);
  }

  void hash_sparse(Index first, Index count, const double* weights, std::uint64_t* hashes,
                   TileColumn* squares) const {
    if (squares) squares->setConstant(count, sparse_->rest_squares);
    for (Index i = 0; i < count; ++i) {
      if (weights[i] == 0) continue;
      sparse_->visit_row<double>(rows_.x, first + i, [&](Index j, double feature) {
        hashes[i] += term_of(j, feature) - term_of(j, sparse_->rest[j]);
        if (squares) (*squares)[i] += square(feature) - square(sparse_->rest[j]);
      });
    }
  }

  const Rows& rows_;
  const Index width_;
  const std::optional<SparseEncoding> sparse_;
  std::vector<Buffer<double>> features_;
  std::uint64_t of_rest_ = 0;
};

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
TileColumn priorities(const TileColumn& squares, Index features) {
  return (4.2137 + squares * (4.0 / static_cast<double>(features))).min(0x1p20).floor();
}

}  // namespace

Sketches sketch_rows(const Rows& rows, Index uniform_size, Index far_size, ThreadPool& workers) {
  RowHasher hasher(rows, workers.size());
  std::vector<Smallest> uniform(workers.size(), {uniform_size}), far(workers.size(), {far_size});
  workers.for_tiles(rows.size(), kSummaryRows, [&](int worker, Index first, Index count) {
    double weights[kSummaryRows];
    std::uint64_t hashes[kSummaryRows];
    rows.read_weights(first, count, weights);
    TileColumn squares;
    hasher.hash(worker, first, count, weights, hashes, far_size > 0 ? &squares : nullptr);
    for (Index i = 0; i < count; ++i)
      if (weights[i] > 0) uniform[worker].offer({hashes[i], first + i, weights[i]});
    if (far_size == 0) return;
    const TileColumn priority = priorities(squares, rows.encoding.size());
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
  RowHasher hasher(rows, 1);
  for (Index first = 0; first < weights.size(); first += kSummaryRows) {
    const Index count = std::min(kSummaryRows, weights.size() - first);
    rows.read_weights(first, count, &weights[first]);
    std::uint64_t unused[kSummaryRows];
    TileColumn squares;
    hasher.hash(0, first, count, &weights[first], unused, &squares);
    weights.segment(first, count).array() /=
        (ceiling * priorities(squares, rows.encoding.size())).min(1);
  }
  return weights;
}

}  // namespace growelm::GROWELM_SIMD
