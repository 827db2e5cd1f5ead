// The sparse term: a weight for each category, each token of a text and each column of a sparse X.
//
// Its arrays are "column", "key" and "weights", (weights, m), and "limits", which clips each column
// of a sparse X, unless it is empty. sparse_columns.hpp lists the keys.
// In the hidden layer it has one column for each output: its sum.
#include <set>

#include "growelm/terms/sparse_columns.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

class Sparse final : public Term {
 public:
  explicit Sparse(const TermData& data) : weights_(data.array("weights", -1, data.outputs)) {
    const auto &column = data.array("column", weights_.rows(), 1),
               &key = data.array("key", weights_.rows(), 1);
    const auto& limits = data.array("limits", -1, 1);
    limits_.assign(weights_.rows(), HUGE_VAL);
    std::map<Index, bool> cells;
    std::set<std::pair<Index, Index>> pairs;
    for (Index k = 0; k < weights_.rows(); ++k) {
      if (!(column(k, 0) >= 0 && column(k, 0) < static_cast<double>(data.encoding.columns) &&
            key(k, 0) >= 0 && key(k, 0) < 0x1p53))
        throw std::invalid_argument("The network has a sparse weight that is not well formed.");
      const auto j = static_cast<Index>(column(k, 0));
      const auto own = static_cast<Key>(key(k, 0));
      if (index_.add(joined(j, own)) != k)
        throw std::invalid_argument("The network has two sparse weights for one key.");
      if (own == kEntryKey && limits.rows() > 0)
        limits_[k] = limits(entries_.size() % limits.rows(), 0);
      if (own == kEntryKey) entries_.push_back(j);
      if (own >= kFirstPairKey && own < kFirstHash) {
        const auto partner = static_cast<Index>((own - kFirstPairKey) >> 2 * kSlotBits);
        if (partner >= data.encoding.columns)
          throw std::invalid_argument("The network has a sparse weight that is not well formed.");
        pairs.emplace(j, partner);
      } else if (own <= kAnyWordsKey || own >= kFirstCodeKey)
        cells[j] |= own >= kFirstHash;
    }
    cells_.assign(cells.begin(), cells.end()), pairs_.assign(pairs.begin(), pairs.end());
  }

  Index size() const override { return weights_.cols(); }
  Index multiplications() const override {
    Index count = std::min<Index>(entries_.size(), 100) + pairs_.size();
    for (const auto& [column, reads_text] : cells_) count += reads_text ? 100 : 1;
    return count * (100 + size());
  }

  void add_outputs(FeatureTile& tile, Block<double> outputs) const override {
    for_weights(tile, [&](Index i, Index, Index k, double value) {
      for (Index j = 0; j < size(); ++j) outputs(j, i) += value * weights_(k, j);
    });
  }

  void write_hidden(FeatureTile& tile, Block<double> hidden) const override {
    hidden.setZero();
    add_outputs(tile, hidden);
  }

  std::unique_ptr<Attribution> attribution(const Background&) const override {
    return std::make_unique<Shares>(*this);
  }

 private:
  struct Shares final : Attribution {
    explicit Shares(const Sparse& term) : term(term) { baseline.setZero(term.size()); }
    void add_shares(FeatureTile& tile, Block<double> shares) const override {
      term.for_weights(tile, [&, m = term.size()](Index i, Index column, Index k, double value) {
        shares.col(i).segment(column * m, m) += value * term.weights_.row(k).transpose();
      });
    }
    const Sparse& term;
  };

  static Key joined(Index column, Key key) { return scramble(column + 1) + key; }

