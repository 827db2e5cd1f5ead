// Bindings of the plain and the automatic fit.
#include "growelm/growth/fit.hpp"

#include "bindings/common.hpp"
#include "growelm/growth/automatic_fit.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

using SharpnessRows = Eigen::Matrix<double, Eigen::Dynamic, 2>;

std::function<void(Index, double)> reporter(py::handle report) {
  if (report.is_none()) return {};
  return [report](Index nodes, double error) {
    const WithGilAgain gil;
    call_python(report, nodes, error);
  };
}

PlainFit run_plain(FitOptions options, py::handle rows, const Survey& survey, double total_weight,
                   const Start& start, py::handle report, int threads) {
  const Rows& sample = survey.sample;
  const auto* local = py::isinstance<BoundRows>(rows) ? &rows.cast<const BoundRows&>() : nullptr;
  const Factor* earlier = start.earlier_rows;
  const Index kept = start.nodes.cols();
  if (start.nodes.rows() != sample.encoding.size() + 1 || kept > options.max_nodes ||
      kept != static_cast<Index>(start.draws_used.size()) ||
      (earlier && (earlier->nodes() != sample.layout().links + kept ||
                   earlier->Z.cols() != sample.layout().targets())))
    throw std::invalid_argument("The kept nodes do not match the rows or the factor.");
  check_units(options.error_units, sample.layout());
  options.report = reporter(report);
  const double work =
      local ? local->multiplications(options.max_nodes) * (earlier ? 1 : options.candidates) : 0;
  return run_released(threads, work, [&](ThreadPool& workers) {
    const Activation& activation = find_named(activations(), options.activation);
    const RowSource source = local ? local_source(*local, activation, total_weight, workers)
                                   : remote_source(rows, sample.layout(), total_weight);
    return fit_plain(options, source, survey, start, workers);
  });
}

// `given` is a Recipe and `jobs` are Jobs, of python/growelm/_auto/networks.py. Gives its Fits'
// fields.
py::list run_automatic(py::handle given, const py::list& jobs, std::uint64_t seed,
                       std::optional<double> seconds, py::handle report, int threads) {
  const auto read = [](py::handle from, const char* name, auto& field) {
    field = from.attr(name).cast<std::decay_t<decltype(field)>>();
  };
  AutomaticOptions o{};
  read(given, "first_loss", o.first_loss), read(given, "loss", o.loss),
      read(given, "parameters", o.parameters), read(given, "signs", o.signs);
  read(given, "plain_features", o.plain_features), read(given, "effort", o.effort);
  read(given, "dispersion", o.dispersion), read(given, "first_parameters", o.first_parameters);
  read(given, "n_networks", o.n_networks), read(given, "cache_bytes", o.cache_bytes);
  o.seed = seed, o.seconds = seconds, o.report = reporter(report);
  std::vector<Fold> folds;
  for (const py::handle job : jobs) {
    Fold& fold = folds.emplace_back();
    for (const py::handle part : job.attr("parts"))
      fold.parts.push_back(part.cast<const BoundRows*>());
    for (const py::handle input : job.attr("inputs")) {
      const auto [what, cells] = input.cast<std::pair<py::object, py::list>>();
      SparseInput& own = fold.inputs.emplace_back();
      read(what, "kind", own.kind), read(what, "column", own.column);
      read(what, "partner", own.partner);
      for (const py::handle part : cells) own.parts.push_back(as_table(part));
      const auto match = [](const Table& a, const Rows* b) { return a.rows == b->size(); };
      if (!std::equal(own.parts.begin(), own.parts.end(), fold.parts.begin(), fold.parts.end(),
                      match))
        throw std::invalid_argument("A sparse input does not match the rows.");
    }
    read(job, "network", fold.network), read(job, "refits_on_all", fold.refits_on_all);
    read(job, "validation_units", fold.validation_units);
    read(job, "max_smooth_nodes", fold.max_smooth_nodes), read(job, "max_nodes", fold.max_nodes);
  }
  const auto fits =
      run_released(std::min(threads, static_cast<int>(folds.size())), HUGE_VAL,
                   [&](ThreadPool& workers) { return fit_automatic(o, folds, threads, workers); });
  py::list found;
  for (const auto& fit : fits)
    found.append(fit ? py::object(py::make_tuple(fit->terms, fit->intercept, fit->n_nodes,
                                                 fit->validation_outputs, fit->rounds,
                                                 name_of(fit->stop), fit->capped, fit->outputs))
                     : py::none());
  return found;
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
      .def_readwrite("step", &FitOptions::step)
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

  py::class_<PlainFit>(module, "PlainFit", py::module_local())
      .def_readonly("weights", &PlainFit::weights)
      .def_property_readonly("stop", [](const PlainFit& fit) { return name_of(fit.stop); })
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

  module.def("fit_plain", &run_plain, "options"_a, py::kw_only(), "rows"_a, "survey"_a,
             "total_weight"_a, "start"_a, "report"_a, "threads"_a);
  module.def("fit_automatic", &run_automatic, "recipe"_a, "jobs"_a, py::kw_only(), "seed"_a,
             "seconds"_a, "report"_a, "threads"_a);
}

}  // namespace growelm::GROWELM_SIMD
