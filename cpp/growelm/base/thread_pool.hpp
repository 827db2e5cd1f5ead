// A thread pool for one call. No thread outlives the call, so a later fork() is safe.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

#include "growelm/base/matrix.hpp"

namespace growelm::GROWELM_SIMD {

// Starting a thread costs about as much as a million multiplications; small jobs stay serial.
int threads_worth_using(int allowed, double multiplications);

class ThreadPool {
 public:
  // `poll` runs now and then on the constructing thread, and throws to abandon the work.
  explicit ThreadPool(int size, std::function<void()> poll = {},
                      std::chrono::milliseconds poll_interval = std::chrono::milliseconds(50));
  ~ThreadPool();

  int size() const { return size_; }

  // Calls task(worker) once for every worker. The first exception is thrown again here.
  template <class Task>
  void run(Task&& task) {
    if (size_ == 1) return task(0);
    dispatch(&task, [](void* erased, int worker) {
      (*static_cast<std::remove_reference_t<Task>*>(erased))(worker);
    });
  }

  // Calls visit(worker, first_row, n_rows) for every tile. Each worker has a fixed run of tiles,
  // so that sums come out the same in every run.
  template <class Visit>
  void for_tiles(Index rows, Index tile_rows, Visit&& visit) {
    const Index tiles = ceil_div(rows, tile_rows);
    run([&](int worker) {
      for (Index tile = tiles * worker / size_; tile < tiles * (worker + 1) / size_; ++tile) {
        checkpoint();
        visit(worker, tile * tile_rows, std::min(tile_rows, rows - tile * tile_rows));
      }
    });
  }

  // Calls visit(first, count) for each part of [0, total), on whichever worker is free, so the
  // parts must not share outputs. Below some `multiplications` in all, sharing costs more than it
  // saves.
  template <class Visit>
  void for_parts(Index total, Index part, double multiplications, Visit&& visit) {
    std::atomic<Index> next{0};
    auto work = [&](int) {
      for (Index first; (first = next.fetch_add(part)) < total;) {
        checkpoint();
        visit(first, std::min(part, total - first));
      }
    };
    multiplications < 5e5 ? work(0) : run(work);
  }

  // out = the sum of what visit(worker, item, sum) adds to `sum`, over the items below `total`.
  // Each worker sums a run of items, and the runs join `out` in their order. They depend on `total`
  // alone, so the result has the same bits on any number of threads.
  template <class Visit>
  void sum_over(Index total, Block<double> out, Visit&& visit) {
    const Index length = std::max<Index>(2, ceil_div(total, 64));
    std::atomic<Index> next{0}, summed{0};
    out.setZero();
    auto work = [&](int worker) {
      for (Index first; (first = next.fetch_add(length)) < total; summed = first + length) {
        Block<double> sum =
            first == 0 ? out : Block<double>(sums_[worker].setZero(out.rows(), out.cols()));
        for (Index item = first; item < std::min(first + length, total); ++item) {
          checkpoint();
          visit(worker, item, sum);
        }
        for (; summed != first; std::this_thread::yield()) checkpoint();
        if (first > 0) out += sum;
      }
    };
    total <= length ? work(0) : run(work);
  }

  // Long loops call this on any thread; it throws if the work has been abandoned.
  void checkpoint();

 private:
  using Call = void (*)(void*, int);
  void dispatch(void* task, Call call);
  void serve(int worker);
  void dismiss();
  template <class Action>
  void record_failure_of(Action&& action);

  const int size_;
  const std::thread::id owner_ = std::this_thread::get_id();
  const std::function<void()> poll_;
  const std::chrono::milliseconds poll_interval_;
  std::chrono::steady_clock::time_point last_poll_ = std::chrono::steady_clock::now();

  std::vector<Matrix<double>> sums_ = std::vector<Matrix<double>>(size_);
  std::vector<std::thread> threads_;
  std::mutex mutex_;
  std::condition_variable started_, finished_;
  std::atomic<std::uint64_t> round_{0};
  std::atomic<int> busy_{0};
  std::atomic<bool> failed_{false};
  std::exception_ptr failure_;
  void* task_ = nullptr;
  Call call_ = nullptr;  // null in a new round: leave
};

}  // namespace growelm::GROWELM_SIMD
