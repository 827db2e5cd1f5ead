// The hidden layer of an ELM, evaluated a tile at a time.
#include "growelm/model/nodes.hpp"

#include "growelm/linalg/products.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

template <class T>
void shift_and_weigh(const Buffer<double>* shift, Index node, const T* root_weights, T* h,
                     Index rows) {
  const T less = shift ? static_cast<T>((*shift)(0, node)) : 0;
  if (root_weights)
    for (Index i = 0; i < rows; ++i) h[i] = (h[i] - less) * root_weights[i];
  else if (shift)
    for (Index i = 0; i < rows; ++i) h[i] -= less;
}

}  // namespace

Nodes::Nodes(const Activation& activation, const Layout& layout, Index capacity)
    : activation(activation),
      links(layout.links),
      parameters(layout.features + 1, capacity),
      shift(1, capacity),
      radial_(activation.lifted_size(layout.features), activation.radial * capacity),
      anchors_(kAnchors, radial_.rows()),
      on_anchors_(kAnchors, kPanel) {}

Nodes::Nodes(const Activation& activation, const Layout& layout, const ConstBlock<double>& given)
    : Nodes(activation, layout, given.cols()) {
  size = given.cols();
  parameters.leftCols(size) = given;
  prepare(0, size);
}

void Nodes::centre_on(const Rows& sample, Precision precision) {
  if (!sample.intercept) return;
  if (precision == Precision::int16)
    middle_ = (activation.min + activation.max) / 2;
  else if ((anchor_count_ = std::min(kAnchors, sample.size())) > 0)
    activation.read_inputs<double>(sample.encoding, sample.x, 0, anchors_.topRows(anchor_count_));
}

void Nodes::prepare(Index first, Index count) {
  if (activation.radial)
    activation.lift_nodes(parameters.middleCols(first, count), radial_.middleCols(first, count));
  shift.middleCols(first, count).setConstant(anchor_count_ > 0 ? 0 : middle_);
  for (Index done = 0; done < count && anchor_count_ > 0; done += kPanel) {
    auto values = on_anchors_.topLeftCorner(anchor_count_, std::min(kPanel, count - done));
    evaluate<double>(anchors_.topRows(anchor_count_),
                     lifted().middleCols(first + done, values.cols()), first + done, nullptr,
                     values);
    for (Index j = 0; j < values.cols(); ++j) shift(0, first + done + j) = values.col(j).mean();
  }
}

void Nodes::keep(const std::vector<Index>& chosen) {
  for (Buffer<double>* part : {&parameters, &shift}) gather_columns<double>(*part, size, chosen);
  if (activation.radial) gather_columns<double>(radial_, size, chosen);
  size += static_cast<Index>(chosen.size());
}

template <class T>
void Nodes::evaluate(const ConstBlock<T>& inputs, const ConstBlock<T>& own, Index first,
                     const T* root_weights, Block<T> out) const {
  const Index copied = std::clamp<Index>(links - first, 0, out.cols()), rest = out.cols() - copied;
  for (Index j = 0; j < copied; ++j) {
    out.col(j) = inputs.col(first + j);
    shift_and_weigh<T>(&shift, first + j, root_weights, out.col(j).data(), out.rows());
  }
  evaluate_nodes<T>(activation, inputs, own.rightCols(rest), &shift, first + copied, root_weights,
                    out.rightCols(rest));
}

Matrix<double> Nodes::unshifted(const ConstBlock<double>& weights, bool intercept) const {
  Matrix<double> out = weights;
  for (Index i = 1; i < out.rows() && intercept; ++i) out.row(0) -= shift(0, i - 1) * out.row(i);
  return out;
}

template <class T>
void activate_columns(const Activation& activation, const Buffer<double>* shift, Index first_node,
                      const T* root_weights, Block<T> z) {
  for (Index j = 0; j < z.cols(); ++j) {
    activation.apply(&z(0, j), z.rows());
    shift_and_weigh<T>(shift, first_node + j, root_weights, &z(0, j), z.rows());
  }
}

template <class T>
void evaluate_nodes(const Activation& activation, const ConstBlock<T>& inputs,
                    const ConstBlock<T>& lifted, const Buffer<double>* shift, Index first_node,
                    const T* root_weights, Block<T> out) {
  // A panel is still in cache when it is activated; but wide inputs are best read only once.
  const Index step = inputs.cols() > kPanel ? out.cols() : kPanel;
  for (Index first = 0; first < out.cols(); first += step) {
    auto z = out.middleCols(first, std::min(step, out.cols() - first));
    multiply<T>(inputs, lifted.middleCols(first, z.cols()), z);
    activate_columns<T>(activation, shift, first_node + first, root_weights, z);
  }
}

#define GROWELM_INSTANTIATE(T)                                                                   \
  template void Nodes::evaluate<T>(const ConstBlock<T>&, const ConstBlock<T>&, Index, const T*,  \
                                   Block<T>) const;                                              \
  template void activate_columns<T>(const Activation&, const Buffer<double>*, Index, const T*,   \
                                    Block<T>);                                                   \
  template void evaluate_nodes<T>(const Activation&, const ConstBlock<T>&, const ConstBlock<T>&, \
                                  const Buffer<double>*, Index, const T*, Block<T>);
GROWELM_INSTANTIATE(float)
GROWELM_INSTANTIATE(double)
#undef GROWELM_INSTANTIATE

}  // namespace growelm::GROWELM_SIMD
