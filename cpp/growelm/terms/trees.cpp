// The term of trees. Each split is one column, its box: 1 for a row that the split takes, else 0.
//
// Its arrays are "coef", and a column for each field of a Split. tree_grower.hpp has the layout.
#include "growelm/terms/path_shares.hpp"
#include "growelm/terms/tree_grower.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

class Trees final : public Term {
 public:
  explicit Trees(const TermData& data) : outputs_(data.outputs) {
    const auto& coef = data.array("coef", -1, data.outputs);
    const auto field = [&](const char* name, Index b) {
      return data.array(name, coef.rows(), 1)(b, 0);
    };
    const auto below = [&](const char* name, Index b, Index end) {
      if (!(field(name, b) >= 0 && field(name, b) < static_cast<double>(end)))
        throw std::invalid_argument("The network has a box that is not well formed.");
      return static_cast<Index>(field(name, b));
    };
    for (Index b = 0; b < coef.rows(); ++b) {
      const Index leaf = below("leaf", b, kMaxLeaves);
      if (leaf == 1) trees_.push_back({b, {}});
      if (trees_.empty() || leaf != trees_.back().n_leaves())
        throw std::invalid_argument("The network has a box that is not well formed.");
      trees_.back().splits.push_back({leaf, below("parent", b, leaf),
                                      below("feature", b, data.encoding.size()),
                                      field("threshold", b), field("above", b) != 0});
    }
    for (const Tree& tree : trees_) {
      Matrix<double>& values =
          values_.emplace_back(Matrix<double>::Zero(data.outputs, tree.n_leaves()));
      for (const Split& split : tree.splits)
        values.col(split.leaf) =
            values.col(split.parent) + coef.row(tree.first + split.leaf - 1).transpose();
    }
    size_ = coef.rows();
  }

  Index size() const override { return size_; }
  Index multiplications() const override { return size_ * (4 + outputs_ / 16); }

  void add_outputs(FeatureTile& tile, Block<double> outputs) const override {
    for_trees(tile.inputs<double>(), [&](std::size_t t, const double* leaves) {
      const Matrix<double>& values = values_[t];
      for (Index i = 0; i < outputs.cols(); ++i)
        if (const auto leaf = static_cast<int>(leaves[i]); outputs.rows() == 1)
          outputs(0, i) += values.data()[leaf];
        else
          outputs.col(i) += values.col(leaf);
    });
  }

  void write_hidden(FeatureTile& tile, Block<double> hidden) const override {
    hidden.setZero();
    for_trees(tile.inputs<double>(), [&](std::size_t t, const double* leaves) {
      for (Index i = 0; i < hidden.cols(); ++i)
        for (auto leaf = static_cast<Index>(leaves[i]); leaf > 0;
             leaf = trees_[t].splits[leaf - 1].parent)
          hidden(trees_[t].first + leaf - 1, i) = 1;
    });
  }

  std::unique_ptr<Attribution> attribution(const Background& background) const override {
    Forest forest;
    Matrix<double> values(outputs_, size_ + trees_.size());
    forest.forks.reserve(size_), forest.roots.reserve(trees_.size());
    for (std::size_t t = 0; t < trees_.size(); ++t) {
      const auto first = static_cast<Place>(trees_[t].first + t);
      values.middleCols(first, values_[t].cols()) = values_[t];
      Place* links[kMaxLeaves] = {&forest.roots.emplace_back()};  // that lead to each leaf so far
      for (const auto& [leaf, parent, feature, threshold, above] : trees_[t].splits) {
        *links[parent] = static_cast<Place>(forest.forks.size());
        Fork& fork = forest.forks.emplace_back(
            Fork{static_cast<std::int32_t>(feature), static_cast<float>(threshold), {}});
        *(links[leaf] = &fork.next[above]) = static_cast<Place>(~(first + leaf));
        *(links[parent] = &fork.next[!above]) = static_cast<Place>(~(first + parent));
      }
    }
    return std::make_unique<PathShares>(std::move(forest), values, background);
  }

