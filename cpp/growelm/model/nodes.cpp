#include "growelm/model/nodes.hpp"

#include "growelm/linalg/products.hpp"

namespace growelm::GROWELM_SIMD {

Nodes::Nodes(const Activation& activation, Index features, Index capacity)
    : activation(activation),
      parameters(features + 1, capacity),
      lifted(activation.lifted_size(features), capacity),
      shift(1, capacity),
      anchors_(kAnchors, lifted.rows()),
      on_anchors_(kAnchors, kPanel) {}

Nodes::Nodes(const Activation& activation, const ConstBlock<double>& given)
    : Nodes(activation, given.rows() - 1, given.cols()) {
  size = given.cols();
  parameters.leftCols(size) = given;
  prepare(0, size);
}

void Nodes::centre_on(const Rows& sample, Precision precision) {
  if (!sample.intercept) return;
  if (precision == Precision::int16)
    middle_ = (activation.least + activation.most) / 2;
  else if ((anchor_count_ = std::min(kAnchors, sample.size())) > 0)
    activation.read_inputs<double>(sample.encoding, sample.x, 0, anchors_.topRows(anchor_count_));
}

void Nodes::prepare(Index first, Index count) {
  activation.lift_nodes(parameters.middleCols(first, count), lifted.middleCols(first, count));
  shift.middleCols(first, count).setConstant(middle_);
  for (Index done = 0; done < count && anchor_count_ > 0; done += kPanel) {
    auto values = on_anchors_.topLeftCorner(anchor_count_, std::min(kPanel, count - done));
    evaluate_nodes<double>(activation, anchors_.topRows(anchor_count_),
                           lifted.middleCols(first + done, values.cols()), nullptr, 0, nullptr,
                           values);
    for (Index j = 0; j < values.cols(); ++j) shift(0, first + done + j) = values.col(j).mean();
  }
}

void Nodes::keep(const std::vector<Index>& chosen) {
  for (Buffer<double>* part : {&parameters, &lifted, &shift})
    gather_columns<double>(*part, size, chosen);
  size += static_cast<Index>(chosen.size());
}

Matrix<double> Nodes::unshifted(const ConstBlock<double>& weights, bool intercept) const {
  Matrix<double> out = weights;
  for (Index i = 1; i < out.rows() && intercept; ++i) out.row(0) -= shift(0, i - 1) * out.row(i);
  return out;
}

template <class T>
void evaluate_nodes(const Activation& activation, const ConstBlock<T>& inputs,
                    const ConstBlock<T>& lifted, const Buffer<double>* shift, Index first_node,
                    const T* root_weights, Block<T> out) {
  const Index rows = out.rows();
  // A panel is still in cache when it is activated; but wide inputs are best read only once.
  const Index step = inputs.cols() > kPanel ? out.cols() : kPanel;
  for (Index first = 0; first < out.cols(); first += step) {
    const Index count = std::min(step, out.cols() - first);
    multiply<T>(inputs, lifted.middleCols(first, count), out.middleCols(first, count));
    for (Index j = first; j < first + count; ++j) {
      T* h = &out(0, j);
      activation.apply(h, rows);
      const T less = shift ? static_cast<T>((*shift)(0, first_node + j)) : 0;
      if (root_weights)
        for (Index i = 0; i < rows; ++i) h[i] = (h[i] - less) * root_weights[i];
      else if (shift)
        for (Index i = 0; i < rows; ++i) h[i] -= less;
    }
  }
}
template void evaluate_nodes<float>(const Activation&, const ConstBlock<float>&,
                                    const ConstBlock<float>&, const Buffer<double>*, Index,
                                    const float*, Block<float>);
template void evaluate_nodes<double>(const Activation&, const ConstBlock<double>&,
                                     const ConstBlock<double>&, const Buffer<double>*, Index,
                                     const double*, Block<double>);

}  // namespace growelm::GROWELM_SIMD
