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
// Under a time limit, the shares by which the sigmoid nodes and all growth must end.
constexpr double kTimeOfSigmoids = 0.55, kTimeOfGrowth = 0.9;
// About the logit of an output that has just met its code of ±1.
constexpr double kLogitOfCode = 3;
// The last round whose loss is this near the best is kept: an average gains from slight
// overfitting.
constexpr double kSlackAlone = 0.08, kSlackOfValues = 0.2, kSlackOfClasses = 0.4;

// The joint solve. Ridges are in units of a row's usual curvature at first.
constexpr double kFirstRidgeOfLinks = 100, kFirstRidgeOfBoxes = 50;
constexpr double kLeastJointRidge = 1e-5, kMostJointRidge = 1e6;
constexpr Index kLeastRowsForLinks = 6, kMostLinks = 400, kMostOutputsWithLinks = 32;
// Before the first boxes, the ridges move until a move gains less than this share.
constexpr Index kMostRidgeSearches = 8;
constexpr double kLeastSearchGain = 0.002;
// Any move must gain this, over the number of held-back rows: about so much comes by chance.
constexpr double kChanceGain = 1;
// An average cancels much of each network's noise, so their last ridges are lighter.
constexpr double kBoxRidgeInAverage = 0.3, kSigmoidRidgeInAverage = 0.5;
// It ends with a step that gains less than this share of the objective.
constexpr double kRoundTolerance = 1e-3, kLastTolerance = 1e-4;
constexpr Index kMostSolverSteps = 12;
// Its preconditioner: the rows drawn, the share drawn by weight alone, and when it is made anew.
constexpr Index kMostDraws = 6000, kLeastFactorToExtend = 500;
constexpr double kEvenShareOfDraws = 0.2, kMostRidgeDrift = 5;

// A tree sees a share of the rows, and a share of the columns that is drawn for it.
constexpr double kRowsOfTree = 0.5, kMostRowsOfTree = 30000;
constexpr double kLeastColumnShare = 0.2, kMostColumnShare = 0.8;
constexpr Index kLeastColumnsOfTree = 3, kMostColumnsOfTree = 64;
constexpr Index kRowsToAPart = 50, kLeastParts = 12, kMostPartsOfTree = 40, kLeastRowsInBox = 3;
constexpr double kBoostingStep = 0.25;
constexpr double kRidgeOfSplits = 0.1;  // as a share of the boxes' ridge
// A round adds so many trees, or this share of those so far.
constexpr double kLeastTrees = 5, kMoreTrees = 0.4;
// A round is stale if it gains less than this share. Past many boxes, the first such is the last.
constexpr double kLeastBoxGain = 0.004;
constexpr Index kMostStaleBoxRounds = 2, kManyBoxes = 500, kMostBoxes = 1400;
constexpr double kBoxSlackInAverage = 0.01, kBoxSlackAlone = 0.004;

// A student starts with the nodes that its bytes would hold at so many weights each, or with fewer
// if its effort would give them less than so many steps.
constexpr double kUsualWeights = 10, kLeastSteps = 2000, kLeastFirstNodes = 16;
// Adam's rate rises over the first share of the work, and falls to nothing over the last.
constexpr double kStudentRate = 0.015, kShareRising = 0.03, kShareFalling = 0.7;
// For output weights: logits must travel further than standardised values.
constexpr float kRateOfLogits = 1, kRateOfValues = 0.2f;
// It is pruned in so many cuts, between these shares of the work.
constexpr Index kCuts = 24;
constexpr double kFirstCut = 0.1, kLastCut = 0.6;
// Features overlap, so the gains of one's weights overstate what is lost with it.
constexpr double kMarkupOfFeatures = 5;

constexpr Index largest_round(Index max_nodes) {
  return std::clamp(max_nodes / 2, kGroup, kMostRound);
}

}  // namespace recipe

}  // namespace growelm::GROWELM_SIMD
