#include "growelm/samplers/box_finder.hpp"

#include <numeric>
#include <utility>

#include "growelm/base/recipe.hpp"
#include "growelm/linalg/simd.hpp"

namespace growelm::GROWELM_SIMD {

// Grows one tree, the best split first. Sums are [rows, curvature, a gradient for each output].
template <int Width>
class BoxFinder::Grower {
 public:
  Grower(BoxFinder& finder, Index n_columns) : f_(finder), n_columns_(n_columns) {}

  Tree grow(Index most_parts) {
    Tree tree{0, {}, std::vector<std::uint8_t>(f_.basis_.all.end)};
    draw_rows();
    fill_histogram(0);
    find_split(0);
    for (Index place = 1; place < most_parts; ++place) {
      const auto by_gain = [](const Part& a, const Part& b) { return a.gain < b.gain; };
      const Index parent = std::max_element(parts_, parts_ + place, by_gain) - parts_;
      if (!(parts_[parent].gain > 0)) break;
      split(parent, place, tree);
      if (place + 1 == most_parts) break;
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

  struct Part {
    Index first, end;  // in rows_
    Sums total;
    float gain;  // of its best split, which follows
    Index column, bin;
    Sums below;
  };

  SumsTable row_sums() { return {f_.row_sums_.data(), Width, f_.gradient_.rows()}; }
  SumsTable histogram(Index part) {
    return {&f_.histograms_[part * n_columns_ * kBins * Width], Width, n_columns_ * kBins};
  }

  void draw_rows() {
    const Index n = f_.gradient_.rows();
    const double share =
        std::min(recipe::kRowsOfTree, recipe::kMostRowsOfTree / static_cast<double>(n));
    const auto limit = static_cast<std::uint64_t>(std::ceil(256 * share));
    auto sums = row_sums();
    sums.setZero();
    sums.row(0).setOnes();
    const float each = 1 / static_cast<float>(f_.outputs_.size());
    for (std::size_t k = 0; k < f_.outputs_.size(); ++k) {
      sums.row(1) += each * f_.curvature_.col(f_.outputs_[k]).array().transpose();
      sums.row(2 + k) = f_.gradient_.col(f_.outputs_[k]).transpose();
    }
    Index count = 0;
    std::uint64_t bits = 0;
    for (Index i = 0; i < n; ++i, bits >>= 8) {
      if (i % 8 == 0) bits = f_.random_.bits();
      f_.rows_[count] = static_cast<std::int32_t>(i);
      count += (bits & 255) < limit;
    }
    parts_[0].first = 0;
    parts_[0].end = count;
  }

  void fill_histogram(Index part) {
    auto table = histogram(part);
    const auto sums = row_sums();
    table.setZero();
    const std::int32_t *first = f_.rows_.data() + parts_[part].first,
                       *end = f_.rows_.data() + parts_[part].end;
    // Several columns a row: a flag's additions would otherwise each wait for the last.
    const auto add_columns = [&](Index c, auto count) {
      const std::uint8_t* bins[count()];
      for (int k = 0; k < count(); ++k) bins[k] = &f_.bins_(0, f_.columns_[c + k]);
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
    if (part == 0) parts_[0].total = table.leftCols(kBins).rowwise().sum();
  }

  float worth(const Sums& sums) const {
    return sums.template tail<Width - 2>().square().sum() / (std::max(sums[1], 0.0f) + f_.ridge_);
  }

  void find_split(Index index) {
    Part& part = parts_[index];
    const auto table = histogram(index);
    const float least_rows = recipe::kLeastRowsInBox, before = worth(part.total);
    float best = before * (1 + 1e-5f);
    part.gain = 0;
    for (Index c = 0; c < n_columns_ && part.total[0] >= 2 * least_rows; ++c) {
      Sums below = Sums::Zero();
      const auto n_thresholds = static_cast<Index>(f_.thresholds_[f_.columns_[c]].size());
      for (Index bin = 0; bin < n_thresholds; ++bin) {
        below += table.col(c * kBins + bin);
        if (below[0] < least_rows) continue;
        const Sums above = part.total - below;
        if (above[0] < least_rows) break;
        if (const float after = worth(below) + worth(above); after > best)
          best = after, part.gain = after - before, part.column = c, part.bin = bin,
          part.below = below;
      }
    }
    if (!(part.gain > 0)) return;
    // In the middle of any empty bins.
    Index last = part.bin;
    while (table(0, part.column * kBins + last + 1) == 0) ++last;
    part.bin = (part.bin + last) / 2;
  }

  void split(Index parent, Index place, Tree& tree) {
    Part &whole = parts_[parent], &box = parts_[place];
    const Index column = f_.columns_[whole.column];
    const bool above = 2 * whole.below[0] > whole.total[0];
    tree.boxes.push_back(
        {place, parent, f_.features_[column], f_.thresholds_[column][whole.bin], above});

    const std::uint8_t* __restrict bins = &f_.bins_(0, column);
    std::uint8_t* __restrict parts = tree.parts.data();
    const auto bin = static_cast<std::uint8_t>(whole.bin), from = static_cast<std::uint8_t>(parent),
               to = static_cast<std::uint8_t>(place);
    const std::uint8_t if_above = above ? to : from, if_not = above ? from : to;
    for (Index i = 0, n = f_.bins_.rows(); i < n; ++i) {
      const std::uint8_t moved = bins[i] > bin ? if_above : if_not;
      parts[i] = parts[i] == from ? moved : parts[i];
    }

    std::int32_t *rows = f_.rows_.data(), *spare = f_.spare_rows_.data();
    Index stay = whole.first, leave = 0;
    for (Index k = whole.first; k < whole.end; ++k) {
      const std::int32_t row = rows[k];
      const bool leaves = parts[row] == to;
      rows[stay] = spare[leave] = row;
      stay += !leaves;
      leave += leaves;
    }
    std::copy_n(spare, leave, rows + stay);
    box.first = stay;
    box.end = std::exchange(whole.end, stay);
    box.total = above ? Sums(whole.total - whole.below) : whole.below;
    whole.total -= box.total;
  }

  // Takes a share of the tree's own fit off the gradient, so that the next finds something else.
  void boost(const Tree& tree) {
    const auto sums = row_sums();
    const auto share = static_cast<float>(recipe::kBoostingStep);
    for (std::size_t k = 0; k < f_.outputs_.size(); ++k) {
      float values[kMostParts];
      for (Index p = 0; p < tree.n_parts(); ++p)
        values[p] =
            share * parts_[p].total[2 + k] / (std::max(parts_[p].total[1], 0.0f) + f_.ridge_);
      float* gradient = &f_.gradient_(0, f_.outputs_[k]);
      for (Index i = 0; i < sums.cols(); ++i) gradient[i] -= sums(1, i) * values[tree.parts[i]];
    }
  }

  BoxFinder& f_;
  const Index n_columns_;
  Part parts_[kMostParts];
};

BoxFinder::BoxFinder(const JointBasis& basis, std::vector<Index> features, std::uint64_t seed,
                     Team& team)
    : basis_(basis),
      features_(std::move(features)),
      random_(seed, 1),
      team_(team),
      bins_(basis.all.end, basis.plain().cols()),
      thresholds_(features_.size()),
      rows_(basis.training.end + 1),
      spare_rows_(rows_.size()) {
  for (Index column = 0; column < bins_.cols(); ++column) {
    team.checkpoint();
    bin(column);
    if (!thresholds_[column].empty()) columns_.push_back(column);
  }
}

// At the quantiles of the first rows, which are a random sample, between two values.
void BoxFinder::bin(Index column) {
  // The exact middle of 10 and 12 would be a value too, and rounding would decide its side.
  constexpr float kOffMiddle = 0.4863217f;
  constexpr Index kSample = 8 * kBins;
  const ConstBlock<float> plain = basis_.plain();
  const auto x = plain.col(column);
  const auto training = x.head(basis_.training.end);
  std::vector<float> sample(training.begin(),
                            training.begin() + std::min(kSample, training.size()));
  sample.insert(sample.end(), {training.minCoeff(), training.maxCoeff()});
  std::sort(sample.begin(), sample.end());
  std::vector<Index> ends;  // of the runs of equal values
  for (std::size_t i = 1; i < sample.size(); ++i)
    if (sample[i] - sample[i - 1] > 1e-4f) ends.push_back(i);
  float edges[kBins];
  std::fill_n(edges, kBins, HUGE_VALF);
  auto& thresholds = thresholds_[column];
  Index start = 0;
  for (std::size_t k = 0; k < ends.size(); ++k) {
    const auto room = kBins - 1 - static_cast<Index>(thresholds.size());
    const bool all_fit = static_cast<Index>(ends.size() - k) <= room;
    const bool is_full =
        (ends[k] - start) * (room + 1) >= static_cast<Index>(sample.size()) - start;
    if (room == 0 || !(all_fit || is_full)) continue;
    start = ends[k];
    thresholds.push_back(edges[thresholds.size()] =
                             sample[start - 1] + kOffMiddle * (sample[start] - sample[start - 1]));
  }
  Index widest = 1;
  while (2 * widest <= static_cast<Index>(thresholds.size())) widest *= 2;
  // A binary search, by levels, so that many rows are under way at once.
  std::uint8_t* __restrict bins = &bins_(0, column);
  const float* __restrict values = x.data();
  std::fill_n(bins, x.size(), 0);
  for (int step = static_cast<int>(widest); step > 0; step /= 2)
    for (Index i = 0, n = x.size(); i < n; ++i)
      bins[i] += static_cast<std::uint8_t>((values[i] > edges[bins[i] + step - 1]) * step);
}

void BoxFinder::aim_at(const Buffer<float>& gradient, const Buffer<float>& curvature,
                       double ridge) {
  gradient_ = gradient.topRows(basis_.training.end);
  curvature_ = curvature.topRows(basis_.training.end);
  ridge_ = static_cast<float>(recipe::kRidgeOfSplits * ridge + 1e-6);
}

// Of many outputs, a few, with odds by what is left to fit.
void BoxFinder::choose_outputs(Index most) {
  outputs_.resize(gradient_.cols());
  std::iota(outputs_.begin(), outputs_.end(), 0);
  if (gradient_.cols() <= most) return;
  Vector delays(gradient_.cols());
  for (Index j = 0; j < delays.size(); ++j)
    delays[j] = -std::log(random_.uniform()) / (gradient_.col(j).squaredNorm() + 1e-30);
  std::partial_sort(outputs_.begin(), outputs_.begin() + most, outputs_.end(),
                    [&](Index a, Index b) { return delays[a] < delays[b]; });
  outputs_.resize(most);
}

Tree BoxFinder::next_tree(Index most_parts) {
  team_.checkpoint();
  const auto n_all = static_cast<Index>(columns_.size());
  const Index share =
      std::lround(random_.uniform(recipe::kLeastColumnShare, recipe::kMostColumnShare) *
                  static_cast<double>(n_all));
  const Index n_columns = std::min(
      n_all, std::clamp<Index>(share, recipe::kLeastColumnsOfTree, recipe::kMostColumnsOfTree));
  if (n_columns == 0) return {};
  for (Index c = 0; c < n_columns; ++c)
    std::swap(columns_[c], columns_[c + random_.below(n_all - c)]);
  const Index width = gradient_.cols() <= 2 ? 4 : 8;
  choose_outputs(width - 2);
  row_sums_.resize(width * gradient_.rows());
  histograms_.resize(kMostParts * n_columns * kBins * width);
  if (width == 4) return Grower<4>(*this, n_columns).grow(most_parts);
  return Grower<8>(*this, n_columns).grow(most_parts);
}

}  // namespace growelm::GROWELM_SIMD
