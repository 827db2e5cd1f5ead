// Chooses the splits of one deep tree on a TreeSample, depth first.
#include <numeric>

#include "growelm/base/random.hpp"
#include "growelm/forest/boosting.hpp"
#include "growelm/linalg/simd.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

constexpr int kMaxDepth = 48;
// A greedy split needs so many rows on each side, and a χ² that the best of many thresholds seldom
// has by chance. A large node needs none: what the networks have left may show only in two columns
// together. newton_steps prunes the splits that lead to nothing.
constexpr float kMinRows = 10, kMinChi = 12;
constexpr Index kUntestedLeaves = 128;
// A randomised split is the best of this share of the columns. A node is left whole if its squared
// gradients total this share of an average row's.
constexpr float kShareOfColumns = 0.5f, kSettled = 0.5f;

template <int Width>
class DeepGrower {
 public:
  using Sums = Eigen::Array<float, Width, 1>;

  DeepGrower(const ConstBlock<Bin>& bins, const ConstBlock<float>& sums,
             const ConstBlock<float>& thresholds, double ridge)
      : bins_(bins),
        sums_(sums.data(), Width, sums.cols()),
        thresholds_(thresholds),
        ridge_(static_cast<float>(ridge)),
        rows_(bins.cols()),
        spare_(bins.cols() + 1) {
    std::iota(rows_.begin(), rows_.end(), 0);
    for (const auto column : thresholds.colwise())
      starts_.push_back(starts_.back() + column.array().isFinite().count() + 1);
  }

  Outline greedy() {
    fill_histogram(0, bins_.cols(), 0);
    return finished(by_histograms(0, bins_.cols(), 0, 0));
  }

  Outline randomised(std::uint64_t seed) {
    random_ = Random(seed, 1);
    middles_.resize(starts_.back());
    values_.setZero(round_up(bins_.rows(), kRun), bins_.cols());
    for (Index c = 0; c < bins_.rows(); ++c) {
      const Index last = n_bins(c) - 1;
      const auto edge = [&](Index b) { return thresholds_(b, c); };
      float* const middles = &middles_[starts_[c]];
      if (last == 0) continue;
      for (Index b = 1; b < last; ++b) middles[b] = (edge(b - 1) + edge(b)) / 2;
      const float reach = (edge(last - 1) - edge(0) + 1) / static_cast<float>(2 * last);
      middles[0] = edge(0) - reach, middles[last] = edge(last - 1) + reach;
    }
    for (Index i = 0; i < bins_.cols(); ++i)
      for (Index c = 0; c < bins_.rows(); ++c) values_(c, i) = middles_[starts_[c] + bins_(c, i)];
    settled_ = bins_.cols() > 0 ? kSettled * sums_.row(2).mean() : 0;
    return finished(at_random(0, bins_.cols(), 0));
  }

 private:
  static constexpr Index kRun = 8;  // of bins in a coarse search, and of columns in SIMD lanes
  static constexpr Place kLeaf = -1;

  struct Cut {
    float score;
    Index column = -1, bin = 0;
  };

  Index n_bins(Index column) const { return starts_[column + 1] - starts_[column]; }

  float score(const Sums& sums) const {
    return sums.template tail<Width - 3>().square().sum() / (std::max(sums[1], 0.0f) + ridge_);
  }

  Outline finished(Place root) {
    tree_.roots = {root};
    std::vector<Place> ends;
    return tree_.outline(std::vector<bool>(tree_.forks.size(), true), ends);
  }

  // Adds the fork, and sorts its rows. Returns its place, and where its second side begins.
  std::pair<Place, Index> split(Index first, Index end, const Cut& cut) {
    tree_.forks.push_back({static_cast<std::int32_t>(cut.column), static_cast<float>(cut.bin), {}});
    Index stay = first, leave = 0;
    for (Index k = first; k < end; ++k) {
      const std::int32_t row = rows_[k];
      const bool is_above = bins_(cut.column, row) > cut.bin;
      rows_[stay] = spare_[leave] = row;
      stay += !is_above, leave += is_above;
    }
    std::copy_n(spare_.begin(), leave, rows_.begin() + stay);
    return {static_cast<Place>(tree_.forks.size() - 1), stay};
  }

