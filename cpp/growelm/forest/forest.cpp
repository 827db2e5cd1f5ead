#include "growelm/forest/forest.hpp"

namespace growelm::GROWELM_SIMD {

Forest::Forest(const Outline& outline, Index n_features) {
  const auto& [features, thresholds] = outline;
  const auto require = [](bool holds) {
    if (!holds) throw std::invalid_argument("The network has a deep tree that is not well formed.");
  };
  forks.reserve(thresholds.size());
  std::size_t linked = 0;  // of the forks' links, two each, in the order in which nodes take them
  Place leaves = 0;
  for (const double feature : features) {
    const auto count = static_cast<Index>(forks.size());
    const Place place = feature == -1 ? ~leaves++ : static_cast<Place>(count);
    if (linked == 2 * forks.size())
      roots.push_back(place);
    else
      forks[linked / 2].next[linked % 2] = place, ++linked;
    if (place < 0) continue;
    require(feature >= 0 && feature < static_cast<double>(n_features) && count < thresholds.size());
    forks.push_back(
        {static_cast<std::int32_t>(feature), static_cast<float>(thresholds[count]), {}});
  }
  require(linked == 2 * forks.size() && static_cast<Index>(forks.size()) == thresholds.size());
}

Outline Forest::outline(const std::vector<bool>& is_split, std::vector<Place>& ends) const {
  std::vector<Place> queue{roots[0]};
  std::vector<double> features, thresholds;
  for (std::size_t k = 0; k < queue.size(); ++k)
    if (const Place place = queue[k]; place >= 0 && is_split[place]) {
      const Fork& fork = forks[place];
      features.push_back(fork.feature), thresholds.push_back(fork.threshold);
      queue.insert(queue.end(), fork.next, fork.next + 2);
    } else {
      features.push_back(-1), ends.push_back(place);
    }
  return {Vector::Map(features.data(), features.size()),
          Vector::Map(thresholds.data(), thresholds.size())};
}

Matrix<double> Forest::sums_by_node(const ConstBlock<double>& by_leaf) const {
  Matrix<double> sums(by_leaf.rows(), forks.size() + n_leaves());
  sums.rightCols(n_leaves()) = by_leaf;
  for (auto f = static_cast<Index>(forks.size()); f-- > 0;)
    sums.col(f) = sums.col(node(forks[f].next[0])) + sums.col(node(forks[f].next[1]));
  return sums;
}

}  // namespace growelm::GROWELM_SIMD
