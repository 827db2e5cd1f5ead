// Gram matrices in fixed point.
#include "growelm/passes/rounding.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

class RoundedPasses final : public ForwardingPasses {
 public:
  RoundedPasses(std::unique_ptr<Passes> inner, const Vector& scales, const Layout& layout,
                const PassPlan& plan)
      : ForwardingPasses(std::move(inner)),
        scales_(scales),
        split_(layout.targets() + layout.intercept),
        sums_(2 * split_ + plan.nodes, plan.pool + 2),
        squares_(Rounding::kSquares, layout.targets()) {}

  // A solver asks first for the ones' column alone, and then only for nodes' columns.
  void products(const Nodes& nodes, Index count, Block<double> out, VectorBlock squares) override {
    auto sums = sums_.topLeftCorner(2 * split_ + count, count > 0 ? out.cols() : 2 * out.cols());
    integer_products(nodes, count, scales_, sums, squares_);
    if (count == 0 && out.cols() > 0) sums.col(0) += sums.col(1) / Rounding::kFine;
    const double unit = 1 / scales_[count > 0 ? scales_.size() - 1 : squares.size()];
    for (Index j = 0; j < out.cols(); ++j) {
      for (Index i = 0; i < split_; ++i)
        out(i, j) = (sums(2 * i, j) + sums(2 * i + 1, j) / Rounding::kFine) * unit / scales_[i];
      out.col(j).tail(count) = sums.col(j).tail(count) * square(unit);
    }
    const Eigen::Vector3d parts(1, 2 / Rounding::kFine, 1 / square(Rounding::kFine));
    for (Index j = 0; j < squares.size(); ++j)
      squares[j] = parts.dot(squares_.col(j)) / square(scales_[j]);
  }

 private:
  const Vector scales_;
  const Index split_;  // columns that are split in two
  Buffer<double> sums_, squares_;
};

}  // namespace

Rounding Rounding::of(const RowSource& source, const Activation& activation) {
  const Index ones = source.layout.targets();
  Vector largest(ones + 2);
  const double rows = source.open({0, 0, Precision::float32})
                          ->extremes({activation, source.layout, 0}, largest.head(ones + 1));
  const double half_range = source.layout.intercept ? (activation.max - activation.min) / 2
                                                    : std::max(activation.max, -activation.min);
  largest[ones + 1] = largest[ones] * half_range;
  Vector scales = kLargestInteger / largest.array().max(1e-30);
  scales[ones + 1] = static_cast<float>(scales[ones + 1]);  // as the tiles will apply it
  return {scales, rows / (12 * square(scales[ones + 1]))};
}

RowSource with_rounding(const RowSource& source, const Rounding& rounding) {
  RowSource rounded = source;
  rounded.open = [source, rounding](const PassPlan& plan) -> std::unique_ptr<Passes> {
    if (plan.precision != Precision::int16) return source.open(plan);
    return std::make_unique<RoundedPasses>(source.open(plan), rounding.scales, source.layout, plan);
  };
  return rounded;
}

void add_integer_products(const Tile<float>& tile, Index n_nodes, const ConstBlock<double>& scales,
                          Block<IntegerPair> workspace, Block<double> out, Block<double> squares) {
  const Index rows = tile.columns.rows(), split = tile.columns.cols() - n_nodes;
  auto pairs = workspace.topLeftCorner(ceil_div(rows, 2), 2 * split + n_nodes);
  Eigen::Matrix<float, Eigen::Dynamic, 2, Eigen::ColMajor, kTileRows<float>> parts(rows, 2);
  for (Index j = 0; j < split; ++j) {
    const auto scaled = tile.columns.col(j).cast<double>().array() * scales(j, 0);
    parts.col(0) = scaled.rint().cast<float>();
    parts.col(1) = ((scaled - scaled.rint()) * Rounding::kFine).rint().cast<float>();
    round_to_pairs(parts, 1, pairs.middleCols(2 * j, 2));
    if (n_nodes > 0 || j >= squares.cols()) continue;
    const auto coarse = parts.col(0).cast<double>(), fine = parts.col(1).cast<double>();
    squares.col(j) += Eigen::Vector3d(coarse.dot(coarse), coarse.dot(fine), fine.dot(fine));
  }
  round_to_pairs(tile.columns.rightCols(n_nodes), static_cast<float>(scales(scales.rows() - 1, 0)),
                 pairs.rightCols(n_nodes));
  // The ones' two columns are added up later, so they need their whole square.
  add_integer_cross(pairs, pairs.rightCols(out.cols()), out,
                    out.rows() - (n_nodes > 0 ? out.cols() : 0));
}

}  // namespace growelm::GROWELM_SIMD