  void fill_histogram(Index first, Index end, std::size_t slot) {
    if (slot == histograms_.size()) histograms_.emplace_back();
    float* const table = histograms_[slot].setZero(Width, starts_.back()).data();
    const Index* const starts = starts_.data();
    for (Index k = first, d = bins_.rows(); k < end; ++k) {
      const Index ahead = rows_[std::min(k + 8, end - 1)];
      fetch_ahead(reinterpret_cast<std::uintptr_t>(bins_.col(ahead).data()));
      fetch_ahead(reinterpret_cast<std::uintptr_t>(sums_.col(ahead).data()));
      const Sums own = sums_.col(rows_[k]);
      const Bin* const bins = bins_.col(rows_[k]).data();
      for (Index c = 0; c < d; ++c) Eigen::Map<Sums>(table + (starts[c] + bins[c]) * Width) += own;
    }
  }

  // The smaller side gets a new histogram, in the next slot. The larger has what is left of this.
  Place by_histograms(Index first, Index end, std::size_t slot, int depth) {
    const Cut cut = depth < kMaxDepth ? best_cut(histograms_[slot], end - first) : Cut{};
    if (cut.column < 0) return kLeaf;
    const auto [place, middle] = split(first, end, cut);
    const Index ends[] = {first, middle, end};
    const int small = middle - first > end - middle, large = !small;
    fill_histogram(ends[small], ends[small + 1], slot + 1);
    histograms_[slot] -= histograms_[slot + 1];
    const Place of_small = by_histograms(ends[small], ends[small + 1], slot + 1, depth + 1),
                of_large = by_histograms(ends[large], ends[large + 1], slot, depth + 1);
    tree_.forks[place].next[small] = of_small, tree_.forks[place].next[large] = of_large;
    return place;
  }

  // Of many bins, every few are tried, and then those around the best.
  Cut best_cut(const Eigen::Array<float, Width, Eigen::Dynamic>& histogram, Index rows) const {
    if (rows < 2 * kMinRows) return {};
    const Sums total = histogram.leftCols(n_bins(0)).rowwise().sum();
    const float dispersion = std::max(total[2], 1e-12f) / (std::max(total[1], 0.0f) + ridge_);
    const bool is_large = rows * kUntestedLeaves > bins_.cols();
    Cut best{score(total) * (1 + 1e-5f) + !is_large * (kMinChi + (Width - 4) / 2) * dispersion};
    for (Index c = 0; c < bins_.rows(); ++c) {
      const auto table = histogram.middleCols(starts_[c], n_bins(c));
      Cut own{-1, c};
      Sums below = Sums::Zero(), before = below;
      const auto is_better = [&](Index bin) {
        if (below[0] < kMinRows || total[0] - below[0] < kMinRows) return false;
        const float after = score(below) + score(total - below);
        return after > own.score && (own.score = after, own.bin = bin, true);
      };
      Index from = 0, to = table.cols() - 1;
      if (to > 16 * kRun) {
        for (Index bin = 0; bin + kRun <= to; bin += kRun) {
          const Sums earlier = below;
          below += table.template middleCols<kRun>(bin).rowwise().sum();
          if (is_better(bin + kRun - 1)) from = bin, before = earlier;
        }
        below = before;
        if (own.score >= 0) to = std::min(to, from + 2 * kRun);
      }
      for (Index bin = from; bin < to; ++bin) below += table.col(bin), is_better(bin);
      if (own.score > best.score) best = own;
    }
    if (best.column < 0) return best;
    // In the middle of any empty bins.
    const auto is_empty = [&](Index bin) { return histogram(0, starts_[best.column] + bin) == 0; };
    Index low = best.bin, high = best.bin;
    while (is_empty(low)) --low;
    while (is_empty(high + 1)) ++high;
    return best.bin = (low + high) / 2, best;
  }

  Place at_random(Index first, Index end, int depth) {
    if (end - first < 2 * kMinRowsInLeaf || depth == kMaxDepth) return kLeaf;
    Sums total = Sums::Zero();
    for (Index k = first; k < end; ++k) total += sums_.col(rows_[k]);
    if (total[2] <= settled_) return kLeaf;
    Cut best{-HUGE_VALF};
    float threshold = 0;
    for (Index c = 0; c < values_.rows(); c += kRun)
      try_at_random(first, end, c, total, best, threshold);
    if (best.column < 0) return kLeaf;
    const float* const middles = &middles_[starts_[best.column]];
    best.bin = std::upper_bound(middles, middles + n_bins(best.column), threshold) - middles - 1;
    const auto [place, middle] = split(first, end, best);
    const Place below = at_random(first, middle, depth + 1),
                above = at_random(middle, end, depth + 1);
    tree_.forks[place].next[0] = below, tree_.forks[place].next[1] = above;
    return place;
  }

