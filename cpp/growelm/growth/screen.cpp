#include "growelm/growth/screen.hpp"

#include "growelm/linalg/triangular.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

constexpr Index kLeastInRound = 8, kFirstStageEnd = 256;
// The sample has so many more rows than the nodes at its stage's end.
constexpr Index kSpareRows = 1024;
// Of the total weight. It keeps the sample's factor positive, and cᵀc above float32's rounding of
// h.
constexpr double kLeastRidge = 1e-10;

Index round_end(Index start) {
  return start + std::clamp(start / 4, kLeastInRound, Screen::kMostInRound);
}

Index round_start(Index nodes) {
  Index start = 0;
  while (round_end(start) <= nodes) start = round_end(start);
  return start;
}

// A round belongs to the stage in which it starts.
Index stage_end(Index nodes) {
  Index end = kFirstStageEnd;
  while (end <= round_start(nodes)) end *= 2;
  return end;
}

Rows with_weights(Rows rows, const Vector& weights) {
  rows.x.rows = rows.y.rows = weights.size();
  rows.weight_unit = 1;
  rows.weights = {
      reinterpret_cast<const char*>(weights.data()), weights.size(), 1, sizeof(double), 0,
      Table::reader_for('f', sizeof(double))};
  return rows;
}

}  // namespace

// The exact hᵀE of the kept nodes and of a run of draws, for the E of the round's start.
class Screen::Overlaps {
 public:
  explicit Overlaps(const ScreenSetup& setup)
      : setup_(setup),
        ones_(setup.factor.layout.intercept),
        parameters_(setup.nodes.parameters.rows(), 1),
        lifted_(setup.nodes.lifted.rows(), Passes::kMostScreened),
        weights_(setup.max_nodes + 1, setup.factor.layout.outputs),
        sums_(weights_.rows() + lifted_.cols(), weights_.cols()) {}

  // One pass, for the draws of so many steps from `first` on, and for one `leader` before them.
  void measure(std::uint64_t leader, std::uint64_t first, Index steps, Index least_draws) {
    const Index kept = setup_.nodes.size, k = setup_.candidates;
    // Dependent draws are skipped, and so far this many were.
    const Index skipped = kept > 0 ? static_cast<Index>(setup_.draws_used[kept - 1]) - kept * k : 0;
    const Index spare = skipped > 0 ? 2 * steps * skipped / kept + 8 : 0;
    leader_ = leader;
    first_ = first;
    count_ = std::min(1 + std::max(steps * k + spare, least_draws), lifted_.cols());
    for (Index j = 0; j < count_; ++j) {
      setup_.sampler.draw(j == 0 ? leader : first + (j - 1), parameters_.col(0));
      setup_.nodes.activation.lift_nodes(parameters_, lifted_.col(j));
    }
    setup_.factor.solve(B());
    setup_.passes.overlaps(setup_.nodes, kept, B(), lifted_.leftCols(count_),
                           sums_.topRows(ones_ + kept + count_));
  }

  bool has(std::uint64_t draw) const {
    return draw == leader_ || (draw >= first_ && draw + 1 < first_ + count_);
  }

  // Of the draw's column, less `shift`.
  auto of(std::uint64_t draw, double shift) const {
    const Index j = draw == leader_ ? 0 : 1 + static_cast<Index>(draw - first_);
    return (sums_.row(ones_ + setup_.nodes.size + j) - shift * sums_.row(0)).transpose();
  }

  // Makes E the target of the sample's factor. The ridge's rows of E are −√ridge·B, so Z is zero
  // for the nodes before the round, but for the rounding of B, which is thus made good.
  void retarget(Factor& factor) {
    auto Z = factor.Z.topLeftCorner(factor.size, sums_.cols());
    Z = sums_.topRows(factor.size);
    Z.middleRows(ones_, B().rows() - ones_) -=
        setup_.factor.ridge * B().bottomRows(B().rows() - ones_);
    solve_upper_transposed(factor.R.topLeftCorner(factor.size, factor.size), Z);
  }

 private:
  Block<double> B() { return weights_.topRows(ones_ + round_start(setup_.nodes.size)); }

  const ScreenSetup& setup_;
  const Index ones_;
  Buffer<double> parameters_, lifted_, weights_, sums_;
  std::uint64_t leader_ = 0, first_ = 0;
  Index count_ = 0;
};

