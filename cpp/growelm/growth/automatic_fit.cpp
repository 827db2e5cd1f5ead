// Forward stagewise growth of a sum of terms, with early stopping.
#include "growelm/growth/automatic_fit.hpp"

#include <utility>

#include "growelm/base/random.hpp"
#include "growelm/growth/early_stopping.hpp"
#include "growelm/solvers/newton_cg.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

using Clock = std::chrono::steady_clock;
constexpr auto kNever = Clock::time_point::max();
struct TimeIsUp {};

// A solve ends with a step that gains less than this share of the objective.
constexpr double kRoundTolerance = 1e-3, kLastTolerance = 1e-4;
// A round solves again under new ridges while that gains this share of the validation loss.
constexpr double kMinRidgeGain = 0.002;
constexpr Index kMaxSteps = 12;
constexpr double kNoLoss = 1e-12;  // the targets are of unit size

// Any of its steps may be abandoned by TimeIsUp. `result` is then the last round that was kept.
class NetworkGrowth {
 public:
  NetworkGrowth(const AutomaticOptions& options, const Fold& fold, ThreadPool& workers)
      : options_(options), fold_(fold), set_(fold.parts, options.cache_bytes, workers) {
    const TermSetup setup{set_,
                          options.plain_features,
                          options.signs,
                          fold.inputs,
                          (fold.refits_on_all ? set_.all : set_.training).count,
                          fold.max_smooth_nodes,
                          options.effort,
                          Random(options.seed, fold.network).bits(),
                          options.n_networks > 1};
    Index capacity = 0;
    for (const TermKind& kind : term_kinds()) {
      if (!kind.start) continue;
      const Schedule& schedule = terms_.emplace_back(kind.start(setup)).second;
      if (!is_wide(terms_.size() - 1)) capacity += schedule.capacity;
    }
    solver_.emplace(set_, find_named(losses(), options.first_loss), options.first_parameters,
                    capacity);
    keep(solve_round(1));
  }

  std::size_t n_terms() const { return terms_.size(); }
  // A sparse term may hold all the signal, so it gets half of the time.
  double time_share(std::size_t t) const {
    return terms_[t].second.time_share / (fold_.inputs.empty() || is_wide(t) ? 1 : 2);
  }

  // The growth loop: propose columns, solve, and evaluate, until the validation loss stops falling.
  void grow(std::size_t t) {
    const auto& [term, schedule] = terms_[t];
    if (is_wide(t) && schedule.capacity == 0) return;
    if (schedule.are_nodes) fit_.stop = Stop::validation;
    solver_->add(*term, schedule.ridge * (t == 0 ? std::max(options_.dispersion, 1.0) : 1));
    solver_->restore(kept_);
    if (t > 0) solver_->set_loss(find_named(losses(), options_.loss), options_.parameters);
    EarlyStopping rule(schedule, kept_loss_, unit_);
    for (double loss = kept_loss_;;) {
      Index room = schedule.capacity - term->size();
      if (schedule.are_nodes) {
        if (n_nodes() == fold_.max_nodes) return void(fit_.stop = Stop::max_nodes);
        if (loss < kNoLoss * unit_) break;
        room = std::min(room, fold_.max_nodes - n_nodes());
      }
      if (!term->propose(solver_->state(loss / unit_), room)) break;
      loss = is_wide(t) ? solve_blocks(schedule.solves, rule) : solve_round(schedule.solves);
      if (rule.keeps(loss)) keep(loss);
      if (rule.stops(loss, term->size())) break;
      if (term->size() == schedule.capacity) return fit_.capped.push_back(term_kinds()[t].name);
    }
  }

  void refit() {
    NewtonCG::Solution last = kept_;  // with its loss, or the validation outputs would mislead
    for (std::size_t t = 1; t < last.ridges.size() && t <= terms_.size(); ++t)
      last.ridges[t] *= terms_[t - 1].second.last_ridge_factor;
    solver_->restore(last);
    const bool has_blocks = terms_.back().first->size() > 0 && is_wide(terms_.size() - 1);
    solver_->solve(fold_.refits_on_all ? set_.all : set_.training, kLastTolerance,
                   (1 + has_blocks) * kMaxSteps);
    fold_.refits_on_all ? void(kept_ = solver_->solution()) : keep(0);
  }

  AutomaticFit result(bool is_late) {
    fit_.intercept = kept_.weights.row(0);
    for (std::size_t t = 0; t < terms_.size(); ++t) {
      const Matrix<double> weights = t + 1 >= kept_.ends.size() ? kept_.weights.topRows(0)
                                     : is_wide(t)               ? kept_.from(t + 1)
                                                                : kept_.of(t + 1);
      terms_[t].first->truncate(weights.rows());
      fit_.terms[term_kinds()[t].name] = terms_[t].first->fitted(weights, fit_.intercept);
    }
    fit_.validation_outputs =
        fit_.outputs.middleRows(set_.validation.first, set_.validation.count).cast<double>();
    fit_.n_nodes = n_nodes();
    if (is_late) fit_.stop = Stop::time_limit;
    return std::move(fit_);
  }

 private:
  bool is_wide(std::size_t t) const { return dynamic_cast<DiagonalTerm*>(terms_[t].first.get()); }

  Index n_nodes() const {
    Index count = 0;
    for (const auto& [term, schedule] : terms_) count += schedule.are_nodes * term->size();
    return count;
  }

