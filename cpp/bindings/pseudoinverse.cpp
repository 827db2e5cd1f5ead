#include "growelm/solvers/pseudoinverse.hpp"

#include "bindings/common.hpp"

namespace growelm::GROWELM_SIMD {
namespace {

struct LockedPseudoinverse : Pseudoinverse {
  using Pseudoinverse::Pseudoinverse;

  // The GIL goes first: the lock's holder needs it to look for signals.
  template <class Work>
  auto in_turn(Work&& work) {
    const WithoutGil released;
    const std::lock_guard lock(mutex);
    return work();
  }

  std::mutex mutex;
};

template <class Method>
auto with_columns(Method method) {
  return [method](LockedPseudoinverse& self, const py::array& columns) {
    const Table table = as_table(columns);
    return self.in_turn([&] { return (self.*method)(table, check_signals); });
  };
}

// A read-only array over the buffer, which keeps its owner alive.
template <class Method>
auto view_of(Method method) {
  return [method](const py::object& owner) {
    auto& self = owner.cast<LockedPseudoinverse&>();
    const auto [data, rows, cols, stride] = self.in_turn([&] {
      const ConstBlock<double> part = (self.*method)();
      return std::tuple(part.data(), part.rows(), part.cols(), part.outerStride());
    });
    constexpr Index item = sizeof(double);
    py::array_t<double> view({rows, cols}, {item, item * stride}, data, owner);
    view.attr("flags").attr("writeable") = false;
    return view;
  };
}

}  // namespace

void bind_pseudoinverse(py::module_& module) {
  py::class_<LockedPseudoinverse>(module, "Pseudoinverse", py::module_local())
      .def(py::init([](const py::array& targets, Index capacity, int threads) {
        return std::make_unique<LockedPseudoinverse>(as_table(targets), capacity, threads);
      }))
      .def("append", with_columns(&Pseudoinverse::append))
      .def("gains", with_columns(&Pseudoinverse::gains))
      .def("append_best", with_columns(&Pseudoinverse::append_best))
      .def("H", view_of(&Pseudoinverse::H))
      .def("pinv_transposed", view_of(&Pseudoinverse::pinv_transposed))
      .def("coef", view_of(&Pseudoinverse::coef))
      .def("residual", view_of(&Pseudoinverse::residual));
}

}  // namespace growelm::GROWELM_SIMD
