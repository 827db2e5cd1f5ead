#include "growelm/rows/rows.hpp"

namespace growelm::GROWELM_SIMD {

void Rows::read_weights(Index first_row, Index count, double* out) const {
  if (weights.data)
    weights.read(0, first_row, count, out);
  else
    std::fill_n(out, count, 1.0);
  for (Index i = 0; i < count; ++i) out[i] /= weight_unit;
}

void Rows::read_target(Index target, Index first_row, Index count, double* out) const {
  y.read(layout.classes ? 0 : target, first_row, count, out);
  if (layout.classes) {
    const Index positive = target >= layout.outputs ? -1 : (layout.outputs == 1 ? 1 : target);
    for (Index i = 0; i < count; ++i) out[i] = out[i] == static_cast<double>(positive) ? 1 : -1;
  } else {
    for (Index i = 0; i < count; ++i) out[i] = (out[i] - target_offset[target]) / target_scale;
  }
}

template <class T>
void Rows::read_targets(Index first_row, Block<T> out) const {
  const Index count = out.rows();
  double root[kTileRows<float>], values[kTileRows<float>];
  read_weights(first_row, count, root);
  for (Index i = 0; i < count; ++i)
    out(i, layout.targets()) = static_cast<T>(root[i] = std::sqrt(root[i]));
  for (Index j = 0; j < layout.targets(); ++j) {
    read_target(j, first_row, count, values);
    for (Index i = 0; i < count; ++i)
      out(i, j) = static_cast<T>(root[i] == 0 ? 0 : root[i] * values[i]);
  }
  y.done_with(first_row, count);
}
template void Rows::read_targets<float>(Index, Block<float>) const;
template void Rows::read_targets<double>(Index, Block<double>) const;

}  // namespace growelm::GROWELM_SIMD
