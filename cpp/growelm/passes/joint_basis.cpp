#include "growelm/passes/joint_basis.hpp"

#include "growelm/linalg/products.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

Index total_rows(const std::vector<const Rows*>& sides) {
  Index total = 0;
  for (const Rows* side : sides) total += side->size();
  return total;
}

}  // namespace

JointBasis::JointBasis(const std::vector<const Rows*>& sides, const Nodes& nodes, Index n_sigmoids,
                       const std::vector<Index>& plain_features, bool has_links, Team& team)
    : layout(sides[0]->layout()),
      training{0, sides[0]->size()},
      held{training.end, training.end + sides[1]->size()},
      all{0, total_rows(sides)},
      n_sigmoids(n_sigmoids),
      n_links(has_links * static_cast<Index>(plain_features.size())),
      targets(all.end, layout.outputs),
      weights(all.end),
      team_(team),
      columns_(all.end, 1 + n_sigmoids + static_cast<Index>(plain_features.size())) {
  Buffer<float> inputs(kTileRows<float>, nodes.lifted().rows());
  const Matrix<float> lifted = nodes.lifted().leftCols(n_sigmoids).cast<float>();
  double values[kTileRows<float>];
  const Eigen::Map<const Eigen::ArrayXd> read(values, kTileRows<float>);
  columns_.col(0).setOnes();
  Index start = 0;
  for (const Rows* side : sides) {
    team.for_tiles(side->size(), kTileRows<float>, [&](int, Index row, Index count) {
      auto x = inputs.topRows(count);
      auto tile = columns_.middleRows(start + row, count);
      nodes.activation.read_inputs<float>(side->encoding, side->x, row, x);
      evaluate_nodes<float>(nodes.activation, x, lifted, &nodes.shift, 0, nullptr,
                            tile.middleCols(1, n_sigmoids));
      for (std::size_t k = 0; k < plain_features.size(); ++k)
        tile.col(1 + n_sigmoids + k) = x.col(plain_features[k]);
      side->read_weights(row, count, values);
      weights.segment(start + row, count) = read.head(count).cast<float>();
      for (Index j = 0; j < layout.outputs; ++j) {
        side->targets.read(side->y, j, row, count, values);
        auto t = targets.col(j).segment(start + row, count);
        t = read.head(count).cast<float>();
        if (layout.kind == TargetKind::classes) t = t.cwiseMax(0);
      }
    });
    start += side->size();
  }
}

void JointBasis::add(Tree tree) {
  tree.first = n_boxes;
  n_boxes += tree.n_parts() - 1;
  trees.push_back(std::move(tree));
}

void JointBasis::truncate(Index boxes) {
  while (!trees.empty() && trees.back().first >= boxes) trees.pop_back();
  n_boxes = boxes;
}

void JointBasis::outputs(const ConstBlock<double>& B, RowRange rows, Block<float> Y) const {
  const Matrix<float> narrow = B.topRows(n_dense()).cast<float>();
  team_.for_tiles(rows.size(), kTileRows<float>, [&](int, Index row, Index count) {
    multiply<float>(dense().middleRows(rows.first + row, count), narrow,
                    Y.middleRows(rows.first + row, count));
  });
  for (Index j = 0; j < B.cols(); ++j) {
    team_.checkpoint();
    float* __restrict y = &Y(0, j);
    for (const Tree& tree : trees) {
      float totals[kMostParts] = {};
      for (const Box& box : tree.boxes)
        totals[box.place] =
            totals[box.parent] + static_cast<float>(B(n_dense() + tree.first + box.place - 1, j));
      const std::uint8_t* __restrict parts = tree.parts.data();
      for (Index i = rows.first; i < rows.end; ++i) y[i] += totals[parts[i]];
    }
  }
}

void JointBasis::overlaps(const ConstBlock<float>& G, RowRange rows, Block<double> out) const {
  out.setZero();
  team_.for_tiles(rows.size(), kTileRows<float>, [&](int, Index row, Index count) {
    add_cross<float>(dense().middleRows(rows.first + row, count),
                     G.middleRows(rows.first + row, count), out.topRows(n_dense()));
  });
  // Neighbouring rows go to sums of their own, so that no addition waits for the last.
  constexpr Index kWays = 8;
  for (Index j = 0; j < G.cols(); ++j) {
    team_.checkpoint();
    const float* g = &G.coeffRef(0, j);
    for (const Tree& tree : trees) {
      Eigen::Array<float, kWays, kMostParts> ways;
      ways.leftCols(tree.n_parts()).setZero();
      const std::uint8_t* parts = tree.parts.data();
      Index i = rows.first;
      for (; i + kWays <= rows.end; i += kWays)
        for (Index way = 0; way < kWays; ++way) ways(way, parts[i + way]) += g[i + way];
      for (; i < rows.end; ++i) ways(0, parts[i]) += g[i];
      double sums[kMostParts];
      for (Index p = 0; p < tree.n_parts(); ++p) sums[p] = ways.col(p).sum();
      tree.gather_up([&](Index to, Index from) { sums[to] += sums[from]; });
      std::copy_n(sums + 1, tree.boxes.size(), &out(n_dense() + tree.first, j));
    }
  }
}

}  // namespace growelm::GROWELM_SIMD
