#include "growelm/fit.hpp"

#include "bindings/common.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

// Passes that a Python object answers, by running the functions below wherever the rows are.
class RemotePasses final : public Passes {
 public:
  RemotePasses(py::handle rows, bool single) : rows_(rows), single_(single) {}

  void products(const Nodes& nodes, Index count, Block<double> out, VectorBlock squares) override {
    py::gil_scoped_acquire gil;
    const py::tuple answer = ask("products", nodes, count, out.cols(), single_);
    receive(answer[0], out);
    receive(answer[1], squares);
  }

  void triangle(const Nodes& nodes, Index count, Triangle out) override {
    py::gil_scoped_acquire gil;
    const py::tuple answer = ask("triangle", nodes, count);
    receive(answer[0], out.R);
    receive(answer[1], out.Z);
    receive(answer[2], out.rss);
  }

  void mistakes(const Nodes& nodes, Index count, const ConstBlock<double>& weights,
                const ConstBlock<double>& steps, VectorBlock out) override {
    py::gil_scoped_acquire gil;
    receive(ask("mistakes", nodes, count, Matrix<double>(weights), Matrix<double>(steps)), out);
  }

 private:
  template <class... More>
  py::object ask(const char* pass, const Nodes& nodes, Index count, More&&... more) {
    return rows_.attr(pass)(nodes.activation.name, Matrix<double>(nodes.parameters.leftCols(count)),
                            Vector(nodes.shift.row(0).head(count)), std::forward<More>(more)...);
  }

  static void receive(py::handle array, Block<double> out) {
    const auto values = array.cast<Matrix<double>>();
    if (values.size() != out.size()) throw std::invalid_argument("A pass gave the wrong shape.");
    out = values.reshaped(out.rows(), out.cols());
  }

  const py::handle rows_;
  const bool single_;
};

// Calls use(passes, nodes) for one pass over local rows.
template <class Use>
void run_pass(const BoundRows& rows, const std::string& activation,
              const ConstBlock<double>& parameters, const Vector& shift, const PassPlan& plan,
              int threads, Use use) {
  if (parameters.rows() != rows.layout.features + 1 || shift.size() != parameters.cols())
    throw std::invalid_argument("The nodes do not match the rows.");
  run_released(threads, rows.multiplications(plan.nodes), [&](Team& team) {
    Nodes nodes(find_activation(activation), parameters);
    nodes.shift.row(0) = shift;
    use(*local_source(rows, nodes.activation, 0, team).open(plan), nodes);
  });
}

py::tuple run_fit(py::handle rows, const BoundRows& sample, double total_weight, Factor* earlier,
                  const std::string& activation_name, const ConstBlock<double>& kept,
                  const std::vector<std::uint64_t>& draws_used, const std::string& solver,
                  const std::string& sampler, Index max_nodes, Index candidates,
                  std::optional<double> target_error, Index step, double ridge,
                  bool ridge_is_negligible, bool single, std::uint64_t seed, py::handle report,
                  int threads) {
  const BoundRows* local =
      py::isinstance<BoundRows>(rows) ? &rows.cast<const BoundRows&>() : nullptr;
  if (kept.rows() != sample.layout.features + 1 || kept.cols() > max_nodes ||
      kept.cols() != static_cast<Index>(draws_used.size()) ||
      (earlier && (earlier->nodes() != max_nodes || earlier->Z.cols() != sample.layout.targets())))
    throw std::invalid_argument("The kept nodes do not match the rows or the factor.");
  FitOptions options{{max_nodes, candidates, kept.cols()},
                     {target_error, step, {}},
                     solver,
                     sampler,
                     ridge,
                     ridge_is_negligible,
                     single,
                     earlier && local && local->size() < max_nodes,
                     !local,
                     seed};
  if (!report.is_none())
    options.target.report = [report](Index nodes, double rmse) {
      py::gil_scoped_acquire gil;
      report(nodes, rmse);
    };
  const double work =
      local ? local->multiplications(max_nodes) * static_cast<double>(candidates) : 0;
  Fit result = run_released(threads, work, [&](Team& team) {
    const Activation& activation = find_activation(activation_name);
    RowSource source{sample.layout, total_weight, nullptr, [rows](const PassPlan& plan) {
                       return std::make_unique<RemotePasses>(rows, plan.single);
                     }};
    if (local) source = local_source(*local, activation, total_weight, team);
    if (earlier) source = with_earlier_rows(source, earlier->triangle(), team);
    return fit(options, source, sample, activation, kept, draws_used, team);
  });
  return py::make_tuple(std::move(result.factor), std::move(result.nodes), result.draws_used,
                        name_of(result.stop), result.solver);
}

}  // namespace

void bind_fit(py::module_& module) {
  module.def("fit", &run_fit, py::kw_only(), "rows"_a, "sample"_a, "total_weight"_a, "earlier"_a,
             "activation"_a, "kept"_a, "draws_used"_a, "solver"_a, "sampler"_a, "max_nodes"_a,
             "candidates"_a, "target_error"_a, "step"_a, "ridge"_a, "ridge_is_negligible"_a,
             "single"_a, "seed"_a, "report"_a, "threads"_a);

  module.def("products", [](const BoundRows& rows, int threads, const std::string& activation,
                            const ConstBlock<double>& parameters, const Vector& shift, Index wanted,
                            bool single) {
    const Index count = parameters.cols(), targets = rows.layout.targets();
    Matrix<double> out(targets + rows.layout.intercept + count, wanted);
    Vector squares(targets);
    run_pass(
        rows, activation, parameters, shift, {PassPlan::products, count, wanted, single}, threads,
        [&](Passes& passes, const Nodes& nodes) { passes.products(nodes, count, out, squares); });
    return std::tuple(std::move(out), squares);
  });

  module.def("triangle", [](const BoundRows& rows, int threads, const std::string& activation,
                            const ConstBlock<double>& parameters, const Vector& shift) {
    const Index count = parameters.cols(), size = rows.layout.intercept + count;
    Matrix<double> R(size, size), Z(size, rows.layout.targets());
    Vector rss(Z.cols());
    run_pass(
        rows, activation, parameters, shift, {PassPlan::triangle, count}, threads,
        [&](Passes& passes, const Nodes& nodes) { passes.triangle(nodes, count, {R, Z, rss}); });
    return std::tuple(std::move(R), std::move(Z), rss);
  });

  module.def("mistakes", [](const BoundRows& rows, int threads, const std::string& activation,
                            const ConstBlock<double>& parameters, const Vector& shift,
                            const ConstBlock<double>& weights, const ConstBlock<double>& steps) {
    const Index count = parameters.cols();
    Vector out(steps.rows() + 1);
    run_pass(rows, activation, parameters, shift, {PassPlan::mistakes, count}, threads,
             [&](Passes& passes, const Nodes& nodes) {
               passes.mistakes(nodes, count, weights, steps, out);
             });
    return out;
  });
}

}  // namespace growelm::GROWELM_SIMD
