#include "growelm/terms/sparse_columns.hpp"

#include <numeric>

namespace growelm::GROWELM_SIMD {
namespace {

// Keys, and in how many owners each occurs: rows, or distinct cells.
struct Vocabulary {
  // An owner's keys come together.
  std::int32_t count(Key key, Index owner, Index times) {
    const std::int32_t id = index.add(key);
    if (id == static_cast<Index>(counts.size())) counts.push_back(0), owners.push_back(-1);
    if (owners[id] != owner && times > 0) owners[id] = owner, counts[id] += times;
    return id;
  }

  // The commonest first, which also makes the lengths of a transposed factor's rows predictable.
  std::vector<std::int32_t> chosen(Index most) const {
    std::vector<std::int32_t> ids;
    for (std::int32_t id = 0; id < index.size(); ++id)
      if (counts[id] >= 2) ids.push_back(id);
    std::stable_sort(ids.begin(), ids.end(), [&](auto a, auto b) { return counts[a] > counts[b]; });
    ids.resize(std::min<Index>(ids.size(), most));
    return ids;
  }

  KeyIndex index;
  std::vector<Index> counts, owners;
};

// For each id, `first` plus its place among the chosen; −1 for the others.
std::vector<Index> places_of(const std::vector<std::int32_t>& chosen, Index n_ids, Index first) {
  std::vector<Index> places(n_ids, -1);
  for (const std::int32_t id : chosen) places[id] = first++;
  return places;
}

// In place. `place_of(entry)` is its new place, or −1 to drop it. It may change the value.
template <class PlaceOf>
void renumber(Csr& A, PlaceOf place_of) {
  Index kept = 0;
  for (Index i = 0, at = 0; i < A.rows(); A.starts[++i] = kept)
    for (; at < A.starts[i + 1]; ++at)
      if (const Index place = place_of(A.entries[at]); place >= 0)
        A.entries[kept++] = {static_cast<std::int32_t>(place), A.entries[at].value};
  A.entries.resize(kept);
  A.entries.shrink_to_fit();
}

// Calls visit(table, row in it, row among all).
template <class Visit>
void for_rows(const SparseInput& input, ThreadPool& workers, Visit visit) {
  Index row = 0;
  for (const Table& part : input.parts)
    for (Index i = 0; i < part.rows; ++i) {
      if (i % 256 == 0) workers.checkpoint();
      visit(part, i, row++);
    }
}

}  // namespace

SparseColumns::SparseColumns(const SparseInput& input, Index counted, Index most,
                             ThreadPool& workers)
    : input(input), workers_(workers) {
  if (input.kind == "flags" || input.kind == "pairs") add_flags(counted, most);
  if (input.kind == "words") add_words(counted, most);
  if (input.kind == "entries") add_entries(counted, most);
  shares_.setZero(factors_.empty() ? size() : factors_[0].rows());
  for (std::size_t k = 0; k < rows_.size() && rows_[k] < counted; ++k) ++shares_[cells_[k]];
  shares_ /= std::max(shares_.sum(), 1.0f);
  for (std::size_t k = 0; k < factors_.size(); ++k)
    transposed_.push_back(
        factors_[k].transposed(k + 1 < factors_.size() ? factors_[k + 1].rows() : size()));
}

void SparseColumns::add_flags(Index counted, Index most) {
  Vocabulary values;
  std::vector<std::pair<Index, std::int32_t>> found;
  for_rows(input, workers_, [&](const Table& x, Index i, Index row) {
    const double code = x.at(i, 0);
    if (input.kind == "pairs") {
      if (const auto key = key_of_pair(input.partner, code, x.at(i, 1)))
        found.emplace_back(row, values.count(*key, row, row < counted));
    } else if (code != -1) {
      const Key key = std::isnan(code) ? kMissingKey
                      : code < 0       ? key_of_cell(x.text(code))
                                       : kFirstCodeKey + static_cast<Key>(code);
      found.emplace_back(row, values.count(key, row, row < counted));
    }
  });
  const auto chosen = values.chosen(most);
  const auto places = places_of(chosen, values.index.size(), 0);
  for (const auto& [row, id] : found)
    if (places[id] >= 0) add_row(row, places[id]);
  for (const std::int32_t id : chosen) keys.push_back(values.index.keys[id]);
  scales.assign(keys.size(), 1), blocks = {size()};
}

// A token counts once in a cell, and must occur in two distinct cells: else the flag says as much.
void SparseColumns::add_words(Index counted, Index most) {
  factors_.resize(2);
  Csr &of_cells = factors_[0], &of_tokens = factors_[1];
  KeyIndex cells;
  Vocabulary words, pairs, grams;
  std::vector<std::string_view> spellings;
  std::vector<std::int32_t> ids;  // a pair's are negative
  Words cell;
  double n_cells = 0, n_words = 0;
  for_rows(input, workers_, [&](const Table& x, Index i, Index row) {
    const double code = x.at(i, 0);
    const Index id = code < -1 ? cells.add(key_of_cell(x.text(code))) : -1;
    if (id == of_cells.rows()) {
      cell.read(x.text(code));
      ids.clear();
      for (std::size_t k = 0; k < cell.words.size(); ++k) {
        ids.push_back(words.count(cell.words[k].key, id, row < counted));
        if (words.counts.size() > spellings.size()) spellings.push_back(cell.words[k].text);
        if (k > 0) ids.push_back(-1 - pairs.count(cell.pair(k), id, row < counted));
      }
      std::sort(ids.begin(), ids.end());
      ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
      for (const std::int32_t token : ids) of_cells.add(token, length_factor(cell));
      of_cells.end_row();
      if (row < counted) ++n_cells, n_words += static_cast<double>(cell.words.size());
    }
    if (id >= 0 && of_cells.starts[id + 1] > of_cells.starts[id]) add_row(row, id);
  });
  for (Index id = 0; id < words.index.size(); ++id) {
    if (id % 256 == 0) workers_.checkpoint();
    // The words of one cell alone share that owner, so no n-gram of a single cell is chosen.
    const Index owner = words.counts[id] == 1 ? words.owners[id] : of_cells.rows() + id;
    for (const Key key : cell.grams(spellings[id])) grams.count(key, owner, words.counts[id]);
  }

  const auto add_block = [&](const Vocabulary& tokens, Index room) {
    const auto chosen = tokens.chosen(room);
    auto places = places_of(chosen, tokens.index.size(), size());
    const auto idf = [&](std::int32_t id) {
      return 1 + std::log((1 + n_cells) / (1 + std::min<double>(tokens.counts[id], n_cells)));
    };
    double squares = 0, total = 0;
    for (const std::int32_t id : chosen)
      squares += tokens.counts[id] * square(idf(id)), total += tokens.counts[id];
    // So that a row of the block has a length of about 1.
    const double unit =
        std::sqrt(squares / (&tokens == &grams ? total / 8 : total) * std::sqrt(n_words / n_cells));
    for (const std::int32_t id : chosen)
      keys.push_back(tokens.index.keys[id]), scales.push_back(idf(id) / unit);
    blocks.push_back(static_cast<Index>(chosen.size()));
    return places;
  };
  const auto word_places = add_block(words, most / 3);
  const auto gram_places = add_block(grams, (most - size()) / 2);
  const Index first_pair = size();
  const auto pair_places = add_block(pairs, most - size());

  // The middle factor's columns are the words that have any token, and then the chosen pairs.
  std::vector<std::int32_t> by_count(words.index.size());
  std::iota(by_count.begin(), by_count.end(), 0);
  std::stable_sort(by_count.begin(), by_count.end(),
                   [&](auto a, auto b) { return words.counts[a] > words.counts[b]; });
  std::vector<Index> middle(by_count.size(), -1);
  for (const std::int32_t id : by_count) {
    if (const Index own = word_places[id]; own >= 0) of_tokens.add(own, scales[own]);
    for (const Key key : cell.grams(spellings[id]))
      if (const Index own = gram_places[grams.index.find(key)]; own >= 0)
        of_tokens.add(own, scales[own]);
    if (static_cast<Index>(of_tokens.entries.size()) == of_tokens.starts.back()) continue;
    middle[id] = of_tokens.rows();
    of_tokens.end_row();
  }
  const Index shift = of_tokens.rows() - first_pair;
  for (Index own = first_pair; own < size(); ++own)
    of_tokens.add(own, scales[own]), of_tokens.end_row();
  renumber(of_cells, [&](Csr::Entry& entry) {
    if (entry.place >= 0) return middle[entry.place];
    const Index own = pair_places[-1 - entry.place];
    return own < 0 ? own : own + shift;
  });
}

// Each column is scaled by the root mean square of its entries, so that units do not matter. Common
// and rare columns have ridges of their own, which does the work of an inverse document frequency.
void SparseColumns::add_entries(Index counted, Index most) {
  Vocabulary columns;
  std::vector<double> largest;
  const auto for_entries = [&](auto visit, auto after_row) {
    for_rows(input, workers_, [&](const Table& x, Index i, Index row) {
      for (Index at = x.starts[i]; at < x.starts[i + 1]; ++at)
        if (is_entry(x.values[at])) visit(x.places[at], x.values[at], row);
      after_row();
    });
  };
  for_entries(
      [&](Key place, double value, Index row) {
        const std::int32_t id = columns.count(place, row, row < counted);
        largest.resize(columns.counts.size());
        if (row < counted) largest[id] = std::max(largest[id], std::abs(value));
      },
      [] {});
  const auto chosen = columns.chosen(most);
  const auto places = places_of(chosen, columns.index.size(), 0);
  std::vector<double> squares(chosen.size());
  Csr& entries = factors_.emplace_back();
  for_entries(
      [&](Key place, double value, Index row) {
        const std::int32_t id = columns.index.find(place);
        if (places[id] < 0) return;
        entries.add(places[id], std::clamp(value / largest[id], -1e6, 1e6));
        squares[places[id]] += (row < counted) * square(value / largest[id]);
      },
      [&] { add_row(entries.rows(), entries.rows()), entries.end_row(); });
  double total = 0;
  for (const std::int32_t id : chosen) total += columns.counts[id];
  const double row_length = std::sqrt(std::max(1.0, total / counted));
  for (const std::int32_t id : chosen) {
    if (const auto band = [&](auto of) { return std::ilogb(columns.counts[of] / 2) / 3; };
        keys.empty() || band(id) != band(chosen[size() - 1]))
      blocks.push_back(0);
    ++blocks.back();
    scales.push_back(std::sqrt(columns.counts[id] / squares[size()]) / row_length);
    keys.push_back(columns.index.keys[id]);
  }
  for (Csr::Entry& entry : entries.entries) entry.value *= static_cast<float>(scales[entry.place]);
  for (Index k = 0; k < size(); ++k) scales[k] /= largest[chosen[k]];
}

Eigen::RowVectorXf SparseColumns::multiply(const ConstBlock<double>& B, Matrix<float>& Y) {
  work_ = B.cast<float>();
  for (auto factor = factors_.rbegin(); factor != factors_.rend(); ++factor)
    factor->multiply(work_, spare_, workers_), work_.swap(spare_);
  const Eigen::RowVectorXf mean = shares_.transpose() * work_;
  work_.rowwise() -= mean;
  for (Index j = 0, m = Y.cols(); j < m; ++j) {
    float* y = &Y(0, j);
    const float* values = work_.data() + j;
    for (std::size_t k = 0; k < rows_.size(); ++k) y[rows_[k]] += values[cells_[k] * m];
  }
  return mean;
}

const ByRows& SparseColumns::multiply_transposed(const RowRange& range, const Matrix<float>& G,
                                                 bool squared) {
  const auto place = [&](Index row) {
    return std::lower_bound(rows_.begin(), rows_.end(), row) - rows_.begin();
  };
  const Index first = place(range.first), end = place(range.first + range.count);
  work_.setZero(shares_.size(), G.cols());
  for (Index j = 0, m = G.cols(); j < m; ++j) {
    float* sums = work_.data() + j;
    const float* g = &G(0, j);
    for (Index k = first; k < end; ++k) sums[cells_[k] * m] += g[rows_[k]];
    if (!squared) work_.col(j) -= work_.col(j).sum() * shares_;
  }
  for (const Csr& factor : transposed_)
    factor.multiply(work_, spare_, workers_, squared), work_.swap(spare_);
  return work_;
}

}  // namespace growelm::GROWELM_SIMD
