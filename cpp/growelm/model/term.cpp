#include "growelm/model/term.hpp"

#include "growelm/linalg/products.hpp"

namespace growelm::GROWELM_SIMD {

const Eigen::Ref<const RowMajorMatrix>& TermData::array(const char* name, Index rows,
                                                        Index cols) const {
  const auto found = arrays.find(name);
  if (found == arrays.end() || (rows >= 0 && found->second.rows() != rows) ||
      (cols >= 0 && found->second.cols() != cols))
    throw std::invalid_argument("The network's arrays have shapes that do not match.");
  return found->second;
}

ConstBlock<float> DenseTerm::columns(const RowTile& tile) {
  return cache_.get(tile, size_, [&](Index first, Block<float> out) { compute(tile, first, out); });
}

void DenseTerm::multiply(const RowTile& tile, const ConstBlock<float>& B, Block<float> Y) {
  GROWELM_SIMD::multiply<float>(columns(tile), B, Y, Into::add);
}

void DenseTerm::multiply_transposed(const RowTile& tile, const ConstBlock<float>& G,
                                    Block<double> out) {
  add_cross<float>(columns(tile), G, out);
}

void DenseTerm::extend_gram(GramSample& sample, Block<double> out) {
  const Index count = out.cols(), first = out.rows() - count;
  const std::vector<Index>& rows = sample.rows;
  set_.for_tiles(set_.training, [&](const RowTile& tile) {
    const Index begin = std::lower_bound(rows.begin(), rows.end(), tile.first) - rows.begin(),
                end = std::lower_bound(rows.begin(), rows.end(), tile.first + tile.count) -
                      rows.begin();
    if (begin == end) return;
    const ConstBlock<float> all = columns(tile);
    for (Index j = 0; j < count; ++j)
      for (Index i = begin; i < end; ++i)
        sample.columns(i, first + j) = all(rows[i] - tile.first, size_ - count + j);
  });
  const Index draws = sample.columns.rows(), step = kTileRows<float>;
  set_.workers.sum_over(ceil_div(draws, step), out, [&](int, Index tile, Block<double> sum) {
    const auto A =
        sample.columns.block(tile * step, 0, std::min(step, draws - tile * step), out.rows());
    add_cross<float>(A, A.rightCols(count), sum, 1, first);
  });
}

}  // namespace growelm::GROWELM_SIMD