 private:
  // Calls visit(tree's number, each row's leaf). No step branches on a row, so they all run along
  // the SIMD lanes. A leaf is held as a double for that.
  template <class Visit>
  void for_trees(const ConstBlock<double>& features, Visit visit) const {
    const Index rows = features.rows();
    alignas(kCacheLine) double leaves[FeatureTile::kMaxRows];
    for (std::size_t t = 0; t < trees_.size(); ++t) {
      if (rows == 1) {
        Index only = 0;
        for (const Split& split : trees_[t].splits) {
          const bool passes = (features(0, split.feature) > split.threshold) == split.above;
          only = (passes ? split.parent : -1) == only ? split.leaf : only;
        }
        leaves[0] = static_cast<double>(only);
      } else {
        std::fill_n(leaves, rows, 0);
        for (const Split& split : trees_[t].splits)
          route<double>(split, split.threshold, features.col(split.feature).data(), leaves, rows);
      }
      visit(t, leaves);
    }
  }

  Index size_, outputs_;
  std::vector<Tree> trees_;
  std::vector<Matrix<double>> values_;  // of each tree's leaves, (m, leaves)
};

// Boxes are never written out as columns. A tree keeps each row's leaf in a byte, so a product
// costs N for each tree.
class TrainableTrees final : public GramTerm {
 public:
  explicit TrainableTrees(const TermSetup& setup) : set_(setup.set), setup_(setup) {}

  Index size() const override {
    return trees_.empty() ? 0 : trees_.back().first + trees_.back().n_leaves() - 1;
  }

  double sign(Index column) const override {
    const auto ends_after = [](Index box, const Tree& tree) { return box < tree.first; };
    const Tree& tree = std::upper_bound(trees_.begin(), trees_.end(), column, ends_after)[-1];
    return tree.signs[column - tree.first];
  }

  // A round adds five trees, or two for every five so far, with a leaf for every 50 rows.
  bool propose(const FitState& state, Index room) override {
    if (!grower_) grower_.emplace(setup_);
    grower_->start_round(state);
    const Index before = size(), leaves = std::clamp<Index>(set_.training.count / 50, 12, 40);
    for (auto count = std::max<std::size_t>(5, trees_.size() * 2 / 5);
         count > 0 && size() < before + room; --count) {
      Tree tree = grower_->grow(std::min(leaves, before + room - size() + 1));
      tree.first = size();
      if (!tree.splits.empty()) trees_.push_back(std::move(tree));
    }
    return size() > before;
  }

  void truncate(Index size) override {
    while (!trees_.empty() && trees_.back().first >= size) trees_.pop_back();
  }

  void multiply(const RowTile& tile, const ConstBlock<float>& B, Block<float> Y) override {
    for (Index j = 0; j < B.cols(); ++j)
      for (const Tree& tree : trees_) {
        float values[kMaxLeaves];
        values[0] = 0;
        for (const Split& split : tree.splits)
          values[split.leaf] = values[split.parent] + B(tree.first + split.leaf - 1, j);
        const std::uint8_t* __restrict leaves = &tree.leaves[tile.first];
        float* __restrict y = &Y(0, j);
        for (Index i = 0, n = tile.count; i < n; ++i) y[i] += values[leaves[i]];
      }
  }

  void multiply_transposed(const RowTile& tile, const ConstBlock<float>& G,
                           Block<double> out) override {
    // Neighbouring rows go to sums of their own, so that no addition waits for the last.
    constexpr Index kWays = 8;
    for (Index j = 0; j < G.cols(); ++j)
      for (const Tree& tree : trees_) {
        Eigen::Array<float, kMaxLeaves, kWays> ways = decltype(ways)::Zero();
        const std::uint8_t* leaves = &tree.leaves[tile.first];
        const float* g = G.col(j).data();
        Index i = 0;
        for (; i + kWays <= tile.count; i += kWays)
          for (Index way = 0; way < kWays; ++way) ways(leaves[i + way], way) += g[i + way];
        for (; i < tile.count; ++i) ways(leaves[i], 0) += g[i];
        Eigen::Array<float, kMaxLeaves, 1> sums = ways.rowwise().sum();
        tree.fold_up([&](Index parent, Index leaf) { sums[parent] += sums[leaf]; });
        out.col(j).segment(tree.first, tree.n_leaves() - 1).array() +=
            sums.segment(1, tree.n_leaves() - 1).cast<double>();
      }
  }

