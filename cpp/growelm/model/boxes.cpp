#include "growelm/model/boxes.hpp"

namespace growelm::GROWELM_SIMD {

Boxes::Boxes(std::vector<Box> boxes, Index features, const ConstBlock<double>& coef)
    : boxes_(std::move(boxes)), totals_(Matrix<double>::Zero(coef.cols(), 1 + size())) {
  for (Index b = 0; b < size(); ++b) {
    const Box& box = boxes_[b];
    const bool follows = box.place == 1 || (b > 0 && box.place == boxes_[b - 1].place + 1);
    if (!follows || box.place >= kMostParts || box.parent < 0 || box.parent >= box.place ||
        box.feature < 0 || box.feature >= features || coef.rows() != size())
      throw std::invalid_argument("The network has a box that is not well formed.");
    totals_.col(1 + b) = coef.row(b).transpose();
    if (box.parent > 0) totals_.col(1 + b) += totals_.col(1 + b - box.place + box.parent);
  }
}

template <class T>
void Boxes::add_outputs(const ConstBlock<T>& features, Block<double> out) const {
  const Index m = out.rows();
  for_trees<T>(features, [&](Index first, const T* part) {
    for (Index i = 0; i < out.cols(); ++i) {
      const auto place = static_cast<int>(part[i]);
      const double* total = totals_.data() + (place > 0) * (first + place) * m;
      if (m == 1)
        out(0, i) += *total;
      else
        out.col(i) += Eigen::Map<const Vector>(total, m);
    }
  });
}

template <class T>
void Boxes::write_values(const ConstBlock<T>& features, Block<double> out) const {
  out.setZero();
  for_trees<T>(features, [&](Index first, const T* part) {
    for (Index i = 0; i < out.cols(); ++i)
      for (auto p = static_cast<Index>(part[i]); p > 0; p = boxes_[first + p - 1].parent)
        out(first + p - 1, i) = 1;
  });
}

template void Boxes::add_outputs<float>(const ConstBlock<float>&, Block<double>) const;
template void Boxes::add_outputs<double>(const ConstBlock<double>&, Block<double>) const;
template void Boxes::write_values<float>(const ConstBlock<float>&, Block<double>) const;
template void Boxes::write_values<double>(const ConstBlock<double>&, Block<double>) const;

}  // namespace growelm::GROWELM_SIMD
