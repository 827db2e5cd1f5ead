#include "growelm/automatic/member.hpp"

#include <utility>

#include "growelm/automatic/refined_sampler.hpp"
#include "growelm/rows/local_passes.hpp"
#include "growelm/rows/summaries.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

struct TimeIsUp {};

double total_weight(const Rows& rows, Team& team) {
  return column_moments(rows.y, rows.weights, "y", team).weight / rows.weight_unit;
}

// Nodes see their values less a shift; the member's intercept takes that back.
Matrix<double> unshifted(const ConstBlock<double>& weights, const Nodes& nodes) {
  Matrix<double> out = weights;
  for (Index i = 1; i < weights.rows(); ++i) out.row(0) -= nodes.shift(0, i - 1) * weights.row(i);
  return out;
}

// Solves the output layer after each round, remembers the best, and stops when gains dry up.
class HeldBackRule final : public StoppingRule {
 public:
  HeldBackRule(const MemberPlan& plan, const MemberControl& control, OutputLayer& layer,
               Member& member)
      : plan_(plan),
        control_(control),
        layer_(layer),
        member_(member),
        weights_(plan.max_nodes + 1, plan.held->layout.outputs) {
    member.held_outputs.resize(plan.held->size(), weights_.cols());
    member.rounds.reserve(plan.max_nodes + 1);
  }

  std::optional<Stop> check(const Nodes& nodes, Factor& factor, bool) override {
    if (!member_.rounds.empty() && nodes.size == member_.rounds.back()[0]) return std::nullopt;
    layer_.update(nodes, factor);
    const auto [loss, error] = layer_.held_score();
    member_.rounds.push_back({1.0 * nodes.size, layer_.training_score().error, error});
    // The last round near the best is kept: an average gains from slight overfitting.
    const double slack = !plan_.averaged ? 0.03 : (factor.layout.classes ? 0.4 : 0.2);
    if (loss <= (1 + slack) * lowest_) keep(nodes);
    control_.report(nodes.size, error);

    // Large rounds are dear, so they must gain 5%; small ones stop after a few without 0.5%.
    const bool gains_too_little = nodes.size >= 220 && loss > 0.95 * lowest_ - 5e-4;
    lowest_ = std::min(lowest_, loss);
    stale_rounds_ = loss < 0.995 * mark_ ? 0 : stale_rounds_ + 1;
    if (stale_rounds_ == 0) mark_ = loss;
    if (nodes.size == plan_.max_nodes) return std::nullopt;
    if (gains_too_little || stale_rounds_ >= 3 || loss < 1e-12) return Stop::validation;
    return std::nullopt;
  }

  Index kept_nodes() const { return kept_nodes_; }
  ConstBlock<double> kept_weights() const { return weights_.topRows(kept_nodes_ + 1); }
  double kept_ridge() const { return ridge_; }

 private:
  void keep(const Nodes& nodes) {
    kept_nodes_ = nodes.size;
    weights_.topRows(kept_nodes_ + 1) = layer_.weights();
    ridge_ = layer_.ridge();
    member_.held_outputs = layer_.held_outputs().cast<double>();
  }

  const MemberPlan& plan_;
  const MemberControl& control_;
  OutputLayer& layer_;
  Member& member_;
  Buffer<double> weights_;
  Index kept_nodes_ = 0, stale_rounds_ = 0;
  double ridge_ = 0, lowest_ = std::numeric_limits<double>::infinity(), mark_ = lowest_;
};

void remove_root_weights(const Rows& rows, Block<double> outputs) {
  for (Index i = 0; i < rows.size(); ++i) {
    double weight;
    rows.read_weights(i, 1, &weight);
    outputs.row(i) /= std::sqrt(weight);
  }
}

}  // namespace

std::optional<Member> grow_member(const MemberPlan& plan, const MemberControl& control) {
  Member member;
  // Growth leaves a little of the time for the last refit.
  auto deadline = control.deadline;
  if (deadline) *deadline -= (*deadline - Clock::now()) / 8;
  const auto poll = [&] {
    control.checkpoint();
    if (deadline && Clock::now() > *deadline && !(control.must_finish && member.rounds.empty()))
      throw TimeIsUp{};
  };
  Team team(1, poll, std::chrono::milliseconds(0));

  const Rows& rows = *plan.training;
  const Activation& sigmoid = find_activation("sigmoid");
  const Index round = RefinedSampler::largest_round(plan.max_nodes),
              capacity = plan.max_nodes + round;
  Nodes nodes(sigmoid, rows.layout.features, capacity);
  nodes.centre_on(rows);
  const auto passes = std::make_shared<LocalPasses<float>>(
      rows, sigmoid, PassPlan{PassPlan::products, capacity, round, true, true}, team);
  Tiles<float> held_tiles(*plan.held, sigmoid, plan.max_nodes, true, team);
  OutputLayer layer(rows, passes->tiles(), *plan.held, held_tiles, plan.max_nodes);
  HeldBackRule rule(plan, control, layer, member);
  try {
    const RowSource source{rows.layout, total_weight(rows, team), &rows, {}};
    // The layer chooses its own ridge; this one only keeps a float32 factor positive.
    const auto solver =
        make_cholesky_on({source, nodes, team, plan.max_nodes, round, 4e-6 * source.total_weight,
                          Tolerance::of(true), true, true, std::numeric_limits<double>::infinity()},
                         passes);
    RefinedSampler sampler(rows, passes->tiles(), layer, plan.max_nodes, plan.effort, plan.seed,
                           team);
    std::vector<std::uint64_t> draws_used(plan.max_nodes);
    member.stop = grow({plan.max_nodes, 1}, sampler, nodes, *solver, rule, draws_used);
  } catch (const TimeIsUp&) {
    if (member.rounds.empty()) return std::nullopt;
  }

  member.nodes = nodes.parameters.leftCols(rule.kept_nodes());
  member.weights = unshifted(rule.kept_weights(), nodes);
  remove_root_weights(*plan.held, member.held_outputs);
  deadline = control.deadline;
  try {
    layer.refit(nodes, rule.kept_nodes(), rule.kept_weights(), rule.kept_ridge());
    member.weights = unshifted(layer.weights(), nodes);
  } catch (const TimeIsUp&) {
    member.stop = Stop::time_limit;  // the weights from the training rows alone stand
  }
  return member;
}

std::vector<std::optional<Member>> grow_members(const std::vector<MemberPlan>& plans,
                                                std::optional<double> seconds, Team& team,
                                                const std::function<void(Index, double)>& report) {
  const auto count = static_cast<Index>(plans.size());
  const auto start = Clock::now();
  const std::chrono::duration<double> allowed(std::min(seconds.value_or(0), 1e9));
  const auto end = start + std::chrono::duration_cast<Clock::duration>(allowed);
  std::vector<std::optional<Member>> members(count);
  std::atomic<Index> next{0}, all_nodes{0};
  team.run([&](int worker) {
    for (Index index = next++; index < count; index = next++) {
      Index counted = 0;
      MemberControl control{std::nullopt, index == 0, [&] { team.checkpoint(); },
                            [&](Index nodes, double error) {
                              all_nodes += nodes - std::exchange(counted, nodes);
                              if (worker == 0 && report) report(all_nodes, error);
                            }};
      // Each gets an equal share of what is left, so that no weak member drags the average down.
      const auto now = Clock::now();
      if (seconds) control.deadline = now + (end - now) / ceil_div(count - index, team.size());
      if (!seconds || now < end || index == 0) members[index] = grow_member(plans[index], control);
    }
  });
  return members;
}

}  // namespace growelm::GROWELM_SIMD
