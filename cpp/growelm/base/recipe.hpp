// The automatic networks' constants. docs/algorithms.md tells the recipe that they belong to.
#pragma once

#include "growelm/base/matrix.hpp"

namespace growelm::GROWELM_SIMD {

namespace recipe {

// A round adds half as many nodes as there are, within these bounds.
constexpr Index kLeastRound = 8, kMostRound = 192;
// It works on so many tiles of a long table, and the next round on the following ones.
constexpr Index kRoundTiles = 20, kGuideRows = 1024;
// Its nodes are made in groups, each against what the last left: the cost of choosing and refining
// grows with the square of a group's size.
constexpr Index kGroup = 16;
constexpr double kCandidatesPerNode = 7, kDescentSteps = 8;
// About so many features take part in a round, however irrelevant they seem.
constexpr double kLeastFeatures = 40;

// While growing, as a share of the total weight; it only keeps a float32 factor positive.
constexpr double kGrowingRidge = 4e-6;
constexpr double kFirstRidge = 0.1, kLeastRidge = 1e-4, kMostRidge = 100;

// Large rounds are dear, so each must gain much; small ones may go stale a few times.
constexpr Index kLargeNetwork = 220, kMostStaleRounds = 3;
constexpr double kLargeGain = 0.05, kSmallGain = 0.005;
constexpr double kLeastLargeGain = 5e-4, kNoLoss = 1e-12;  // of the scaled targets' loss
// Under a time limit, growth leaves one of so many parts for the last solve.
constexpr int kPartsOfTime = 8;
// The last round whose loss is this near the best is kept: an average gains from slight
// overfitting.
constexpr double kSlackAlone = 0.03, kSlackOfValues = 0.2, kSlackOfClasses = 0.4;

constexpr Index largest_round(Index max_nodes) {
  return std::clamp(max_nodes / 2, kGroup, kMostRound);
}

}  // namespace recipe

}  // namespace growelm::GROWELM_SIMD
