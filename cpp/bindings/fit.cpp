#include "growelm/growth/fit.hpp"

#include "bindings/common.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

using SharpnessRows = Eigen::Matrix<double, Eigen::Dynamic, 2>;

FitOptions reporting_to(py::handle report, FitOptions options) {
  if (!report.is_none())
    options.report = [report](Index nodes, double error) {
      const WithGilAgain gil;
      call_python(report, nodes, error);
    };
  return options;
}

PlainFit run_plain(const FitOptions& asked, py::handle rows, const Survey& survey,
                   double total_weight, const Start& start, py::handle report, int threads) {
  const Rows& sample = survey.sample;
  const auto* local = py::isinstance<BoundRows>(rows) ? &rows.cast<const BoundRows&>() : nullptr;
  const Factor* earlier = start.earlier_rows;
  const Index kept = start.nodes.cols();
  if (start.nodes.rows() != sample.encoding.size() + 1 || kept > asked.max_nodes ||
      kept != static_cast<Index>(start.draws_used.size()) ||
      (earlier && (earlier->nodes() != sample.layout().links + kept ||
                   earlier->Z.cols() != sample.layout().targets())))
    throw std::invalid_argument("The kept nodes do not match the rows or the factor.");
  check_units(asked.error_units, sample.layout());
  const FitOptions options = reporting_to(report, asked);
  const double work =
      local ? local->multiplications(options.max_nodes) * (earlier ? 1 : options.candidates) : 0;
  return run_released(threads, work, [&](Team& team) {
    const Activation& activation = find_named(activations(), options.activation);
    const RowSource source = local ? local_source(*local, activation, total_weight, team)
                                   : remote_source(rows, sample.layout(), total_weight);
    return fit_plain(options, source, survey, start, team);
  });
}

auto run_automatic(
    const FitOptions& asked,
    const std::vector<std::tuple<const BoundRows*, const BoundRows*, const BoundRows*, bool, double,
                                 Index, Index>>& given,
    py::handle report, int threads) {
  std::vector<Fold> folds;
  for (const auto& [training, held, others, trains_on_held, held_units, max_sigmoids, max_nodes] :
       given)
    folds.push_back({training, held, others, trains_on_held, held_units, max_sigmoids, max_nodes});
  const FitOptions options = reporting_to(report, asked);
  return run_released(std::min(threads, static_cast<int>(folds.size())), HUGE_VAL,
                      [&](Team& team) { return fit_automatic(options, folds, team); });
}

}  // namespace

void bind_fit(py::module_& module) {
  py::class_<FitOptions>(module, "FitOptions", py::module_local())
      .def(py::init([](const py::kwargs& fields) {
        py::object options = py::cast(FitOptions{});
        for (const auto& [name, value] : fields) options.attr(name) = value;
        return options.cast<FitOptions>();
      }))
      .def_readwrite("activation", &FitOptions::activation)
      .def_readwrite("loss", &FitOptions::loss)
      .def_readwrite("precision", &FitOptions::precision)
      .def_readwrite("max_nodes", &FitOptions::max_nodes)
      .def_readwrite("seed", &FitOptions::seed)
      .def_readwrite("solver", &FitOptions::solver)
      .def_readwrite("sampler", &FitOptions::sampler)
      .def_readwrite("candidates", &FitOptions::candidates)
      .def_readwrite("screening", &FitOptions::screening)
      .def_readwrite("ridge", &FitOptions::ridge)
      .def_readwrite("target_error", &FitOptions::target_error)
      .def_readwrite("error_units", &FitOptions::error_units)
      .def_readwrite("first_network", &FitOptions::first_network)
      .def_readwrite("n_networks", &FitOptions::n_networks)
      .def_readwrite("step", &FitOptions::step)
      .def_readwrite("effort", &FitOptions::effort)
      .def_readwrite("seconds", &FitOptions::seconds)
      .def_readwrite("final_loss", &FitOptions::final_loss)
      .def_readwrite("quantile", &FitOptions::quantile)
      .def_readwrite("plain_features", &FitOptions::plain_features)
      .def("growing_ridge", &growing_ridge)
      .def("far_sample_size",
           [](const FitOptions& options, const Problem& problem, Index rows) {
             return far_sample_size(options, problem.layout(), rows);
           })
      .def("__copy__", [](const FitOptions& options) { return options; });

  py::class_<Survey>(module, "Survey", py::module_local())
      .def(py::init([](const BoundRows& sample, const BoundRows& far,
                       std::vector<std::uint64_t> far_hashes, double distinct_rows,
                       double feature_size) {
             if (far.size() != static_cast<Index>(far_hashes.size()))
               throw std::invalid_argument("There must be one hash a row.");
             return Survey{sample, {far, std::move(far_hashes)}, distinct_rows, feature_size};
           }),
           "sample"_a, "far"_a, "far_hashes"_a, py::kw_only(), "distinct_rows"_a, "feature_size"_a,
           py::keep_alive<1, 2>(), py::keep_alive<1, 3>());

  py::class_<Start>(module, "Start", py::module_local())
      .def(py::init([](Matrix<double> nodes, std::vector<std::uint64_t> draws_used,
                       const SharpnessRows& sharpness, Factor* earlier_rows) {
             Start start{std::move(nodes), std::move(draws_used), {}, earlier_rows};
             for (const auto& row : sharpness.rowwise())
               start.sharpness.push_back({row[0], row[1]});
             return start;
           }),
           py::keep_alive<1, 5>());

  py::class_<Fit>(module, "Fit", py::module_local())
      .def_readonly("nodes", &Fit::nodes)
      .def_readonly("weights", &Fit::weights)
      .def_property_readonly("stop", [](const Fit& fit) { return name_of(fit.stop); });
  py::class_<PlainFit, Fit>(module, "PlainFit", py::module_local())
      .def("take_nodes",
           [](PlainFit& fit) {
             py::array nodes = py::cast(std::move(fit.nodes));
             nodes.attr("setflags")("write"_a = false);
             return nodes;
           })
      .def_readonly("factor", &PlainFit::factor)
      .def_readonly("ridge", &PlainFit::ridge)
      .def_readonly("solver", &PlainFit::solver)
      .def_readonly("precision", &PlainFit::precision)
      .def_readonly("draws_used", &PlainFit::draws_used)
      .def_property_readonly("sharpness", [](const PlainFit& fit) {
        SharpnessRows rows(fit.sharpness.size(), 2);
        for (Index k = 0; k < rows.rows(); ++k)
          rows.row(k) << fit.sharpness[k].value, fit.sharpness[k].curvature;
        return rows;
      });
  py::class_<AutomaticFit, Fit>(module, "AutomaticFit", py::module_local())
      .def_property_readonly(
          "boxes",
          [](const AutomaticFit& fit) {
            Matrix<double> table(fit.boxes.size(), 5);
            for (Index b = 0; b < table.rows(); ++b) {
              const auto& [place, parent, feature, threshold, above] = fit.boxes[b];
              table.row(b) << 1.0 * place, 1.0 * parent, 1.0 * feature, threshold, above;
            }
            return table;
          })
      .def_readonly("held_outputs", &AutomaticFit::held_outputs)
      .def_readonly("rounds", &AutomaticFit::rounds);

  module.def("fit_plain", &run_plain, "options"_a, py::kw_only(), "rows"_a, "survey"_a,
             "total_weight"_a, "start"_a, "report"_a, "threads"_a);
  module.def("fit_automatic", &run_automatic, "options"_a, "folds"_a, py::kw_only(), "report"_a,
             "threads"_a);
}

}  // namespace growelm::GROWELM_SIMD
