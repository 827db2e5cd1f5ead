// An automatic network: forward stagewise growth of a sum of terms, with every weight solved for
// again after each round, and early stopping on validation rows.
#pragma once

#include <array>

#include "growelm/growth/options.hpp"
#include "growelm/terms/terms.hpp"

namespace growelm::GROWELM_SIMD {

struct AutomaticOptions {
  // The first term is grown under `first_loss`, and the rest under `loss`.
  std::string first_loss, loss;
  std::vector<double> first_parameters, parameters;  // as in LossShape
  // The targets' variance over what the loss expects. Above 1 it scales the first ridge, and below
  // 1 the losses that count as small.
  double dispersion;
  std::vector<Index> plain_features;  // this and the next two are as in TermSetup
  Vector signs;
  double effort;
  Index n_networks;    // that are averaged
  double cache_bytes;  // as in TrainingSet
  std::uint64_t seed;
  std::optional<double> seconds;
  std::function<void(Index nodes, double error)> report;  // it changes no work
};

// One network's rows, with weights near 1.
struct Fold {
  Index network;                   // its number, which decides its draws
  std::vector<const Rows*> parts;  // as TrainingSet takes them
  std::vector<SparseInput> inputs;
  bool refits_on_all;       // whether the last solve takes all of the parts
  double validation_units;  // how many independent rows, or groups, validate it
  Index max_smooth_nodes, max_nodes;
};

struct AutomaticFit {
  std::map<std::string, Arrays> terms;
  Vector intercept;
  Index n_nodes;
  Matrix<double> validation_outputs;  // from before those rows joined the fit
  // Nodes; the training and the validation error; and likewise the loss.
  std::vector<std::array<double, 5>> rounds;
  Stop stop;
  std::vector<std::string> capped;  // the terms that were still gaining at their capacity
  Matrix<float> outputs;            // on all its rows, from before the last solve
};

// Grows the folds' networks side by side, and shares spare threads out among them. The results do
// not depend on the threads. None for a network that had solved nothing when its time was up.
std::vector<std::optional<AutomaticFit>> fit_automatic(const AutomaticOptions& options,
                                                       const std::vector<Fold>& folds, int threads,
                                                       ThreadPool& workers);

}  // namespace growelm::GROWELM_SIMD