  // Calls visit(row in the tile, column of X, row of the weights, the factor on it).
  template <class Visit>
  void for_weights(const FeatureTile& tile, Visit visit) const {
    const Table& x = tile.x;
    const auto give = [&](Index i, Index column, Key key, double value) {
      if (const Index k = index_.find(joined(column, key)); k >= 0) visit(i, column, k, value);
    };
    for (Index i = 0, row = tile.first; i < tile.count && !entries_.empty(); ++i, ++row) {
      const auto give_entry = [&](Index column, double value) {
        if (const Index k = is_entry(value) ? index_.find(joined(column, kEntryKey)) : -1; k >= 0)
          visit(i, column, k,
                std::isinf(value) ? value
                                  : std::copysign(std::min(std::abs(value), limits_[k]), value));
      };
      if (x.is_sparse())
        for (Index at = x.starts[row]; at < x.starts[row + 1]; ++at)
          give_entry(x.places[at], x.values[at]);
      else
        for (const Index column : entries_) give_entry(column, x.at(row, column));
    }
    for (const auto& [column, partner] : pairs_)
      for (Index i = 0, row = tile.first; i < tile.count; ++i, ++row)
        if (const auto key = key_of_pair(partner, x.at(row, column), x.at(row, partner)))
          if (const Index k = index_.find(joined(column, *key)); k >= 0)
            visit(i, column, k, 0.5), visit(i, partner, k, 0.5);  // they share the credit
    Words cell;
    KeyIndex met;
    for (const auto& [place, reads_text] : cells_)
      for (Index i = 0, column = place; i < tile.count; ++i) {  // a lambda cannot capture `place`
        const double code = x.at(tile.first + i, column);
        if (std::isnan(code)) give(i, column, kMissingKey, 1);
        if (code >= 0 && code < 0x1p40) give(i, column, kFirstCodeKey + static_cast<Key>(code), 1);
        if (!(code < -1 && reads_text)) continue;
        give(i, column, key_of_cell(x.text(code)), 1);
        cell.read(x.text(code));
        if (cell.words.empty()) continue;
        give(i, column, kAnyWordsKey, 1);
        met.clear();
        const double factor = length_factor(cell);
        const auto give_once = [&](Key key) {
          const Index before = met.size();
          return met.add(key) == before && (give(i, column, key, factor), true);
        };
        for (std::size_t k = 0; k < cell.words.size(); ++k) {
          if (k > 0) give_once(cell.pair(k));
          if (give_once(cell.words[k].key))
            for (const Key gram : cell.grams(cell.words[k].text)) give(i, column, gram, factor);
        }
      }
  }

  const RowMajorMatrix weights_;
  std::vector<double> limits_;                  // on the size of the entry for each of those rows
  KeyIndex index_;                              // of the weights' rows
  std::vector<std::pair<Index, bool>> cells_;   // columns of codes, and whether they have tokens
  std::vector<std::pair<Index, Index>> pairs_;  // of columns
  std::vector<Index> entries_;                  // columns of values
};

constexpr double kMinPromise = 1, kMinPromiseOfPairs = 2;  // t statistics

// It has one round, in which each input joins that shows some promise on the validation rows.
class TrainableSparse final : public DiagonalTerm {
 public:
  explicit TrainableSparse(const TermSetup& setup) : set_(setup.set), setup_(setup) {}

  Index size() const override { return size_; }
  void truncate(Index size) override { size_ = size; }
  std::vector<Index> blocks() const override {
    std::vector<Index> sizes;
    for (const SparseColumns& each : inputs_)
      std::copy_if(each.blocks.begin(), each.blocks.end(), std::back_inserter(sizes),
                   [](Index size) { return size > 0; });
    return sizes;
  }

  bool propose(const FitState& state, Index room) override {
    if (size_ > 0) {  // they have been solved for
      for_inputs([&](SparseColumns& input, Index first) {
        const auto weights = state.weights.middleRows(first, input.size());
        input.evidence = evidence(state, outputs_of(input, weights), true);
      });
      return false;
    }
    // An input's promise is that of one Jacobi step on its columns alone.
    for (const SparseInput& given : setup_.inputs) {
      // Few inputs are large, so each may take a good part of the room that is left.
      const Index most = (room - size_) / std::min<Index>(setup_.inputs.size(), 4);
      SparseColumns input(given, setup_.final_rows, most, set_.workers);
      if (input.size() == 0) continue;
      const ByRows diagonal =
          input.multiply_transposed(set_.training, state.curvature, true).array() +
          static_cast<float>(state.ridge);
      const Matrix<double> step = -input.multiply_transposed(set_.training, state.gradient)
                                       .cwiseQuotient(diagonal)
                                       .cast<double>();
      input.evidence = evidence(state, outputs_of(input, step), false);
      if (input.evidence > (given.kind == "pairs" ? kMinPromiseOfPairs : kMinPromise))
        size_ += inputs_.emplace_back(std::move(input)).size();
    }
    return size_ > 0;
  }

  void multiply(const ConstBlock<double>& B, Matrix<float>& Y) override {
    for_inputs([&](SparseColumns& input, Index first) {
      input.multiply(B.middleRows(first, input.size()), Y);
    });
  }

