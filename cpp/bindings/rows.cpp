#include "bindings/common.hpp"
#include "growelm/data/moments.hpp"
#include "growelm/data/sketches.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

Encoding make_encoding(Index columns, bool takes_missing, const ConstBlock<double>& features,
                       const Vector& lookup, const ConstBlock<double>& dials,
                       const ConstBlock<double>& usual, double limit) {
  if (features.cols() != 6 || !features.allFinite() ||
      (features.leftCols(2).array().abs() > 1e9).any() || dials.cols() != 5 || !dials.allFinite() ||
      (dials.col(0).array().abs() > 1e9).any() || usual.cols() != 3 || !(limit > 0))
    throw std::invalid_argument("The encoding's table of features is not well formed.");
  Encoding encoding{columns, takes_missing, {}, {lookup.begin(), lookup.end()}, {}, {}, limit};
  for (const auto& f : features.rowwise())
    encoding.features.push_back({static_cast<FeatureKind>(static_cast<int>(f[0])),
                                 static_cast<Index>(f[1]), f[2], f[3], f[4], f[5]});
  for (const auto& c : dials.rowwise())
    encoding.dials.push_back({static_cast<Index>(c[0]), c[1], c[2], c[3], c[4] != 0});
  for (const auto& range : usual.rowwise())
    encoding.usual.push_back({range[0], range[1], range[2] != 0});
  encoding.check();
  return encoding;
}

Table as_weights(const std::optional<py::array>& weights, Index rows) {
  const Table table = weights ? as_table(*weights) : Table{};
  if (weights && table.rows != rows) throw std::invalid_argument("There must be one weight a row.");
  return table;
}

BoundRows make_rows(const Problem& problem, const py::object& x, const py::object& y,
                    const std::optional<py::array>& weights, bool mapped) {
  const Table table = as_table(x, mapped);
  BoundRows rows{{problem, table, as_table(y), as_weights(weights, table.rows)},
                 py::make_tuple(x, y, weights)};
  if (rows.x.cols != rows.encoding.columns || rows.y.rows != rows.size() ||
      rows.y.cols != rows.targets.y_columns() ||
      rows.targets.scale.size() != rows.targets.outputs())
    throw std::invalid_argument("X, y and the encoding have shapes that do not match.");
  return rows;
}

py::tuple as_columns(const std::vector<DistinctRow>& found) {
  const auto column = [&](const auto& member) {
    using Value = std::decay_t<decltype(DistinctRow{}.*member)>;
    py::array_t<Value> out(static_cast<Index>(found.size()));
    for (std::size_t i = 0; i < found.size(); ++i) out.mutable_data()[i] = found[i].*member;
    return out;
  };
  return py::make_tuple(column(&DistinctRow::hash), column(&DistinctRow::row),
                        column(&DistinctRow::weight));
}

using MomentsTuple = std::tuple<double, Vector, Vector, Vector, Vector>;

MomentsTuple as_tuple(const Moments& moments) {
  return {moments.weight, moments.mean, moments.deviation, moments.low, moments.high};
}

Moments from_tuple(const MomentsTuple& parts, Index columns) {
  const auto& [weight, mean, deviation, low, high] = parts;
  for (const Vector* part : {&mean, &deviation, &low, &high})
    if (part->size() != columns)
      throw std::invalid_argument("The chunks have different numbers of columns.");
  return {weight, mean, deviation, low, high};
}

py::tuple sketch(const BoundRows& rows, Index uniform_size, Index far_size, int threads) {
  const Sketches found = run_released(threads, rows.multiplications(0), [&](ThreadPool& workers) {
    return sketch_rows(rows, uniform_size, far_size, workers);
  });
  return py::make_tuple(as_columns(found.uniform), as_columns(found.far));
}

}  // namespace

void bind_rows(py::module_& module) {
  py::class_<Encoding>(module, "Encoding", py::module_local()).def(py::init(&make_encoding));

  py::enum_<TargetKind>(module, "TargetKind", py::module_local())
      .value("values", TargetKind::values)
      .value("classes", TargetKind::classes)
      .value("labels", TargetKind::labels);
  py::class_<Targets>(module, "Targets", py::module_local())
      .def(py::init<TargetKind, Vector, Vector>());
  py::class_<Problem>(module, "Problem", py::module_local())
      .def(py::init<Encoding, Targets, bool, double, bool>(), "encoding"_a, "targets"_a,
           py::kw_only(), "intercept"_a, "weight_unit"_a, "links"_a);
  py::class_<BoundRows>(module, "Rows", py::module_local())
      .def(py::init(&make_rows), "problem"_a, "x"_a, "y"_a, "weights"_a, py::kw_only(), "mapped"_a)
      .def("sketch", &sketch);

  module.def(
      "column_moments",
      [](const py::object& array, const std::optional<py::array>& weights, const std::string& name,
         int threads, bool mapped) {
        const Table table = as_table(array, mapped), shares = as_weights(weights, table.rows);
        const Moments moments =
            run_released(threads, table.is_sparse() ? 0 : 32.0 * table.rows * table.cols,
                         [&](ThreadPool& workers) {
                           return column_moments(table, shares, name.c_str(), workers);
                         });
        return as_tuple(moments);
      },
      "table"_a, "weights"_a, "name"_a, "threads"_a, py::kw_only(), "mapped"_a = false);

  module.def("take_rows", [](const py::array& array, const std::vector<Index>& rows, bool mapped) {
    const Table table = as_table(array, mapped);
    py::array_t<double> out({static_cast<Index>(rows.size()), table.cols});
    table.take(rows, out.mutable_data());
    return out;
  });

  module.def("merge_moments", [](const MomentsTuple& first, const MomentsTuple& second) {
    const Index columns = std::get<1>(first).size();
    Moments total = from_tuple(first, columns);
    total.merge(from_tuple(second, columns));
    return as_tuple(total);
  });
}

}  // namespace growelm::GROWELM_SIMD
