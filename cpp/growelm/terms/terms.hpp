// The kinds of term. A new one is a file in this folder, and its name in the list below.
#pragma once

#include "growelm/model/term.hpp"

namespace growelm::GROWELM_SIMD {

// Cells that the sparse term may read: as "flags", as "words" or as the "entries" of a sparse X.
struct SparseInput {
  std::string kind;
  Index column, partner;     // of X, unless they are entries; and the other of a pair
  std::vector<Table> parts;  // as in the TrainingSet
};

// What a TrainableTerm is made from. All of it outlives the term.
struct TermSetup {
  TrainingSet& set;
  const std::vector<Index>& plain_features;  // all but those that only reshape another
  // For each feature: 1 if the outputs may only rise with it, −1 if they may only fall, or else 0.
  // Each column of a term is then monotone in those features, and its weights keep a sign.
  const Vector& signs;
  const std::vector<SparseInput>& inputs;
  Index final_rows;  // so many first rows are in the last solve
  Index max_smooth_nodes;
  double effort;  // multiplies the work spent on each node
  std::uint64_t seed;
  bool is_averaged;  // with other networks, which cancel much of this one's noise
};

// How the growth loop treats a term. Gains are shares of the validation loss.
struct Schedule {
  Index capacity;     // the most columns
  bool are_nodes;     // whether they count towards max_nodes
  double time_share;  // under a time limit, the term must be grown by this share of it
  // Its first ridge, in units of a row's usual curvature; the most solves in a round, while the
  // ridges move far; and the factor on its ridge in the last solve.
  double ridge;
  int solves;
  double last_ridge_factor = 1;
  // The last round whose loss is within `slack` of the best is kept. Growth stops after `patience`
  // rounds without `min_gain` or, from `large` columns on, at the first without `large_gain`.
  double slack = HUGE_VAL, min_gain = 0;
  Index patience = 1, large = capacity;
  double large_gain = 0;
  double negligible = 0;  // a fall of the loss that is no such gain, however small the loss is
};

struct TermKind {
  const char* name;
  std::unique_ptr<Term> (*load)(const TermData&);
  std::pair<std::unique_ptr<TrainableTerm>, Schedule> (*start)(const TermSetup&);  // or none
};

TermKind nodes_term(), linear_term(), trees_term(), sparse_term(), forest_term(), trend_term();

// In the order in which they are grown. Dense terms come first.
inline std::vector<TermKind> term_kinds() {
  return {nodes_term(), linear_term(), trees_term(), sparse_term(), forest_term(), trend_term()};
}

}  // namespace growelm::GROWELM_SIMD
