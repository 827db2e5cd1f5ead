// A reduced problem [R | Z] has the same products as the rows that it came from, so it can stand
// in for them. That is all there is to learning from batches.
#include "growelm/linalg/products.hpp"
#include "growelm/passes/passes.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

class WithEarlierRows final : public ForwardingPasses {
 public:
  WithEarlierRows(std::unique_ptr<Passes> fresh, const Reduced& earlier, bool intercept,
                  ThreadPool& workers)
      : ForwardingPasses(std::move(fresh)),
        earlier_(earlier),
        intercept_(intercept),
        workers_(workers),
        shifted_(earlier.R.cols(), earlier.Z.cols()),
        scratch_(earlier.R.cols(), earlier.Z.cols()) {}

  void products(const Nodes& nodes, Index count, Block<double> out, VectorBlock squares) override {
    ForwardingPasses::products(nodes, count, out, squares);
    const Reduced old = leading_part(nodes, count);
    const auto wanted = old.R.rightCols(out.cols());
    add_cross<double>(old.Z, wanted, out.topRows(old.Z.cols()));
    for (Index first = 0; first < old.R.cols();
         first += kPanel) {  // R's columns end at the diagonal
      const Index width = std::min(kPanel, old.R.cols() - first);
      const Index skipped = std::max<Index>(first + out.cols() - old.R.cols(), 0),
                  rest = out.cols() - skipped;
      add_cross<double>(old.R.block(0, first, first + width, width),
                        wanted.topRightCorner(first + width, rest),
                        out.block(old.Z.cols() + first, skipped, width, rest));
    }
    for (Index j = 0; j < squares.size(); ++j)
      squares[j] += old.rss[j] + old.Z.col(j).squaredNorm();
  }

  void reduce(const Nodes& nodes, Index count, Reduced out) override {
    Reduced batch = scratch_.leading(out.R.cols());
    ForwardingPasses::reduce(nodes, count, batch);
    out.assign(leading_part(nodes, count));
    absorb_reduced(out, batch, workers_);
  }

  void errors(const Nodes&, Index, const ConstBlock<double>&, const ConstBlock<double>&,
              Block<double>) override {
    throw std::logic_error("Rows that are gone cannot be scored.");
  }

  void overlaps(const Nodes&, Index, const ConstBlock<double>&, const ConstBlock<double>&,
                Block<double>) override {
    throw std::logic_error("Rows that are gone cannot screen candidates.");
  }

 private:
  // The earlier problem for the first `count` nodes, shifted as the fresh rows are.
  Reduced leading_part(const Nodes& nodes, Index count) {
    const Index size = intercept_ + count, rest = earlier_.R.cols() - size;
    Reduced part = shifted_.leading(size);
    part.R = earlier_.R.topLeftCorner(size, size);
    part.Z = earlier_.Z.topRows(size);
    for (Index j = 0; j < part.rss.size(); ++j)
      part.rss[j] = earlier_.rss[j] + earlier_.Z.col(j).tail(rest).squaredNorm();
    if (intercept_) part.R.block(0, 1, 1, count) -= part.R(0, 0) * nodes.shift.leftCols(count);
    return part;
  }

  const Reduced earlier_;
  const bool intercept_;
  ThreadPool& workers_;
  ReducedBuffer shifted_, scratch_;
};

}  // namespace

RowSource with_earlier_rows(const RowSource& source, const Reduced& earlier, ThreadPool& workers) {
  return {source.layout, source.total_weight, nullptr,
          [source, earlier, &workers](const PassPlan& plan) -> std::unique_ptr<Passes> {
            return std::make_unique<WithEarlierRows>(source.open(plan), earlier,
                                                     source.layout.intercept, workers);
          }};
}

}  // namespace growelm::GROWELM_SIMD
