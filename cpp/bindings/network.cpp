#include "growelm/model/network.hpp"

#include "bindings/common.hpp"
#include "growelm/model/explainer.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

using Output = bool (Network::*)(const Table&, double*, Team*) const;

std::vector<Box> as_boxes(const ConstBlock<double>& table) {
  if (table.cols() != 5 || !table.allFinite() || (table.leftCols(3).array().abs() > 1e9).any())
    throw std::invalid_argument("The network's table of boxes is not well formed.");
  std::vector<Box> boxes;
  for (const auto& b : table.rowwise())
    boxes.push_back({static_cast<Index>(b[0]), static_cast<Index>(b[1]), static_cast<Index>(b[2]),
                     b[3], b[4] != 0});
  return boxes;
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
  const bool unusual = run_released(threads, work_of_a_row * static_cast<double>(table.rows),
                                    [&](Team& team) { return write(table, out, team); });
  return py::make_tuple(result, unusual);
}

py::tuple compute(const Network& network, Output output, Index width, const py::object& x,
                  bool mapped, int threads) {
  return compute(network.encoding(), width, x, mapped, threads, network.multiplications(1),
                 [&](const Table& table, double* out, Team& team) {
                   return (network.*output)(table, out, &team);
                 });
}

// The short way for a few rows of usual values in a plain float array; None for anything else.
// Every microsecond counts here, so it keeps the GIL and starts no team.
py::object predict_few(const Network& network, py::handle object) {
  const auto& numpy = py::detail::npy_api::get();
  if (Py_TYPE(object.ptr()) != numpy.PyArray_Type_) return py::none();
  const auto x = py::reinterpret_borrow<py::array>(object);
  if (x.ndim() != 2 || x.shape(1) != network.encoding().columns || x.shape(0) == 0 ||
      network.multiplications(x.shape(0)) > 1e6 ||
      !(py::array_t<double>::check_(x) || py::array_t<float>::check_(x)))
    return py::none();
  Py_intptr_t shape[] = {x.shape(0), network.outputs()};
  auto result = py::reinterpret_steal<py::array>(
      numpy.PyArray_NewFromDescr_(numpy.PyArray_Type_, py::dtype::of<double>().release().ptr(), 2,
                                  shape, nullptr, nullptr, 0, nullptr));
  if (!result) throw py::error_already_set();
  if (network.predict(as_table(x), static_cast<double*>(result.mutable_data()), nullptr))
    return py::none();
  return result;
}

}  // namespace

void bind_network(py::module_& module) {
  py::enum_<Link>(module, "Link", py::module_local())
      .value("identity", Link::identity)
      .value("log", Link::log);
  py::class_<Explainer>(module, "Explainer", py::module_local())
      .def(py::init([](const Encoding& encoding, const std::string& activation,
                       const ConstBlock<double>& nodes, const ConstBlock<double>& boxes,
                       const ConstBlock<double>& coef, const Vector& intercept,
                       const py::array& background) {
        const Table table = as_table(background);
        if (nodes.rows() != encoding.size() + 1 || coef.cols() != intercept.size())
          throw std::invalid_argument("The network's arrays have shapes that do not match.");
        return run_released(1, 0, [&](Team& team) {
          return std::make_unique<Explainer>(encoding, find_named(activations(), activation), nodes,
                                             as_boxes(boxes), coef, intercept, table, team);
        });
      }))
      .def_property_readonly("base", [](const Explainer& explainer) { return explainer.base(); })
      .def("explain",
           [](const Explainer& explainer, const py::object& x, bool mapped, int threads) {
             return compute(explainer.encoding(), explainer.width(), x, mapped, threads,
                            explainer.multiplications(),
                            [&](const Table& table, double* out, Team& team) {
                              return explainer.explain(table, out, team);
                            });
           });
  py::class_<Network>(module, "Network", py::module_local())
      .def(py::init([](const Encoding& encoding, const std::string& activation,
                       const Eigen::Ref<const RowMajorMatrix>& nodes,
                       const ConstBlock<double>& boxes, const ConstBlock<double>& coef,
                       const Vector& intercept, Link link, Precision precision) {
        return std::make_unique<Network>(encoding, find_named(activations(), activation),
                                         nodes.transpose(), as_boxes(boxes), coef, intercept, link,
                                         precision);
      }))
      .def("multiplications", &Network::multiplications)
      .def("repays_threads",
           [](const Network& network, Index rows) {
             return threads_worth_using(2, network.multiplications(rows)) > 1;
           })
      .def("predict_few", &predict_few)
      .def("predict",
           [](const Network& network, const py::object& x, bool mapped, int threads) {
             return compute(network, &Network::predict, network.outputs(), x, mapped, threads);
           })
      .def("hidden",
           [](const Network& network, const py::object& x, bool mapped, int threads) {
             return compute(network, &Network::hidden, network.nodes(), x, mapped, threads);
           })
      .def("encode", [](const Network& network, const py::object& x, bool mapped, int threads) {
        return compute(network, &Network::encode, network.features(), x, mapped, threads);
      });
}

}  // namespace growelm::GROWELM_SIMD
