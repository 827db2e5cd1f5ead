#include "bindings/common.hpp"
#include "growelm/automatic/member.hpp"

namespace growelm::GROWELM_SIMD {

void bind_automatic(py::module_& module) {
  py::class_<Member>(module, "Member", py::module_local())
      .def_readonly("nodes", &Member::nodes)
      .def_readonly("weights", &Member::weights)
      .def_readonly("held_outputs", &Member::held_outputs)
      .def_readonly("rounds", &Member::rounds)
      .def_property_readonly("stop", [](const Member& member) { return name_of(member.stop); });

  using Job = std::tuple<const BoundRows*, const BoundRows*, Index>;  // training, held, max_nodes
  module.def("grow_members", [](const std::vector<Job>& jobs, double effort, std::uint64_t seed,
                                std::optional<double> seconds, py::handle report, int threads) {
    std::vector<MemberPlan> plans;
    for (const auto& [training, held, max_nodes] : jobs)
      plans.push_back(
          {training, held, max_nodes, effort, jobs.size() > 1, Random(seed, plans.size()).bits()});
    std::function<void(Index, double)> relay;
    if (!report.is_none())
      relay = [report](Index nodes, double error) {
        py::gil_scoped_acquire gil;
        report(nodes, error);
      };
    const int workers = std::min(threads, static_cast<int>(jobs.size()));
    return run_released(workers, 1e6 * static_cast<double>(plans.at(0).training->size()),
                        [&](Team& team) { return grow_members(plans, seconds, team, relay); });
  });
}

}  // namespace growelm::GROWELM_SIMD
