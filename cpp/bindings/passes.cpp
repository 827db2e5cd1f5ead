// Passes both ways: the core asks a Python object, which runs them here on each chunk of its rows.
#include "bindings/common.hpp"
#include "growelm/passes/rounding.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

// Nodes as they travel: the activation, [w; b], the shifts and the precision.
using PackedNodes = std::tuple<std::string, Matrix<double>, Vector, std::string>;
constexpr const char* kPrecisionNames[] = {"float64", "float32", "int16"};

Precision precision_named(const std::string& name) {
  return static_cast<Precision>(std::find(kPrecisionNames, kPrecisionNames + 2, name) -
                                kPrecisionNames);
}

class RemotePasses final : public Passes {
 public:
  RemotePasses(py::handle passes, Precision precision) : passes_(passes), precision_(precision) {}

  void products(const Nodes& nodes, Index count, Block<double> out, VectorBlock squares) override {
    ask("products", nodes, count, {out, squares}, out.cols());
  }

  void reduce(const Nodes& nodes, Index count, Reduced out) override {
    ask("reduce", nodes, count, {out.R, out.Z, out.rss});
  }

  void errors(const Nodes& nodes, Index count, const ConstBlock<double>& weights,
              const ConstBlock<double>& steps, Block<double> out) override {
    ask("errors", nodes, count, {out}, Matrix<double>(weights), Matrix<double>(steps));
  }

  void overlaps(const Nodes& nodes, Index count, const ConstBlock<double>& weights,
                const ConstBlock<double>& lifted, Block<double> out) override {
    ask("overlaps", nodes, count, {out}, Matrix<double>(weights), Matrix<double>(lifted));
  }

  double extremes(const Nodes& nodes, VectorBlock largest) override {
    Vector rows(1);
    ask("extremes", nodes, 0, {largest, rows});
    return rows[0];
  }

  void integer_products(const Nodes& nodes, Index count, const ConstBlock<double>& scales,
                        Block<double> out, Block<double> squares) override {
    std::vector<Block<double>> outs{out};
    if (count == 0) outs.push_back(squares);
    ask("integer_products", nodes, count, outs, Vector(scales), out.cols());
  }

 private:
  template <class... More>
  void ask(const char* pass, const Nodes& nodes, Index count, std::vector<Block<double>> outs,
           const More&... more) {
    const PackedNodes packed{nodes.activation.name, nodes.parameters.leftCols(count),
                             nodes.shift.row(0).head(count),
                             kPrecisionNames[static_cast<int>(precision_)]};
    const WithGilAgain gil;
    const py::tuple answer = call_python(py::getattr(passes_, pass), packed, more...);
    for (std::size_t i = 0; i < outs.size(); ++i) {
      const auto values = answer[i].cast<Matrix<double>>();
      if (values.size() != outs[i].size())
        throw std::invalid_argument("A pass gave the wrong shape.");
      outs[i] = values.reshaped(outs[i].rows(), outs[i].cols());
    }
  }

  const py::handle passes_;
  const Precision precision_;
};

// Binds pass(passes, nodes, layout, arguments…) as a function of local rows.
template <class... Arguments, class Pass>
void bind_pass(py::module_& module, const char* name, Pass pass) {
  module.def(name, [name, pass](const BoundRows& rows, int threads, const PackedNodes& packed,
                                const Arguments&... arguments) {
    const Matrix<double>& parameters = std::get<1>(packed);
    const Index count = parameters.cols();
    if (parameters.rows() != rows.encoding.size() + 1 || std::get<2>(packed).size() != count)
      throw std::invalid_argument("The nodes do not match the rows.");
    return run_released(threads, rows.multiplications(count), [&](ThreadPool& workers) {
      Nodes nodes(find_named(activations(), std::get<0>(packed)), rows.layout(), parameters);
      nodes.shift.row(0) = std::get<2>(packed);
      const PassPlan plan{count, count + 2, precision_named(std::get<3>(packed)), Hold::one_tile,
                          std::string(name) == "overlaps"};
      return pass(*local_source(rows, nodes.activation, 0, workers).open(plan), nodes,
                  rows.layout(), arguments...);
    });
  });
}

}  // namespace

RowSource remote_source(py::handle passes, const Layout& layout, double total_weight) {
  return {layout, total_weight, nullptr, [passes](const PassPlan& plan) {
            return std::make_unique<RemotePasses>(passes, plan.precision);
          }};
}

void bind_passes(py::module_& module) {
  using Array = Matrix<double>;
  bind_pass<Index>(module, "products",
                   [](Passes& passes, const Nodes& nodes, const Layout& layout, Index wanted) {
                     Array out(layout.targets() + layout.intercept + nodes.size, wanted);
                     Vector squares(layout.targets());
                     passes.products(nodes, nodes.size, out, squares);
                     return std::tuple(std::move(out), squares);
                   });
  bind_pass(module, "reduce", [](Passes& passes, const Nodes& nodes, const Layout& layout) {
    Array R(layout.intercept + nodes.size, layout.intercept + nodes.size),
        Z(R.rows(), layout.targets());
    Vector rss(Z.cols());
    passes.reduce(nodes, nodes.size, {R, Z, rss});
    return std::tuple(std::move(R), std::move(Z), rss);
  });
  bind_pass<Array, Array>(module, "errors",
                          [](Passes& passes, const Nodes& nodes, const Layout&,
                             const Array& weights, const Array& steps) {
                            Vector out(steps.rows() + 1);
                            passes.errors(nodes, nodes.size, weights, steps, out);
                            return std::tuple(out);
                          });
  bind_pass<Array, Array>(module, "overlaps",
                          [](Passes& passes, const Nodes& nodes, const Layout& layout,
                             const Array& weights, const Array& lifted) {
                            Array out(layout.intercept + nodes.size + lifted.cols(),
                                      layout.outputs);
                            passes.overlaps(nodes, nodes.size, weights, lifted, out);
                            return std::tuple(out);
                          });
  bind_pass(module, "extremes", [](Passes& passes, const Nodes& nodes, const Layout& layout) {
    Vector largest(layout.targets() + 1);
    const Vector rows = Vector::Constant(1, passes.extremes(nodes, largest));
    return std::tuple(largest, rows);
  });
  bind_pass<Vector, Index>(module, "integer_products",
                           [](Passes& passes, const Nodes& nodes, const Layout& layout,
                              const Vector& scales, Index wanted) {
                             Array out(2 * (layout.targets() + layout.intercept) + nodes.size,
                                       wanted);
                             Array squares = Array::Zero(Rounding::kSquares, layout.targets());
                             passes.integer_products(nodes, nodes.size, scales, out, squares);
                             return std::tuple(std::move(out), squares);
                           });

  // The integer kernel alone, for tests: AᵀB, after rounding.
  module.def("integer_cross", [](const Matrix<float>& A, const Matrix<float>& B, bool use_vnni) {
    if (A.rows() != B.rows() || (use_vnni && !has_vnni()))
      throw std::invalid_argument("The rows differ, or there is no VNNI.");
    Buffer<IntegerPair> left(ceil_div(A.rows(), 2), A.cols()), right(left.rows(), B.cols());
    round_to_pairs(A, 1, left);
    round_to_pairs(B, 1, right);
    Array out = Array::Zero(A.cols(), B.cols());
    add_integer_cross(left, right, out, A.cols(), use_vnni);
    return out;
  });
}

}  // namespace growelm::GROWELM_SIMD
