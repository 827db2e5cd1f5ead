// Giving up the GIL, and taking it back. While the interpreter exits, a daemon thread that asks for
// the GIL is unwound by force, which aborts the process at the first destructor that cannot throw.
// So every call that may take the GIL goes through `unless_exiting`, which parks the thread there.
#pragma once

#include <pybind11/pybind11.h>

#include "growelm/base/thread_pool.hpp"

namespace growelm::GROWELM_SIMD {

namespace py = pybind11;

// `call` must not throw.
template <class Call>
EIGEN_DONT_INLINE auto unless_exiting(Call call) {
  struct Park {
    ~Park() {
      while (is_unwound) std::this_thread::sleep_for(std::chrono::hours(1));
    }
    bool is_unwound = true;
  } park;
  const auto result = call();
  park.is_unwound = false;
  return result;
}

inline thread_local PyThreadState* released_state;
inline void release_gil() { released_state = PyEval_SaveThread(); }
inline void take_gil() {
  unless_exiting([] { return PyEval_RestoreThread(released_state), 0; });
}

template <void (*Enter)(), void (*Leave)()>
struct Scope {
  Scope() { Enter(); }
  ~Scope() { Leave(); }
};
using WithoutGil = Scope<release_gil, take_gil>;
using WithGilAgain = Scope<take_gil, release_gil>;  // only inside a WithoutGil of this thread

template <class... Arguments>
py::object call_python(py::handle function, const Arguments&... arguments) {
  const py::tuple packed = py::make_tuple(arguments...);
  PyObject* result =
      unless_exiting([&] { return PyObject_CallObject(function.ptr(), packed.ptr()); });
  if (!result) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

// Lets Ctrl-C through from code that runs without the GIL.
inline void check_signals() {
  const WithGilAgain gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

// Runs work(workers) without the GIL, on as many of `threads` as the job repays.
template <class Work>
auto run_released(int threads, double multiplications, Work&& work) {
  const WithoutGil released;
  ThreadPool workers(threads_worth_using(threads, multiplications), check_signals);
  return work(workers);
}

}  // namespace growelm::GROWELM_SIMD