  // The draws all count alike, so two trees' part of the Gram matrix is a table of counts.
  void extend_gram(GramSample& sample, Block<double> out) override {
    const Index n_dense = out.rows() - size(), known = size() - out.cols(),
                draws = sample.columns.rows();
    if (known == 0) {
      dense_.emplace(round_up(n_dense, kCacheLine / sizeof(float)), draws).setZero();
      for (Index i = 0; i < draws; i += 16)
        dense_->block(0, i, n_dense, std::min<Index>(16, draws - i)) =
            sample.columns.block(i, 0, std::min<Index>(16, draws - i), n_dense).transpose();
    }
    Index first = 0, n_trees = static_cast<Index>(trees_.size());
    while (trees_[first].first < known) ++first;
    sampled_.resize(n_trees, std::vector<std::uint8_t>(draws));
    for (Index t = first; t < n_trees; ++t)
      for (Index i = 0; i < draws; ++i) sampled_[t][i] = trees_[t].leaves[sample.rows[i]];
    set_.workers.for_parts(
        n_trees - first, 1, 1.0 * draws * n_dense * out.cols(), [&](Index t, Index) {
          const Tree& tree = trees_[t += first];
          auto own = out.middleCols(tree.first - known, tree.n_leaves() - 1);
          Matrix<float> sums = Matrix<float>::Zero(dense_->rows(), tree.n_leaves());
          for (Index i = 0; i < draws; ++i)
            if (const Index leaf = sampled_[t][i]) sums.col(leaf) += dense_->col(i);
          tree.fold_up([&](Index parent, Index leaf) { sums.col(parent) += sums.col(leaf); });
          own.topRows(n_dense) = sums.topRightCorner(n_dense, own.cols()).cast<double>();
          for (Index earlier = 0; earlier <= t; ++earlier)
            count_rows(
                earlier, t,
                own.middleRows(n_dense + trees_[earlier].first, trees_[earlier].n_leaves() - 1));
        });
  }

  Arrays fitted(const ConstBlock<double>& weights, Vector&) override {
    Arrays arrays{{"coef", weights}};
    for (const char* name : {"leaf", "parent", "feature", "threshold", "above"})
      arrays[name].resize(size(), 1);
    for (const Tree& tree : trees_)
      for (const auto& [leaf, parent, feature, threshold, above] : tree.splits) {
        const auto set = [&, b = tree.first + leaf - 1](const char* name, auto value) {
          arrays[name](b, 0) = static_cast<double>(value);
        };
        set("leaf", leaf), set("parent", parent), set("feature", feature),
            set("threshold", threshold), set("above", above);
      }
    return arrays;
  }

 private:
  // The draws that lie in each box of one tree and each of another.
  void count_rows(Index down, Index across, Block<double> out) const {
    Eigen::Array<std::int32_t, kMaxLeaves, kMaxLeaves> counts;
    counts.leftCols(out.cols() + 1).setZero();
    const std::uint8_t *a = sampled_[down].data(), *b = sampled_[across].data();
    for (std::size_t i = 0, n = sampled_[down].size(); i < n; ++i) ++counts(a[i], b[i]);
    trees_[across].fold_up(
        [&](Index parent, Index leaf) { counts.col(parent) += counts.col(leaf); });
    for (Index j = 1; j <= out.cols(); ++j)
      trees_[down].fold_up([&](Index parent, Index leaf) { counts(parent, j) += counts(leaf, j); });
    out = counts.block(1, 1, out.rows(), out.cols()).cast<double>();
  }

  TrainingSet& set_;
  const TermSetup setup_;
  std::optional<TreeGrower> grower_;
  std::vector<Tree> trees_;
  std::vector<std::vector<std::uint8_t>> sampled_;  // each tree's leaves on the GramSample
  std::optional<Buffer<float>> dense_;              // its dense columns, transposed
};

std::pair<std::unique_ptr<TrainableTerm>, Schedule> start_trees(const TermSetup& setup) {
  Schedule schedule{1400, true, 0.9, 50, 1};
  schedule.last_ridge_factor = setup.is_averaged ? 0.3 : 1;
  schedule.slack = setup.is_averaged ? 0.01 : 0.004;
  schedule.min_gain = schedule.large_gain = 0.004, schedule.patience = 2, schedule.large = 500;
  return {std::make_unique<TrainableTrees>(setup), schedule};
}

}  // namespace

TermKind trees_term() {
  return {
      "trees",
      [](const TermData& data) -> std::unique_ptr<Term> { return std::make_unique<Trees>(data); },
      start_trees};
}

}  // namespace growelm::GROWELM_SIMD
