#include "growelm/terms/tree_grower.hpp"

#include <numeric>
#include <utility>

#include "growelm/forest/bins.hpp"
#include "growelm/forest/forest.hpp"
#include "growelm/linalg/simd.hpp"

namespace growelm::GROWELM_SIMD {

// A tree sees a share of the rows, and a share of the columns that is drawn for it.
constexpr double kRowsOfTree = 0.5, kMaxRowsOfTree = 30000;
constexpr double kMinColumnShare = 0.2, kMaxColumnShare = 0.8;
constexpr Index kMinColumnsOfTree = 3, kMaxColumnsOfTree = 64;
constexpr double kLearningRate = 0.25;
constexpr double kRidgeOfSplits = 0.1;  // as a share of the term's ridge

// Grows one tree, the best split first. Sums are [rows, curvature, a gradient for each output].
//
// Under monotone features, a box must itself be monotone: its tests of them must all point one way.
// A leaf's `slope` is 1 if it rises with all of those that its tests read, −1 if it falls, and 0 if
// they read none. Its boxes' weights keep that sign. A leaf whose tests point both ways is final.
template <int Width>
class TreeGrower::Builder {
 public:
  Builder(TreeGrower& grower, Index n_columns) : g_(grower), n_columns_(n_columns) {}

  Tree grow(Index max_leaves) {
    Tree tree{0, {}, std::vector<std::uint8_t>(g_.set_.all.count)};
    draw_rows();
    fill_histogram(0);
    find_split(0);
    for (Index place = 1; place < max_leaves; ++place) {
      const auto by_gain = [](const Leaf& a, const Leaf& b) { return a.gain < b.gain; };
      const Index parent = std::max_element(leaves_, leaves_ + place, by_gain) - leaves_;
      if (!(leaves_[parent].gain > 0)) break;
      split(parent, place, tree);
      if (place + 1 == max_leaves) break;
      fill_histogram(place);
      histogram(parent) -= histogram(place);
      find_split(parent);
      find_split(place);
    }
    boost(tree);
    return tree;
  }

 private:
  using Sums = Eigen::Array<float, Width, 1>;
  using SumsTable = Eigen::Map<Eigen::Array<float, Width, Eigen::Dynamic>>;

  struct Leaf {
    Index first, end;  // in rows_
    Sums total;
    float slope = 0;
    bool is_final = false;
    float gain;  // of its best split, which follows
    Index column, bin;
    Sums below;
  };

  SumsTable row_sums() { return {g_.row_sums_.data(), Width, g_.gradient_.rows()}; }
  SumsTable histogram(Index leaf) {
    return {&g_.histograms_[leaf * n_columns_ * kBins * Width], Width, n_columns_ * kBins};
  }

  void draw_rows() {
    const Index n = g_.gradient_.rows();
    const double share = std::min(kRowsOfTree, kMaxRowsOfTree / static_cast<double>(n));
    const auto limit = static_cast<std::uint64_t>(std::ceil(256 * share));
    auto sums = row_sums();
    sums.setZero();
    sums.row(0).setOnes();
    const float each = 1 / static_cast<float>(g_.outputs_.size());
    for (std::size_t k = 0; k < g_.outputs_.size(); ++k) {
      sums.row(1) += each * g_.curvature_.col(g_.outputs_[k]).array().transpose();
      sums.row(2 + k) = g_.gradient_.col(g_.outputs_[k]).transpose();
    }
    Index count = 0;
    std::uint64_t bits = 0;
    for (Index i = 0; i < n; ++i, bits >>= 8) {
      if (i % 8 == 0) bits = g_.random_.bits();
      g_.rows_[count] = static_cast<std::int32_t>(i);
      count += (bits & 255) < limit;
    }
    leaves_[0].first = 0;
    leaves_[0].end = count;
  }

  void fill_histogram(Index leaf) {
    auto table = histogram(leaf);
    const auto sums = row_sums();
    table.setZero();
    const std::int32_t *first = g_.rows_.data() + leaves_[leaf].first,
                       *end = g_.rows_.data() + leaves_[leaf].end;
    // Several columns a row: a flag's additions would otherwise each wait for the last.
    const auto add_columns = [&](Index c, auto count) {
      const std::uint8_t* bins[count()];
      for (int k = 0; k < count(); ++k) bins[k] = &g_.bins_(0, g_.columns_[c + k]);
      float* const out = &table(0, c * kBins);
      for (const std::int32_t* row = first; row < end; ++row) {
        const Index i = *row;
        const Sums own = sums.col(i);
        for (int k = 0; k < count(); ++k)
          Eigen::Map<Sums>(out + (k * kBins + bins[k][i]) * Width) += own;
      }
    };
    for (Index c = 0; c < n_columns_; c += 4)
      with_constant<4>(n_columns_ - c, [&](auto count) { add_columns(c, count); });
    if (leaf == 0) leaves_[0].total = table.leftCols(kBins).rowwise().sum();
  }

