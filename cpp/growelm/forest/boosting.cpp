#include "growelm/forest/boosting.hpp"

#include <numeric>

#include "growelm/base/random.hpp"

namespace growelm::GROWELM_SIMD {

Derivatives derivatives_of(const Loss& loss, const LossRows& rows) {
  const Index n = rows.Y.rows();
  Derivatives found{0, Matrix<float>(n, rows.Y.cols()), Matrix<float>(n, rows.Y.cols())};
  auto& [value, G, H] = found;
  for (Index first = 0; first < n; first += kTileRows<float>) {
    const Index count = std::min(kTileRows<float>, n - first);
    const auto of = [&](auto& all) { return all.middleRows(first, count); };
    const LossRows tile{of(rows.Y), of(rows.T), {rows.w.data() + first, count}, rows.shape};
    const double smoothed = loss.derivatives(tile, of(G), of(H));
    value += loss.unsmoothed ? loss.unsmoothed(tile) : smoothed;
  }
  return found;
}

std::vector<TreeSample> draw_samples(const ConstBlock<Bin>& bins, const ConstBlock<float>& G,
                                     const ConstBlock<float>& H, const std::vector<TreePlan>& plans,
                                     double share, std::uint64_t seed) {
  const Index n = G.rows();
  Eigen::ArrayXf chances = Eigen::ArrayXf::Zero(n), curvature = chances, luck(n);
  for (Index j = 0; j < G.cols(); ++j)
    chances += G.col(j).array().square(), curvature += H.col(j).array();
  chances = chances.sqrt();
  const auto rows_drawn = static_cast<float>(share * static_cast<double>((curvature > 0).count()));
  chances = (rows_drawn / 2 *
             (chances / (chances.sum() + 1e-20f) + curvature / (curvature.sum() + 1e-20f)))
                .min(1);
  Random random(seed, 0);
  for (float& each : luck) each = static_cast<float>(random.bits() >> 40) * 0x1p-24f;

  std::vector<TreeSample> samples;
  std::vector<std::int32_t> rows(n + 1);
  for (const auto& [columns, outputs] : plans) {
    Index count = 0;
    for (Index i = 0; i < n; ++i)
      rows[count] = static_cast<std::int32_t>(i), count += luck[i] < chances[i];
    luck += 1.0f / static_cast<float>(plans.size()), luck -= luck.floor();
    auto& [own, sums] =
        samples.emplace_back(Matrix<Bin>(columns.size(), count),
                             Matrix<float>::Zero(outputs.size() == 1 ? 4 : 8, count));
    const float each = 1 / static_cast<float>(outputs.size());
    for (Index first = 0; first < count; first += kTileRows<float>) {
      const Index end = std::min(count, first + kTileRows<float>);
      for (Index c = 0; c < own.rows(); ++c) {
        const Bin* const column = bins.col(columns[c]).data();
        for (Index k = first; k < end; ++k) own(c, k) = column[rows[k]];
      }
      for (std::size_t j = 0; j < outputs.size(); ++j)
        for (Index k = first; k < end; ++k) {
          const float weight = 1 / chances[rows[k]], g = weight * G(rows[k], outputs[j]);
          sums(0, k) = 1, sums(1, k) += each * weight * H(rows[k], outputs[j]);
          sums(2, k) += each * g * g, sums(3 + j, k) = g;
        }
    }
  }
  return samples;
}

// Each fork sorts its rows' numbers into the same stretch of another list: one side from the front,
// and the other from the back. For many rows, that is quicker than Forest::descend.
Leaves find_leaves(const Forest& tree, const ConstBlock<Bin>& bins) {
  constexpr Index kRows = 8192;
  struct Stretch {
    Place place;
    int list, first, end;
  };
  Leaves leaves(bins.rows());
  std::uint16_t lists[2][kRows];
  std::vector<Stretch> left;
  for (Index start = 0; start < bins.rows(); start += kRows) {
    left.push_back({tree.roots[0], 0, 0, static_cast<int>(std::min(kRows, bins.rows() - start))});
    std::iota(lists[0], lists[0] + left[0].end, 0);
    while (!left.empty()) {
      const auto [place, list, first, end] = left.back();
      const std::uint16_t* const from = lists[list];
      left.pop_back();
      if (place < 0) {
        for (Index k = first; k < end; ++k) leaves[start + from[k]] = ~place;
        continue;
      }
      const Fork& fork = tree.forks[place];
      const Bin *const x = bins.col(fork.feature).data() + start,
                       threshold = static_cast<Bin>(fork.threshold);
      std::uint16_t* const to = lists[!list];
      Index low = first;
      for (Index k = first; k < end; ++k) {
        const std::uint16_t row = from[k];
        to[low] = to[end - 1 - (k - low)] = row;
        low += x[row] <= threshold;
      }
      if (low > first) left.push_back({fork.next[0], !list, first, static_cast<int>(low)});
      if (low < end) left.push_back({fork.next[1], !list, static_cast<int>(low), end});
    }
  }
  return leaves;
}

Matrix<double> sum_by_leaf(const Eigen::Ref<const Leaves>& leaves, Index n_leaves,
                           const ConstBlock<float>& G, const ConstBlock<float>& H) {
  const Index m = G.cols();
  Matrix<double> sums = Matrix<double>::Zero(3 * m, n_leaves);
  for (Index j = 0; j < m; ++j)
    for (Index i = 0; i < leaves.size(); ++i) {
      double* const own = &sums(j, leaves[i]);
      const double g = G(i, j);
      own[0] += g, own[m] += H(i, j), own[2 * m] += g * g;
    }
  return sums;
}

Matrix<float> add_steps(Matrix<float> Y, const std::vector<Leaves>& leaves,
                        const std::vector<Matrix<double>>& steps) {
  for (std::size_t t = 0; t < steps.size(); ++t)
    for (Index j = 0; j < Y.cols(); ++j)
      for (Index i = 0; i < Y.rows(); ++i) Y(i, j) += static_cast<float>(steps[t](j, leaves[t][i]));
  return Y;
}

std::tuple<Matrix<double>, Outline, Matrix<double>> newton_steps(const Forest& tree,
                                                                 const ConstBlock<double>& by_leaf,
                                                                 double ridge, double doubt) {
  constexpr double kMaxStep = 4;  // the targets, or the logits, are of unit size
  const Index m = by_leaf.rows() / 3, n_forks = tree.forks.size();
  const Eigen::ArrayXXd sums = tree.sums_by_node(by_leaf), H = sums.middleRows(m, m) + ridge,
                        alone = (-sums.topRows(m) / H).max(-kMaxStep).min(kMaxStep);
  Matrix<double> steps(m, sums.cols());
  steps.col(tree.node(tree.roots[0])) = alone.col(tree.node(tree.roots[0]));
  std::vector<bool> is_split(n_forks);
  for (Index f = 0; f < n_forks; ++f) {
    const Index a = tree.node(tree.forks[f].next[0]), b = tree.node(tree.forks[f].next[1]);
    // Under no difference, a step's variance is dispersion / curvature.
    const auto variance =
        sums.col(f).tail(m) / H.col(f) * (H.col(a).inverse() + H.col(b).inverse()) + 1e-300;
    const double chi = ((alone.col(a) - alone.col(b)).square() / variance).mean(),
                 factor = chi > doubt ? 1 - doubt / chi : 0;
    for (const Index side : {a, b})
      steps.col(side) = steps.col(f).array() + factor * (alone.col(side) - alone.col(f));
    is_split[f] = factor > 0;
  }
  for (Index f = n_forks; f-- > 0;)
    for (const Place next : tree.forks[f].next)
      if (next >= 0 && is_split[next]) is_split[f] = true;
  std::vector<Place> ends;
  Outline outline = tree.outline(is_split, ends);
  Matrix<double> own(m, ends.size());
  for (Index k = 0; k < own.cols(); ++k) own.col(k) = steps.col(tree.node(ends[k]));
  return {steps.rightCols(tree.n_leaves()), std::move(outline), std::move(own)};
}

}  // namespace growelm::GROWELM_SIMD
