// Conversions shared by the binding files.
#pragma once

#include <pybind11/eigen.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "bindings/gil.hpp"
#include "growelm/passes/passes.hpp"

namespace growelm::GROWELM_SIMD {

using namespace py::literals;

// A SparseRows of python/growelm/_data/sparse.py, which has checked the entries' places.
inline Table as_sparse_table(py::handle rows) {
  using Integers = py::array_t<std::int64_t, py::array::c_style>;
  const auto in_place = [&](const char* name, auto like) {
    const py::object part = rows.attr(name);
    if (!decltype(like)::check_(part)) throw py::type_error("A sparse table has the wrong types.");
    return py::reinterpret_borrow<decltype(like)>(part);
  };
  Table table;
  std::tie(table.rows, table.cols) = rows.attr("shape").cast<std::pair<Index, Index>>();
  table.starts = in_place("starts", Integers()).data();
  table.places = in_place("places", Integers()).data();
  table.values = in_place("values", py::array_t<double, py::array::c_style>()).data();
  return table;
}

// A 1-D array is one column. `given` must outlive the table.
inline Table as_table(py::handle given, bool mapped = false) {
  if (!py::isinstance<py::array>(given)) {
    if (!py::hasattr(given, "texts")) return as_sparse_table(given);
    // TextRows of python/growelm/_data/texts.py.
    Table table = as_table(given.attr("numbers"));
    const py::object texts = given.attr("texts");
    const auto starts = py::reinterpret_borrow<py::array_t<std::int64_t>>(texts.attr("starts"));
    table.texts = texts.attr("data").cast<std::string_view>().data();
    table.text_starts = starts.data(), table.n_texts = starts.size() - 1;
    return table;
  }
  const auto array = py::reinterpret_borrow<py::array>(given);
  const py::dtype dtype = array.dtype();
  const bool native = dtype.byteorder() == '=' || dtype.byteorder() == '|';
  const auto reader = native ? Table::reader_for(dtype.kind(), dtype.itemsize()) : Table::Reader{};
  if (!reader.run || array.ndim() < 1 || array.ndim() > 2)
    throw py::type_error("Expected a numeric array of one or two dimensions.");
  const bool flat = array.ndim() == 1;
  return {static_cast<const char*>(array.data()),
          array.shape(0),
          flat ? 1 : array.shape(1),
          array.strides(0),
          flat ? 0 : array.strides(1),
          reader,
          mapped};
}

// Rows, with the arrays that they point into.
struct BoundRows : Rows {
  py::tuple arrays;

  double multiplications(Index nodes) const {
    const auto width = static_cast<double>(nodes + 8);
    return static_cast<double>(size()) * width *
           (width / 2 + static_cast<double>(encoding.size()) + 24);
  }
};

// Rows elsewhere. `passes` follows the Passes protocol of python/growelm/_fit/passes.py.
RowSource remote_source(py::handle passes, const Layout& layout, double total_weight);

inline void check_units(const Vector& units, const Layout& layout) {
  if (units.size() > 0 && units.size() != layout.outputs)
    throw std::invalid_argument("There must be one unit an output, or none.");
}

void bind_rows(py::module_& module);
void bind_network(py::module_& module);
void bind_factor(py::module_& module);
void bind_fit(py::module_& module);
void bind_boosting(py::module_& module);
void bind_distil(py::module_& module);
void bind_pseudoinverse(py::module_& module);
void bind_passes(py::module_& module);

}  // namespace growelm::GROWELM_SIMD