  float score(const Sums& sums) const {
    return sums.template tail<Width - 2>().square().sum() / (std::max(sums[1], 0.0f) + g_.ridge_);
  }

  // Positive if the outputs should be higher above the threshold.
  float rise(const Sums& below, const Sums& above) const {
    const auto step = [&](const Sums& sums) {
      return -sums.template tail<Width - 2>().sum() / (std::max(sums[1], 0.0f) + g_.ridge_);
    };
    return step(above) - step(below);
  }

  float sign_of(Index column) const { return static_cast<float>(g_.signs_[g_.features_[column]]); }

  void find_split(Index index) {
    Leaf& leaf = leaves_[index];
    const auto table = histogram(index);
    const float min_rows = kMinRowsInLeaf, before = score(leaf.total);
    float best = before * (1 + 1e-5f);
    leaf.gain = 0;
    for (Index c = 0; c < n_columns_ && leaf.total[0] >= 2 * min_rows && !leaf.is_final; ++c) {
      const float sign = sign_of(g_.columns_[c]);
      Sums below = Sums::Zero();
      const auto n_thresholds = static_cast<Index>(g_.thresholds_[g_.columns_[c]].size());
      for (Index bin = 0; bin < n_thresholds; ++bin) {
        below += table.col(c * kBins + bin);
        if (below[0] < min_rows) continue;
        const Sums above = leaf.total - below;
        if (above[0] < min_rows) break;
        if (const float after = score(below) + score(above);
            after > best && (sign == 0 || sign * rise(below, above) > 0))
          best = after, leaf.gain = after - before, leaf.column = c, leaf.bin = bin,
          leaf.below = below;
      }
    }
    if (!(leaf.gain > 0)) return;
    // In the middle of any empty bins.
    Index last = leaf.bin;
    while (table(0, leaf.column * kBins + last + 1) == 0) ++last;
    leaf.bin = (leaf.bin + last) / 2;
  }

  void split(Index parent, Index place, Tree& tree) {
    Leaf &whole = leaves_[parent], &taken = leaves_[place];
    const Index column = g_.columns_[whole.column];
    const float sign = sign_of(column),
                way = sign != 0 ? sign : rise(whole.below, whole.total - whole.below);
    const bool above =
        whole.slope == 0 ? 2 * whole.below[0] > whole.total[0] : whole.slope * way > 0;
    taken.slope = whole.slope;
    if (whole.slope != 0)
      whole.is_final = sign != 0;
    else
      taken.slope = above ? sign : -sign, whole.slope = -taken.slope;
    tree.signs.push_back(taken.slope);
    tree.splits.push_back(
        {place, parent, g_.features_[column], g_.thresholds_[column][whole.bin], above});

    std::uint8_t* leaves = tree.leaves.data();
    route(tree.splits.back(), static_cast<std::uint8_t>(whole.bin), &g_.bins_(0, column), leaves,
          g_.bins_.rows());

    std::int32_t *rows = g_.rows_.data(), *spare = g_.spare_rows_.data();
    Index stay = whole.first, leave = 0;
    for (Index k = whole.first; k < whole.end; ++k) {
      const std::int32_t row = rows[k];
      const bool moves = leaves[row] == place;
      rows[stay] = spare[leave] = row;
      stay += !moves;
      leave += moves;
    }
    std::copy_n(spare, leave, rows + stay);
    taken.first = stay;
    taken.end = std::exchange(whole.end, stay);
    taken.total = above ? Sums(whole.total - whole.below) : whole.below;
    whole.total -= taken.total;
  }