  // For kRun columns: a threshold that is uniform between the third least and third greatest value.
  // Half of the columns count only if no other can be cut.
  void try_at_random(Index first, Index end, Index column, const Sums& total, Cut& best,
                     float& threshold) {
    using Lanes = Eigen::Array<float, kRun, 1>;
    Lanes low[kMinRowsInLeaf], high[kMinRowsInLeaf], cut, above[Width];
    for (Index r = 0; r < kMinRowsInLeaf; ++r) low[r].setConstant(HUGE_VALF), high[r] = -low[r];
    for (Index k = first; k < end; ++k) {
      Lanes x = values_.template block<kRun, 1>(column, rows_[k]), y = x;
      GROWELM_UNROLL for (Index r = 0; r < kMinRowsInLeaf; ++r) {
        const Lanes least = low[r].min(x), greatest = high[r].max(y);
        x = x.max(low[r]), y = y.min(high[r]), low[r] = least, high[r] = greatest;
      }
    }
    const Lanes &from = low[kMinRowsInLeaf - 1], &to = high[kMinRowsInLeaf - 1];
    if (!(from < to).any()) return;
    const std::uint64_t bits = random_.bits(), are_preferred = random_.bits();
    for (Index lane = 0; lane < kRun; ++lane)
      cut[lane] = static_cast<float>(bits >> 8 * lane & 255);
    cut = from + (to - from) * (cut + 0.5f) / 256;
    for (Lanes& each : above) each.setZero();
    for (Index k = first; k < end; ++k) {
      const Lanes x = values_.template block<kRun, 1>(column, rows_[k]);
      const Lanes is_above = ((x - cut).max(0) * 1e30f).min(1);
      GROWELM_UNROLL for (int s = 1; s < Width; s += 1 + (s == 1)) above[s] +=
          is_above * sums_(s, rows_[k]);
    }
    Lanes a = Lanes::Zero(), b = a;
    for (int s = 3; s < Width; ++s) a += above[s].square(), b += (total[s] - above[s]).square();
    const Lanes scores = a / (above[1] + ridge_) + b / ((total[1] - above[1]).max(0) + ridge_);
    for (Index lane = 0; lane < kRun; ++lane) {
      const float own =
          scores[lane] * ((are_preferred >> 8 * lane & 255) < 256 * kShareOfColumns ? 1 : 1e-9f);
      const bool can_cut = to[lane] > std::max(cut[lane], from[lane]);
      const bool is_better = own > best.score;
      if (can_cut & is_better) best = {own, column + lane}, threshold = cut[lane];
    }
  }

  const ConstBlock<Bin>& bins_;
  const Eigen::Map<const Eigen::Array<float, Width, Eigen::Dynamic>> sums_;
  const ConstBlock<float>& thresholds_;
  const float ridge_;
  std::vector<Index> starts_{0};  // of each column's bins, among all
  std::vector<std::int32_t> rows_, spare_;
  Forest tree_;  // whose leaves have no numbers

  std::vector<Eigen::Array<float, Width, Eigen::Dynamic>> histograms_;

  Random random_{0, 0};
  std::vector<float> middles_;  // of the bins
  Matrix<float> values_;        // those of the rows' bins, a column a row
  float settled_ = 0;           // squared gradients that are not worth a split
};

}  // namespace

Outline grow_greedy(const ConstBlock<Bin>& bins, const ConstBlock<float>& sums,
                    const ConstBlock<float>& thresholds, double ridge) {
  if (sums.rows() == 4) return DeepGrower<4>(bins, sums, thresholds, ridge).greedy();
  return DeepGrower<8>(bins, sums, thresholds, ridge).greedy();
}

Outline grow_randomised(const ConstBlock<Bin>& bins, const ConstBlock<float>& sums,
                        const ConstBlock<float>& thresholds, double ridge, std::uint64_t seed) {
  if (sums.rows() == 4) return DeepGrower<4>(bins, sums, thresholds, ridge).randomised(seed);
  return DeepGrower<8>(bins, sums, thresholds, ridge).randomised(seed);
}

}  // namespace growelm::GROWELM_SIMD
