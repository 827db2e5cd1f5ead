// A plain estimator's fit: random nodes, chosen and solved for exactly, as in the papers.
#pragma once

#include "growelm/growth/policy.hpp"
#include "growelm/outputs/calibration.hpp"

namespace growelm::GROWELM_SIMD {

// What a plain fit goes on from. Its nodes, like those of the options, leave out the links.
struct Start {
  Matrix<double> nodes;
  std::vector<std::uint64_t> draws_used;
  std::vector<Sharpness> sharpness;  // as calibrate_sizes takes them
  Factor* earlier_rows;              // if set, the new rows join them, and no node is added
};

struct PlainFit {
  RowMajorMatrix nodes;    // [w; b], a column a node. Direct links have none
  Matrix<double> weights;  // the intercept first, if there is one, and then the links
  Stop stop;
  Factor factor;  // under the ridge used while growing
  double ridge;   // of the weights
  const char* solver;
  Precision precision;
  std::vector<std::uint64_t> draws_used;
  std::vector<Sharpness> sharpness;
};

PlainFit fit_plain(const FitOptions& options, RowSource source, const Survey& survey,
                   const Start& start, ThreadPool& workers);

}  // namespace growelm::GROWELM_SIMD