// The network on a sample of one size. Its solver sees the sample through these passes.
class Screen::Stage final : ForwardingPasses {
 public:
  Stage(const ScreenSetup& setup, Overlaps& overlaps, Index end)
      : Stage(setup, overlaps, end, std::make_unique<Sample>(setup, end)) {}

  Index choose(Index steps) {
    const Index kept = setup_.nodes.size, missing = kept - nodes_.size;
    nodes_.parameters.middleCols(nodes_.size, missing) =
        setup_.nodes.parameters.middleCols(nodes_.size, missing);
    growth_.add_given(missing);
    overlaps_.measure(growth_.draw_of(0), growth_.draw_of(1), steps, 0);
    overlaps_.retarget(solver_->factor());
    for (goal_ = kept + steps; nodes_.size < goal_ && !is_exhausted();)
      growth_.add_block(goal_ - nodes_.size);
    setup_.nodes.parameters.middleCols(kept, nodes_.size - kept) =
        nodes_.parameters.middleCols(kept, nodes_.size - kept);
    return nodes_.size - kept;
  }

  bool is_exhausted() const { return growth_.is_exhausted(); }

  const Index end;

 private:
  struct Sample {
    Sample(const ScreenSetup& setup, Index end)
        : weights(setup.sample.weights_for_table(kSpareRows + end)),
          rows(with_weights(setup.sample.rows, weights)),
          source(local_source(rows, setup.nodes.activation, setup.factor.total_weight, setup.team)),
          max_nodes(std::min(end + kMostInRound, setup.max_nodes)),
          pool(std::clamp(end / 8, kPanel, 5 * kPanel)) {
      if (setup.candidates <= pool) pool -= pool % setup.candidates;
    }

    const Vector weights;
    const Rows rows;
    const RowSource source;
    const Index max_nodes;
    Index pool;
  };

  Stage(const ScreenSetup& setup, Overlaps& overlaps, Index end, std::unique_ptr<Sample> sample)
      : ForwardingPasses(sample->source.open(
            {sample->max_nodes + sample->pool, sample->pool, Precision::float64, Hold::all_tiles})),
        end(end),
        setup_(setup),
        overlaps_(overlaps),
        sample_(std::move(sample)),
        nodes_(setup.nodes, sample_->max_nodes + sample_->pool),
        solver_(make_cholesky(
            {sample_->source, *this, nodes_, setup.team, sample_->max_nodes, sample_->pool,
             std::max(setup.factor.ridge, kLeastRidge * setup.factor.total_weight),
             Tolerance::of(Precision::float64), Precision::float64, HUGE_VAL})),
        growth_(setup.candidates, setup.sampler, nodes_, *solver_, setup.draws_used) {}

  void products(const Nodes& nodes, Index count, Block<double> out, VectorBlock squares) override {
    ForwardingPasses::products(nodes, count, out, squares);
    if (nodes.size >= goal_) return;  // no candidates, but nodes that were chosen before
    if (!overlaps_.has(growth_.draw_of(0)) || !overlaps_.has(growth_.draw_of(out.cols() - 1)))
      overlaps_.measure(growth_.draw_of(0), growth_.draw_of(1), goal_ - nodes.size, out.cols());
    for (Index j = 0; j < out.cols(); ++j)
      out.col(j).head(setup_.factor.layout.outputs) =
          overlaps_.of(growth_.draw_of(j), nodes.shift(0, nodes.size + j));
  }

  const ScreenSetup& setup_;
  Overlaps& overlaps_;
  const std::unique_ptr<Sample> sample_;
  Index goal_ = 0;
  Nodes nodes_;
  const std::unique_ptr<Solver> solver_;
  Growth growth_;
};

Index Screen::sample_size(Index nodes) { return kSpareRows + stage_end(nodes - 1); }

Screen::Screen(const ScreenSetup& setup)
    : setup_(setup), overlaps_(std::make_unique<Overlaps>(setup_)) {
  for (Index end = kFirstStageEnd; end <= stage_end(setup.max_nodes - 1); end *= 2)
    stages_.push_back(std::make_unique<Stage>(setup_, *overlaps_, end));
}

Screen::~Screen() = default;

Index Screen::choose(Index most_steps) {
  const Index size = setup_.nodes.size;
  for (const auto& stage : stages_)
    if (stage->end == stage_end(size)) stage_ = stage.get();
  return stage_->choose(std::min(most_steps, round_end(round_start(size)) - size));
}

bool Screen::is_exhausted() const { return stage_ && stage_->is_exhausted(); }

}  // namespace growelm::GROWELM_SIMD
