// The term of deep trees. They are boosted after the networks have grown: see forest/boosting.hpp.
//
// Its arrays are "feature" and "threshold", as in an Outline, and "values", (leaves, m). In the
// hidden layer it has one column for each output: its sum.
#include "growelm/terms/path_shares.hpp"
#include "growelm/terms/terms.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

class DeepTrees final : public Term {
 public:
  explicit DeepTrees(const TermData& data)
      : trees_({data.array("feature", -1, 1), data.array("threshold", -1, 1)},
               data.encoding.size()),
        values_(data.array("values", trees_.n_leaves(), data.outputs).transpose()) {}

  Index size() const override { return values_.rows(); }
  Index multiplications() const override { return trees_.roots.size() * (400 + size()); }

  void add_outputs(FeatureTile& tile, Block<double> outputs) const override {
    for_leaves(trees_, tile.inputs<double>(), [&](Index row, Index leaf) {
      for (Index j = 0; j < size(); ++j) outputs(j, row) += values_(j, leaf);
    });
  }

  void write_hidden(FeatureTile& tile, Block<double> hidden) const override {
    hidden.setZero();
    add_outputs(tile, hidden);
  }

  std::unique_ptr<Attribution> attribution(const Background& background) const override {
    return std::make_unique<PathShares>(trees_, values_, background);
  }

 private:
  const Forest trees_;
  const Matrix<double> values_;
};

}  // namespace

TermKind forest_term() {
  return {"forest",
          [](const TermData& data) -> std::unique_ptr<Term> {
            return std::make_unique<DeepTrees>(data);
          },
          nullptr};
}

}  // namespace growelm::GROWELM_SIMD