  // Takes a share of the tree's own fit off the gradient, so that the next finds something else.
  void boost(const Tree& tree) {
    const auto sums = row_sums();
    const auto share = static_cast<float>(kLearningRate);
    for (std::size_t k = 0; k < g_.outputs_.size(); ++k) {
      float values[kMaxLeaves];
      for (Index p = 0; p < tree.n_leaves(); ++p)
        values[p] =
            share * leaves_[p].total[2 + k] / (std::max(leaves_[p].total[1], 0.0f) + g_.ridge_);
      float* gradient = &g_.gradient_(0, g_.outputs_[k]);
      for (Index i = 0; i < sums.cols(); ++i) gradient[i] -= sums(1, i) * values[tree.leaves[i]];
    }
  }

  TreeGrower& g_;
  const Index n_columns_;
  Leaf leaves_[kMaxLeaves];
};

TreeGrower::TreeGrower(const TermSetup& setup)
    : set_(setup.set),
      features_(setup.plain_features),
      signs_(setup.signs),
      random_(setup.seed, 1),
      bins_(set_.all.count, static_cast<Index>(features_.size())),
      thresholds_(features_.size()),
      rows_(set_.training.count + 1),
      spare_rows_(rows_.size()) {
  // The first rows are a random sample. Each tile's extremes follow them.
  const Index n_first = std::min(8 * kBins, set_.training.count);
  Matrix<float> sample(n_first + 2 * set_.training.tiles, bins_.cols());
  set_.for_tiles(set_.training, [&](const RowTile& tile) {
    const ConstBlock<float> x = set_.features(tile);
    const Index count = std::min(tile.count, n_first - tile.first);
    for (Index c = 0; c < sample.cols(); ++c) {
      const auto values = x.col(features_[c]);
      if (count > 0) sample.col(c).segment(tile.first, count) = values.head(count);
      sample.col(c).segment(n_first + 2 * tile.index, 2) << values.minCoeff(), values.maxCoeff();
    }
  });
  for (Index c = 0; c < sample.cols(); ++c) {
    const auto column = sample.col(c);
    std::vector<float> values(column.begin(), column.begin() + n_first);
    values.insert(values.end(), {column.minCoeff(), column.maxCoeff()});
    thresholds_[c] = find_thresholds(std::move(values), kBins);
    if (!thresholds_[c].empty()) columns_.push_back(c);
  }
  set_.for_tiles(set_.all, [&](const RowTile& tile) {
    for (const Index c : columns_)
      find_bins(thresholds_[c].data(), thresholds_[c].size(),
                set_.features(tile).col(features_[c]).data(), &bins_(tile.first, c), tile.count);
  });
}

void TreeGrower::start_round(const FitState& state) {
  gradient_ = state.gradient.topRows(set_.training.count);
  curvature_ = state.curvature.topRows(set_.training.count);
  ridge_ = static_cast<float>(kRidgeOfSplits * state.ridge + 1e-6);
}

// Of many outputs, a few, with odds by what is left to fit.
void TreeGrower::choose_outputs(Index max_outputs) {
  outputs_.resize(gradient_.cols());
  std::iota(outputs_.begin(), outputs_.end(), 0);
  if (gradient_.cols() <= max_outputs) return;
  Vector delays(gradient_.cols());
  for (Index j = 0; j < delays.size(); ++j)
    delays[j] = -std::log(random_.uniform()) / (gradient_.col(j).squaredNorm() + 1e-30);
  std::partial_sort(outputs_.begin(), outputs_.begin() + max_outputs, outputs_.end(),
                    [&](Index a, Index b) { return delays[a] < delays[b]; });
  outputs_.resize(max_outputs);
}

Tree TreeGrower::grow(Index max_leaves) {
  set_.workers.checkpoint();
  const auto n_all = static_cast<Index>(columns_.size());
  const Index share =
      std::lround(random_.uniform(kMinColumnShare, kMaxColumnShare) * static_cast<double>(n_all));
  const Index n_columns =
      std::min(n_all, std::clamp<Index>(share, kMinColumnsOfTree, kMaxColumnsOfTree));
  if (n_columns == 0) return {};
  for (Index c = 0; c < n_columns; ++c)
    std::swap(columns_[c], columns_[c + random_.below(n_all - c)]);
  const Index width = gradient_.cols() <= 2 ? 4 : 8;
  choose_outputs(width - 2);
  row_sums_.resize(width * gradient_.rows());
  histograms_.resize(kMaxLeaves * n_columns * kBins * width);
  if (width == 4) return Builder<4>(*this, n_columns).grow(max_leaves);
  return Builder<8>(*this, n_columns).grow(max_leaves);
}

}  // namespace growelm::GROWELM_SIMD
