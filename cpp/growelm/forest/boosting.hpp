// The steps of gradient boosting with deep trees. The rows may lie in many pieces, on any machines.
// A tree's splits are chosen on an importance sample from all pieces, and its values come from sums
// over all rows. python/growelm/_deep/boosting.py takes the steps in turn.
#pragma once

#include "growelm/forest/forest.hpp"
#include "growelm/losses/loss.hpp"

namespace growelm::GROWELM_SIMD {

using Bin = std::uint16_t;

// Σ w·loss, and its gradient and curvature by the outputs.
using Derivatives = std::tuple<double, Matrix<float>, Matrix<float>>;
Derivatives derivatives_of(const Loss& loss, const LossRows& rows);

// A column for each row: its bins; and its sums, which are [1, curvature, squared gradient, the
// gradient for each of a few outputs], over its chance. Those are padded to 4 or 8.
using TreeSample = std::pair<Matrix<Bin>, Matrix<float>>;
using TreePlan = std::pair<std::vector<Index>, std::vector<Index>>;  // its columns and its outputs
// For each plan, about this share of the rows. A row's chance follows its gradient and its
// curvature, as in minimal variance sampling. The samples overlap as little as they can.
std::vector<TreeSample> draw_samples(const ConstBlock<Bin>& bins, const ConstBlock<float>& G,
                                     const ConstBlock<float>& H, const std::vector<TreePlan>& plans,
                                     double share, std::uint64_t seed);

// Both give a tree on the sample's own columns, whose thresholds are bins. `thresholds` has those
// of the columns' bins, padded with infinity. The first takes the best split of each node, while
// that gains more than chance would.
Outline grow_greedy(const ConstBlock<Bin>& bins, const ConstBlock<float>& sums,
                    const ConstBlock<float>& thresholds, double ridge);
// The second takes the best of a few random ones, as in extremely randomised trees.
Outline grow_randomised(const ConstBlock<Bin>& bins, const ConstBlock<float>& sums,
                        const ConstBlock<float>& thresholds, double ridge, std::uint64_t seed);

using Leaves = Eigen::Matrix<std::int32_t, Eigen::Dynamic, 1>;
Leaves find_leaves(const Forest& tree, const ConstBlock<Bin>& bins);
// A column for each leaf: [gradient, curvature, squared gradient], m of each.
Matrix<double> sum_by_leaf(const Eigen::Ref<const Leaves>& leaves, Index n_leaves,
                           const ConstBlock<float>& G, const ConstBlock<float>& H);

// Y, plus each tree's steps, (m, leaves), by the rows' leaves.
Matrix<float> add_steps(Matrix<float> Y, const std::vector<Leaves>& leaves,
                        const std::vector<Matrix<double>>& steps);

// Newton's step for each leaf, from those sums. Each split's part of it is shrunk, as by James and
// Stein, and is dropped if its χ² for each output is below `doubt`. Gives the steps by leaf, (m,
// leaves); and the tree without the dropped splits, with its own.
std::tuple<Matrix<double>, Outline, Matrix<double>> newton_steps(const Forest& tree,
                                                                 const ConstBlock<double>& by_leaf,
                                                                 double ridge, double doubt);

}  // namespace growelm::GROWELM_SIMD
