// Bindings of prediction and explanation.
#include "growelm/model/network.hpp"

#include <cstring>

#include "bindings/common.hpp"
#include "growelm/terms/terms.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

// `terms` gives each one's kind and its arrays. `given_link` has the fields of a Link.
std::unique_ptr<Network> make_network(
    const Encoding& encoding, const std::string& activation,
    const std::vector<std::pair<std::string, py::dict>>& terms, const Vector& intercept,
    const std::tuple<bool, Vector, Vector, std::vector<Index>>& given_link, Precision precision) {
  const auto& [is_log, floor, ceiling, rising] = given_link;
  const Index m = intercept.size();
  if (floor.size() != m || ceiling.size() != m ||
      std::any_of(rising.begin(), rising.end(), [&](Index j) { return j < 0 || j >= m; }))
    throw std::invalid_argument("The link does not match the outputs.");
  std::unique_ptr<Network> network(new Network{encoding,
                                               find_named(activations(), activation),
                                               intercept,
                                               {is_log, floor, ceiling, rising}});
  for (const auto& [kind, given] : terms) {
    std::vector<py::array_t<double, py::array::c_style | py::array::forcecast>> held;
    ArrayViews arrays;
    for (const auto& [name, value] : given) {
      const auto& array = held.emplace_back(py::reinterpret_borrow<py::object>(value));
      arrays.emplace(name.cast<std::string>(),
                     Eigen::Map<const RowMajorMatrix>(array.data(), array.shape(0),
                                                      array.ndim() == 1 ? 1 : array.shape(1)));
    }
    network->terms.push_back(
        find_named(term_kinds(), kind)
            .load({network->encoding, network->activation, precision, intercept.size(), arrays}));
  }
  return network;
}

// The result, and whether x held an unusual value.
template <class Write>
py::tuple compute(const Encoding& encoding, Index width, const py::object& x, bool mapped,
                  int threads, double work_of_a_row, Write write) {
  const Table table = as_table(x, mapped);
  if (table.cols != encoding.columns)
    throw std::invalid_argument("X has the wrong number of columns.");
  py::array_t<double> result({table.rows, width});
  double* out = result.mutable_data();
  const bool unusual =
      run_released(threads, work_of_a_row * static_cast<double>(table.rows),
                   [&](ThreadPool& workers) { return write(table, out, workers); });
  return py::make_tuple(result, unusual);
}

// Network::predict, hidden or encode, whose result has so many columns.
auto bind_output(bool (Network::*output)(const Table&, double*, ThreadPool*) const,
                 Index (Network::*width)() const) {
  return [=](const Network& network, const py::object& x, bool mapped, int threads) {
    return compute(network.encoding, (network.*width)(), x, mapped, threads,
                   network.multiplications(1),
                   [&](const Table& table, double* out, ThreadPool& workers) {
                     return (network.*output)(table, out, &workers);
                   });
  };
}

// The short way for a few rows of usual values in a plain float array; None for anything else.
// Every microsecond counts here, so it keeps the GIL and starts no threads.
py::object predict_few(const Network& network, py::handle object) {
  const auto& numpy = py::detail::npy_api::get();
  const bool is_array = Py_TYPE(object.ptr()) == numpy.PyArray_Type_;
  if (!is_array && std::strcmp(Py_TYPE(object.ptr())->tp_name, "TextRows") != 0) return py::none();
  const py::array x =
      is_array ? py::reinterpret_borrow<py::object>(object) : object.attr("numbers");
  if (x.ndim() != 2 || x.shape(1) != network.encoding.columns || x.shape(0) == 0 ||
      network.multiplications(x.shape(0)) > 1e6 ||
      !(py::array_t<double>::check_(x) || py::array_t<float>::check_(x)))
    return py::none();
  Py_intptr_t shape[] = {x.shape(0), network.outputs()};
  auto result = py::reinterpret_steal<py::array>(
      numpy.PyArray_NewFromDescr_(numpy.PyArray_Type_, py::dtype::of<double>().release().ptr(), 2,
                                  shape, nullptr, nullptr, 0, nullptr));
  if (!result) throw py::error_already_set();
  if (network.predict(as_table(object), static_cast<double*>(result.mutable_data()), nullptr))
    return py::none();
  return result;
}

}  // namespace

void bind_network(py::module_& module) {
  using Rows = py::array_t<double, py::array::c_style | py::array::forcecast>;
  module.def("softmax", [](const Rows& outputs, double inverse_temperature, Index classes) {
    if (outputs.ndim() != 2 || outputs.shape(1) != classes - (classes == 2))
      throw std::invalid_argument("The outputs do not match the classes.");
    const Index rows = outputs.shape(0);
    Rows result({rows, classes});
    class_probabilities(Eigen::Map<const Matrix<double>>(outputs.data(), outputs.shape(1), rows),
                        inverse_temperature,
                        Eigen::Map<Matrix<double>>(result.mutable_data(), classes, rows));
    return result;
  });
  py::class_<Explainer>(module, "Explainer", py::module_local())
      .def(py::init([](const Network& network, const py::object& background) {
             const Table table = as_table(background);
             return run_released(1, 0, [&](ThreadPool& workers) {
               return std::make_unique<Explainer>(network, table, workers);
             });
           }),
           py::keep_alive<1, 2>())
      .def_readonly("base", &Explainer::base)
      .def("explain",
           [](const Explainer& explainer, const py::object& x, bool mapped, int threads) {
             return compute(explainer.network.encoding, explainer.width(), x, mapped, threads,
                            6 * explainer.network.multiplications(1),
                            [&](const Table& table, double* out, ThreadPool& workers) {
                              return explainer.explain(table, out, workers);
                            });
           });
  py::class_<Network>(module, "Network", py::module_local())
      .def(py::init(&make_network))
      .def("multiplications", &Network::multiplications)
      .def("repays_threads",
           [](const Network& network, Index rows) {
             return threads_worth_using(2, network.multiplications(rows)) > 1;
           })
      .def("predict_few", &predict_few)
      .def("predict", bind_output(&Network::predict, &Network::outputs))
      .def("hidden", bind_output(&Network::hidden, &Network::hidden_size))
      .def("encode", bind_output(&Network::encode, &Network::features));
}

}  // namespace growelm::GROWELM_SIMD