  // Solves up to so many times, while the ridges move far. Returns the validation loss.
  double solve_round(int solves) {
    Score best{HUGE_VAL, 0};
    for (NewtonCG::Solution solved; solves-- > 0;) {
      solver_->reshape();
      solver_->solve(set_.training, kRoundTolerance, kMaxSteps);
      const Score score = solver_->evaluate(set_.validation);
      if (std::isfinite(best.loss) && !(score.loss < best.loss)) {
        solver_->restore(solved);
        break;
      }
      const bool gains = score.loss < (1 - kMinRidgeGain) * std::exchange(best, score).loss;
      solved = solver_->solution();
      // A move must gain more than one validation row's worth, which comes by chance.
      if (!solver_->tune_ridges(1 / fold_.validation_units) || !gains) break;
    }
    const auto size = static_cast<double>(n_nodes());
    while (!fit_.rounds.empty() && fit_.rounds.back()[0] >= size) fit_.rounds.pop_back();
    fit_.rounds.push_back(round_of(size, best));
    options_.report(n_nodes(), best.error);
    return best.loss;
  }

  // The same for a DiagonalTerm, whose ridges are dear to tune. A term that first changes the loss
  // little either way is not worth it. Each gain is kept at once, in case the time runs out.
  double solve_blocks(int solves, const EarlyStopping& rule) {
    double best = HUGE_VAL;
    for (NewtonCG::Solution solved;;) {
      solver_->reshape();
      solver_->solve(set_.training, kRoundTolerance, kMaxSteps);
      const auto [loss, error] = solver_->evaluate(set_.validation);
      if (std::isfinite(best) && !(loss < best)) return solver_->restore(solved), best;
      const double change = std::abs(loss / (std::isfinite(best) ? best : kept_loss_) - 1);
      best = loss, solved = solver_->solution();
      if (rule.keeps(loss)) {
        keep(loss);
        for (auto& round : fit_.rounds)
          if (round[0] == static_cast<double>(n_nodes())) round = round_of(round[0], {loss, error});
      }
      if (--solves == 0 || !(change > 2 * kMinRidgeGain) ||
          !solver_->tune_blocks(1 / fold_.validation_units))
        return best;
    }
  }

  std::array<double, 5> round_of(double nodes, const Score& validation) {
    const Score training = solver_->evaluate(set_.training);
    return {nodes, training.error, validation.error, training.loss, validation.loss};
  }

  void keep(double loss) {
    kept_ = solver_->solution(), kept_loss_ = loss;
    fit_.outputs = solver_->outputs();
  }

  const AutomaticOptions& options_;
  const Fold& fold_;
  const double unit_ = std::min(options_.dispersion, 1.0);  // of the loss
  TrainingSet set_;
  std::vector<std::pair<std::unique_ptr<TrainableTerm>, Schedule>> terms_;
  std::optional<NewtonCG> solver_;
  NewtonCG::Solution kept_;
  double kept_loss_ = 0;
  AutomaticFit fit_;
};

// Network 0 gives at least its intercept, however late. `outer` is the pool that this is one of.
std::optional<AutomaticFit> fit_fold(const AutomaticOptions& options, const Fold& fold,
                                     Clock::time_point end, int threads, ThreadPool& outer) {
  const auto start = Clock::now();
  auto deadline = kNever;
  const auto poll = [&] {
    outer.checkpoint();
    if (deadline != kNever && Clock::now() > deadline) throw TimeIsUp{};
  };
  ThreadPool workers(threads, poll, std::chrono::milliseconds(0));
  bool is_late = false;
  const auto within = [&](double share, auto step) {
    if (options.seconds && share < HUGE_VAL)
      deadline = start + std::chrono::duration_cast<Clock::duration>(share * (end - start));
    try {
      step();
    } catch (const TimeIsUp&) {
      is_late = true;
    }
  };

  std::optional<NetworkGrowth> growth;
  within(fold.network == 0 ? HUGE_VAL : 0.5, [&] { growth.emplace(options, fold, workers); });
  if (!growth) return std::nullopt;
  for (std::size_t t = 0; t < growth->n_terms(); ++t)
    within(growth->time_share(t), [&] { growth->grow(t); });
  within(1, [&] { growth->refit(); });
  deadline = kNever;
  return growth->result(is_late);
}

}  // namespace

std::vector<std::optional<AutomaticFit>> fit_automatic(const AutomaticOptions& options,
                                                       const std::vector<Fold>& folds, int threads,
                                                       ThreadPool& workers) {
  const auto count = static_cast<Index>(folds.size());
  const std::chrono::duration<double> allowed(std::min(options.seconds.value_or(0), 1e9));
  const auto end = Clock::now() + std::chrono::duration_cast<Clock::duration>(allowed);
  std::vector<std::optional<AutomaticFit>> fits(count);
  std::atomic<Index> next{0}, all_nodes{0};
  workers.run([&](int worker) {
    for (Index index = next++; index < count; index = next++) {
      const Fold& fold = folds[index];
      AutomaticOptions own = options;
      // The caller hears of all networks' nodes together, and on its own thread.
      own.report = [&, counted = Index{0}](Index nodes, double error) mutable {
        all_nodes += nodes - std::exchange(counted, nodes);
        if (worker == 0 && options.report) options.report(all_nodes, error);
      };
      // A thread inside a network needs a few tiles to repay it.
      const auto useful = static_cast<int>(
          std::min<Index>(1 + fold.parts[0]->size() / (8 * kTileRows<float>), threads));
      const int inner = std::min(useful, (threads + worker) / workers.size());
      // Each gets an equal share of the time left, so that no weak network drags the average down.
      const auto now = Clock::now(),
                 share = now + (end - now) / ceil_div(count - index, workers.size());
      if (!options.seconds || now < end || fold.network == 0)
        fits[index] = fit_fold(own, fold, share, inner, workers);
    }
  });
  return fits;
}

}  // namespace growelm::GROWELM_SIMD
