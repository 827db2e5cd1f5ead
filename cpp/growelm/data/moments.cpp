#include "growelm/data/moments.hpp"

#include "growelm/data/encoding.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

void tile_moments(const Table& table, const Table& weights, const char* name, Index first,
                  Index count, Moments& moments) {
  using Column = Eigen::Array<double, Eigen::Dynamic, 1, Eigen::ColMajor, kTileRows<double>>;
  Column share = Column::Ones(count), x(count);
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
    moments.remainder[j] = mean - (moments.mean[j] - origin);
    moments.deviation[j] =
        largest * std::sqrt((share * ((x - mean) * (1 / largest)).square()).sum());
  }
  table.done_with(first, count);
}

// The zeros that are not stored count as one value, with the weight that the others leave.
Moments sparse_moments(const Table& table, const Table& weights, const char* name) {
  using Columns = Eigen::ArrayXd;
  const Vector zeros = Vector::Zero(table.cols);
  Columns share = Columns::Ones(table.rows);
  if (weights.data) weights.read(0, 0, table.rows, share.data());
  for (Index entry = 0; entry < table.starts[table.rows]; ++entry)
    if (!std::isfinite(table.values[entry]))
      refuse_value(name, table.values[entry], table.places[entry]);
  const double weight = share.sum(), rows = static_cast<double>((share > 0).count());
  if (weight == 0) return {0, zeros, zeros, zeros, zeros};
  const auto for_entries = [&](auto visit) {
    for (Index row = 0; row < table.rows; ++row)
      for (Index at = table.starts[row]; share[row] > 0 && at < table.starts[row + 1]; ++at)
        visit(table.places[at], table.values[at], share[row] / weight);
  };

  Columns low = Columns::Constant(table.cols, HUGE_VAL), high = -low, stored = zeros,
          of_zeros = Columns::Ones(table.cols), mean = zeros;
  for_entries([&](Index j, double x, double part) {
    low[j] = std::min(low[j], x), high[j] = std::max(high[j], x);
    stored[j] += 1, of_zeros[j] -= part;
  });
  low = (stored < rows).select(low.min(0), low) + 0.0;
  high = (stored < rows).select(high.max(0), high) + 0.0;
  const Columns origin = (stored < rows).select(0, low);  // makes a constant column's mean exact
  const Columns largest = (origin - low).max(high - origin).max(std::numeric_limits<double>::min());
  for (Index j = 0; j < table.cols; ++j)
    if (!std::isfinite(largest[j])) refuse_value(name, origin[j], j);
  for_entries([&](Index j, double x, double part) { mean[j] += part * (x - origin[j]); });
  Columns squares = (stored < rows).select(of_zeros.max(0) * (mean / largest).square(), 0);
  for_entries([&](Index j, double x, double part) {
    squares[j] += part * square((x - origin[j]) / largest[j] - mean[j] / largest[j]);
  });
  return {weight, origin + mean, largest * squares.sqrt(), low, high};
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
    const double gap = (other.mean[j] - mean[j]) + (other.remainder[j] - remainder[j]);
    deviation[j] =
        std::hypot(std::sqrt(mine) * deviation[j], std::sqrt(theirs) * other.deviation[j],
                   std::sqrt(mine * theirs) * gap);
    const double start = mine < theirs ? other.mean[j] : mean[j];
    const double step =
        mine < theirs ? other.remainder[j] - mine * gap : remainder[j] + theirs * gap;
    mean[j] = start + step;
    remainder[j] = step - (mean[j] - start);
  }
  weight += other.weight;
}

Moments column_moments(const Table& table, const Table& weights, const char* name,
                       ThreadPool& workers) {
  if (table.is_sparse()) return sparse_moments(table, weights, name);
  const Vector zeros = Vector::Zero(table.cols);
  const Moments empty{0, zeros, zeros, zeros, zeros};
  std::vector<Moments> totals(workers.size(), empty), tiles(workers.size(), empty);
  workers.for_tiles(table.rows, kTileRows<double>, [&](int worker, Index first, Index count) {
    tile_moments(table, weights, name, first, count, tiles[worker]);
    totals[worker].merge(tiles[worker]);
  });
  for (int worker = 1; worker < workers.size(); ++worker) totals[0].merge(totals[worker]);
  return totals[0];
}

}  // namespace growelm::GROWELM_SIMD
