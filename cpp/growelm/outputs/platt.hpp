// Platt scaling: logit = slope · output + bias for each output, by least log loss on leave-one-out
// outputs. Several classes share a softmax, which is known as vector scaling.
#pragma once

#include "growelm/outputs/calibration.hpp"

namespace growelm::GROWELM_SIMD {

// A row for each of calibrated_sizes and each output: slope and bias; the loss's second derivatives
// in (slope, slope), (slope, bias) and (bias, bias), through which earlier rows still count; and
// the weight of the class's rows, and of all rows, behind them.
using PlattTable = Eigen::Matrix<double, Eigen::Dynamic, 7>;

// `sample` stands for rows of `batch_weight` in all, which are in the factor. `earlier` is empty if
// the factor's other rows have no estimate. The factor must have an intercept. Where the rows
// so far do not have the classes in the factor's shares, as in a sorted stream, the lines are those
// of linear discriminant analysis, which need only the factor.
PlattTable platt_scaling(Factor& factor, const Nodes& nodes, const Rows& sample,
                         double batch_weight, const PlattTable& earlier, ThreadPool& workers);

}  // namespace growelm::GROWELM_SIMD