  void multiply_transposed(const RowRange& rows, const Matrix<float>& G,
                           Block<double> out) override {
    for_inputs([&](SparseColumns& input, Index first) {
      out.middleRows(first, input.size()) = input.multiply_transposed(rows, G).cast<double>();
    });
  }

  void diagonal(const RowRange& rows, const Matrix<float>& curvature, Block<double> out) override {
    for_inputs([&](SparseColumns& input, Index first) {
      out.middleRows(first, input.size()) =
          input.multiply_transposed(rows, curvature, true).cast<double>();
    });
  }

  // Beside the Term's own arrays, "input" gives each weight's input, and "evidence" each input's.
  Arrays fitted(const ConstBlock<double>& weights, Vector& intercept) override {
    const Index m = weights.cols(), n_inputs = setup_.inputs.size();
    RowMajorMatrix table(size_ + n_inputs, 3 + m);
    Arrays arrays{{"evidence", RowMajorMatrix::Zero(n_inputs, 1)}};
    Matrix<float> outputs = Matrix<float>::Zero(set_.all.count, m);
    Index count = 0;
    for_inputs([&](SparseColumns& own, Index first) {
      const Index number = &own.input - setup_.inputs.data();
      arrays["evidence"](number, 0) = own.evidence;
      const auto add = [&](Index column, Key key, const auto& values) {
        table.row(count++) << static_cast<double>(number), static_cast<double>(column),
            static_cast<double>(key), values;
      };
      const auto B = weights.middleRows(first, own.size());
      const Eigen::RowVectorXd mean = own.multiply(B, outputs).cast<double>();
      const bool are_entries = own.input.kind == "entries", are_words = own.input.kind == "words";
      for (Index k = 0; k < own.size(); ++k)
        if (are_entries)
          add(own.keys[k], kEntryKey, own.scales[k] * B.row(k));
        else
          add(own.input.column, own.keys[k], own.scales[k] * B.row(k) - !are_words * mean);
      if (are_words) add(own.input.column, kAnyWordsKey, -mean);
      if (are_entries) intercept -= mean;
    });
    arrays["input"] = table.block(0, 0, count, 1), arrays["column"] = table.block(0, 1, count, 1);
    arrays["key"] = table.block(0, 2, count, 1), arrays["weights"] = table.block(0, 3, count, m);
    return arrays;
  }

 private:
  template <class Visit>
  void for_inputs(Visit visit) {
    Index first = 0;
    for (auto input = inputs_.begin(); first < size_; first += input++->size())
      visit(*input, first);
  }

  Matrix<float> outputs_of(SparseColumns& input, const ConstBlock<double>& weights) const {
    Matrix<float> outputs = Matrix<float>::Zero(set_.all.count, weights.cols());
    input.multiply(weights, outputs);
    return outputs;
  }

  // A score test on the validation rows: the t statistic of the correlation between these outputs
  // and the residuals that the network has without them.
  double evidence(const FitState& state, const Matrix<float>& outputs, bool are_included) const {
    const auto held = [&](const auto& all) -> Eigen::ArrayXXd {
      return all.middleRows(set_.validation.first, set_.validation.count).template cast<double>();
    };
    const Eigen::ArrayXXd h = held(state.curvature);
    Eigen::ArrayXXd d = held(outputs);
    d.rowwise() -= (d * h).colwise().sum() / (h.colwise().sum() + 1e-300);
    const Eigen::ArrayXXd r = h * d * are_included - held(state.gradient);
    return (r * d).sum() / std::sqrt(r.square().sum() / h.sum() * (h * d.square()).sum() + 1e-300);
  }

  TrainingSet& set_;
  const TermSetup setup_;
  std::vector<SparseColumns> inputs_;
  Index size_ = 0;
};

std::pair<std::unique_ptr<TrainableTerm>, Schedule> start_sparse(const TermSetup& setup) {
  constexpr Index kMaxWeights = Index{1} << 22;
  const Index capacity = setup.inputs.empty() ? 0 : kMaxWeights / setup.set.layout.outputs;
  Schedule schedule{capacity, false, 0.95, 5, 4};
  schedule.slack = -0.002, schedule.patience = 2;
  return {std::make_unique<TrainableSparse>(setup), schedule};
}

}  // namespace

TermKind sparse_term() {
  return {
      "sparse",
      [](const TermData& data) -> std::unique_ptr<Term> { return std::make_unique<Sparse>(data); },
      start_sparse};
}

}  // namespace growelm::GROWELM_SIMD
