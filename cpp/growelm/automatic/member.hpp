// One automatic network: grown on its training rows for as long as its held-back rows gain.
#pragma once

#include <array>

#include "growelm/growth.hpp"

namespace growelm::GROWELM_SIMD {

using Clock = std::chrono::steady_clock;

struct MemberPlan {
  const Rows *training, *held;  // features that are encoded already, and weights near 1
  Index max_nodes;
  double effort;  // multiplies the work spent on each node
  bool averaged;  // with others, which forgives some overfitting
  std::uint64_t seed;
};

struct Member {
  Matrix<double> nodes;                       // [w; b], a column a node
  Matrix<double> weights;                     // the intercept first
  Matrix<double> held_outputs;                // from before the held-back rows joined the fit
  std::vector<std::array<double, 3>> rounds;  // nodes, training error, held-back error
  Stop stop = Stop::time_limit;
};

struct MemberControl {
  std::optional<Clock::time_point> deadline;
  bool must_finish;  // gives at least the network of no nodes, however late
  std::function<void()> checkpoint;
  std::function<void(Index nodes, double held_error)> report;
};

// None if the deadline came before anything was solved.
std::optional<Member> grow_member(const MemberPlan& plan, const MemberControl& control);

// Grows the members side by side, one to a thread, so the results do not depend on the team.
// `report` hears of all members' nodes together, on the calling thread.
std::vector<std::optional<Member>> grow_members(const std::vector<MemberPlan>& plans,
                                                std::optional<double> seconds, Team& team,
                                                const std::function<void(Index, double)>& report);

}  // namespace growelm::GROWELM_SIMD
