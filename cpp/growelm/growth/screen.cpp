// Screening: forward selection on an importance sample of the rows.
#include "growelm/growth/screen.hpp"

#include <optional>

#include "growelm/linalg/triangular.hpp"
#include "growelm/passes/rounding.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

constexpr Index kMinInRound = 8, kFirstStageEnd = 128;
// The sample has more rows than the nodes at its stage's end: a share of the table, within these.
// They are the degrees of freedom of its estimate of cᵀc.
constexpr double kMinSpareRows = 384, kMaxSpareRows = 1024, kShareOfSpareRows = 0.1;
// Of the total weight. It keeps the sample's factor positive, and cᵀc above float32's rounding of
// h.
constexpr double kMinSampleRidge = 1e-10;
// The sample is worked on in int16 while rounding is no more than this share of cᵀc.
constexpr double kMaxNoiseShare = 0.01;

// An estimate errs in proportion to the round's E, which the first nodes can shrink tenfold each.
Index round_end(Index start) {
  const Index min_round = std::clamp<Index>(start / 4, 1, kMinInRound);
  return start + std::clamp(start / 10, min_round, Screen::kMaxInRound);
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

Index spare_rows(double distinct_rows) {
  return static_cast<Index>(
      std::clamp(kShareOfSpareRows * distinct_rows, kMinSpareRows, kMaxSpareRows));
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
        lifted_(setup.nodes.lifted().rows(), Passes::max_screened(setup.factor.layout.features)),
        weights_(setup.max_nodes + 1, setup.factor.layout.outputs),
        sums_(weights_.rows() + lifted_.cols(), weights_.cols()) {}

  // One pass, for the draws of so many steps from `first` on, and for one `leader` before them.
  void measure(std::uint64_t leader, std::uint64_t first, Index steps, Index min_draws) {
    const Index kept = setup_.nodes.size, k = setup_.candidates;
    // Dependent draws are skipped, and so far this many were.
    const Index drawn = kept - setup_.nodes.links;
    const Index skipped =
        drawn > 0 ? static_cast<Index>(setup_.draws_used[kept - 1]) - drawn * k : 0;
    const Index spare = skipped > 0 ? 2 * steps * skipped / drawn + 8 : 0;
    leader_ = leader;
    first_ = first;
    count_ = std::min(1 + std::max(steps * k + spare, min_draws), lifted_.cols());
    for (Index j = 0; j < count_; ++j) {
      const bool is_radial = setup_.nodes.activation.radial;
      setup_.sampler.draw(j == 0 ? leader : first + (j - 1),
                          is_radial ? parameters_.col(0) : lifted_.col(j));
      if (is_radial) setup_.nodes.activation.lift_nodes(parameters_, lifted_.col(j));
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
  void retarget(const Nodes& nodes, Factor& factor) {
    auto Z = factor.Z.topLeftCorner(factor.size, sums_.cols());
    Z = sums_.topRows(factor.size);
    Z.middleRows(ones_, B().rows() - ones_) -=
        setup_.factor.ridge * B().bottomRows(B().rows() - ones_);
    for (Index i = 0; i < nodes.size; ++i)
      Z.row(ones_ + i) -= (nodes.shift(0, i) - setup_.nodes.shift(0, i)) * sums_.row(0);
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

// The network on the sample. Its solver sees the sample through these passes.
class Screen::SampleNetwork final : ForwardingPasses {
 public:
  // `plan.nodes` counts the pool too.
  SampleNetwork(const ScreenSetup& setup, Overlaps& overlaps, const RowSource& sample,
                const PassPlan& plan)
      : ForwardingPasses(sample.open(plan)),
        setup_(setup),
        overlaps_(overlaps),
        nodes_(setup.nodes.activation, sample.layout, plan.nodes),
        solver_(make_cholesky(
            {sample, *this, nodes_, setup.workers, plan.nodes - plan.pool, plan.pool,
             std::max(setup.factor.ridge, kMinSampleRidge * setup.factor.total_weight),
             Tolerance::of(plan.precision), plan.precision, HUGE_VAL})),
        growth_(setup.candidates, setup.sampler, *solver_, setup.draws_used) {
    nodes_.centre_on(*sample.local, plan.precision);
  }

  Index choose(Index steps) {
    const Index kept = setup_.nodes.size, missing = kept - nodes_.size;
    nodes_.parameters.middleCols(nodes_.size, missing) =
        setup_.nodes.parameters.middleCols(nodes_.size, missing);
    growth_.add_given(missing);
    overlaps_.measure(growth_.draw_of(0), growth_.draw_of(1), steps, 0);
    overlaps_.retarget(nodes_, solver_->factor());
    for (goal_ = kept + steps; nodes_.size < goal_ && !is_exhausted();)
      growth_.add_block(goal_ - nodes_.size);
    setup_.nodes.parameters.middleCols(kept, nodes_.size - kept) =
        nodes_.parameters.middleCols(kept, nodes_.size - kept);
    return nodes_.size - kept;
  }

  bool is_exhausted() const { return growth_.is_exhausted(); }

 private:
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
  Index goal_ = 0;
  Nodes nodes_;
  const std::unique_ptr<Solver> solver_;
  Growth growth_;
};

// A sample of one size. Each of its networks catches up with the nodes when its turn comes.
struct Screen::Stage {
  Stage(const ScreenSetup& setup, Overlaps& overlaps, Index end)
      : end(end),
        weights(setup.sample.weights_for_table(spare_rows(setup.distinct_rows) + end)),
        rows(with_weights(setup.sample.rows, weights)),
        source(
            local_source(rows, setup.nodes.activation, setup.factor.total_weight, setup.workers)) {
    Index pool = std::clamp(end / 8, kPanel, 5 * kPanel);
    if (setup.candidates <= pool) pool -= pool % setup.candidates;
    const Index nodes = std::min(end + kMaxInRound, setup.max_nodes) + pool;
    in_floats.emplace(setup, overlaps, source,
                      PassPlan{nodes, pool, Precision::float64, Hold::all_tiles});
    if (!Rounding::can_serve(source.layout, setup.nodes.activation)) return;
    const Rounding rounding = Rounding::of(source, setup.nodes.activation);
    noise = rounding.noise;
    source = with_rounding(source, rounding);
    in_integers.emplace(setup, overlaps, source,
                        PassPlan{nodes, pool, Precision::int16, Hold::all_tiles});
  }

  const Index end;
  const Vector weights;
  const Rows rows;
  RowSource source;
  double noise = HUGE_VAL;
  std::optional<SampleNetwork> in_floats, in_integers;
};

Index Screen::sample_size(Index nodes, double distinct_rows) {
  return spare_rows(distinct_rows) + stage_end(nodes - 1);
}

Screen::Screen(const ScreenSetup& setup)
    : setup_(setup), overlaps_(std::make_unique<Overlaps>(setup_)) {
  for (Index end = kFirstStageEnd; end <= stage_end(setup.max_nodes - 1); end *= 2)
    stages_.push_back(std::make_unique<Stage>(setup_, *overlaps_, end));
}

Screen::~Screen() = default;

// Noise in every column adds noise·(1 + ‖d‖²) to cᵀc, and a node's column of R⁻¹ is [−d; 1] / ‖c‖.
// The last of so many nodes speak for the next.
bool Screen::tolerates(double noise, Index nodes) const {
  if (nodes < kMinInRound) return false;
  const Index ones = setup_.factor.layout.intercept;
  const double last = setup_.factor.inverse(setup_.workers)
                          .block(ones, ones + nodes - kMinInRound, nodes, kMinInRound)
                          .squaredNorm();
  return noise * last / kMinInRound <= kMaxNoiseShare;
}

Index Screen::choose(Index max_steps) {
  const Index size = setup_.nodes.size, start = round_start(size);
  while (stages_.front()->end < stage_end(size)) stages_.erase(stages_.begin());
  Stage& stage = *stages_.front();
  chooser_ = tolerates(stage.noise, start) ? &*stage.in_integers : &*stage.in_floats;
  return chooser_->choose(std::min(max_steps, round_end(start) - size));
}

bool Screen::is_exhausted() const { return chooser_ && chooser_->is_exhausted(); }

}  // namespace growelm::GROWELM_SIMD
