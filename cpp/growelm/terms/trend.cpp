// The term that carries a trend on past the last time of training: a damped line for each series.
// With h = max(time − origin, 0), it adds
//   (level + season)·min(h / onset, 1) + slope·h / (1 + h / damping).
//
// Its arrays are "timing" (the time's column, origin, onset, damping and a season's length);
// "columns" and "sizes", whose cells are the digits of a series' key; the sorted "keys"; "levels"
// and "slopes", whose last row serves any other series; and "seasons", which repeat from h = 0 on.
// In the hidden layer it has one column for each output: its sum.
#include "growelm/terms/terms.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

constexpr double kMaxSeasons = 1 << 24;

class Trend final : public Term {
 public:
  explicit Trend(const TermData& data)
      : timing_(data.array("timing", 5, 1)),
        columns_(data.array("columns", -1, 1)),
        sizes_(data.array("sizes", columns_.size(), 1)),
        keys_(data.array("keys", -1, 1)),
        levels_(data.array("levels", keys_.size() + 1, data.outputs).transpose()),
        slopes_(data.array("slopes", keys_.size() + 1, data.outputs).transpose()),
        seasons_(data.array("seasons", -1, data.outputs).transpose()) {
    const auto is_column = [&](double j) { return j >= 0 && j < data.encoding.columns; };
    if (!is_column(timing_[0]) || !std::all_of(columns_.begin(), columns_.end(), is_column))
      throw std::invalid_argument("The trend reads a column that X does not have.");
    if (seasons_.cols() == 0 || !(timing_[4] > 0))
      throw std::invalid_argument("The trend needs a season.");
  }

  Index size() const override { return levels_.rows(); }
  Index multiplications() const override { return 16 * size(); }

  void add_outputs(FeatureTile& tile, Block<double> outputs) const override {
    for (Index i = 0; i < tile.count; ++i) {
      const double h = tile.x.at(tile.first + i, time_column()) - timing_[1];
      if (!(h > 0)) continue;
      const Index series = series_of(tile.x, tile.first + i);
      const Index season =
          static_cast<Index>(std::min(h / timing_[4], kMaxSeasons)) % seasons_.cols();
      outputs.col(i) +=
          (levels_.col(series) + seasons_.col(season)) * std::min(h / timing_[2], 1.0) +
          slopes_.col(series) / (1 / h + 1 / timing_[3]);
    }
  }

  void write_hidden(FeatureTile& tile, Block<double> hidden) const override {
    hidden.setZero();
    add_outputs(tile, hidden);
  }

  std::unique_ptr<Attribution> attribution(const Background&) const override {
    return std::make_unique<Shares>(*this);
  }

 private:
  // All of it goes to the time.
  struct Shares final : Attribution {
    explicit Shares(const Trend& trend) : trend(trend) { baseline.setZero(trend.size()); }
    void add_shares(FeatureTile& tile, Block<double> shares) const override {
      trend.add_outputs(tile, shares.middleRows(trend.time_column() * trend.size(), trend.size()));
    }
    const Trend& trend;
  };

  Index time_column() const { return static_cast<Index>(timing_[0]); }

  Index series_of(const Table& x, Index row) const {
    double key = 0;
    for (Index k = 0; k < columns_.size(); ++k) {
      const double cell = x.at(row, static_cast<Index>(columns_[k]));
      if (!(cell >= 0 && cell < sizes_[k] && cell == std::floor(cell))) return keys_.size();
      key = key * sizes_[k] + cell;
    }
    const auto found = std::lower_bound(keys_.begin(), keys_.end(), key);
    return found != keys_.end() && *found == key ? found - keys_.begin() : keys_.size();
  }

  const Vector timing_, columns_, sizes_, keys_;
  const Matrix<double> levels_, slopes_, seasons_;
};

}  // namespace

TermKind trend_term() {
  return {
      "trend",
      [](const TermData& data) -> std::unique_ptr<Term> { return std::make_unique<Trend>(data); },
      nullptr};
}

}  // namespace growelm::GROWELM_SIMD
