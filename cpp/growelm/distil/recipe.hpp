// The constants of distillation. docs/firmware.md tells the recipe that they belong to.
#pragma once

#include "growelm/base/matrix.hpp"

namespace growelm::GROWELM_SIMD {

namespace recipe {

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

}  // namespace recipe

}  // namespace growelm::GROWELM_SIMD
