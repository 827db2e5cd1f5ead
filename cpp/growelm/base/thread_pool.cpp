// A fork-join thread pool, whose threads spin briefly before they sleep.
#include "growelm/base/thread_pool.hpp"

#include <utility>

namespace growelm::GROWELM_SIMD {
namespace {

struct Abandoned {};

// Rounds follow each other closely, and waking a sleeping thread takes longer than a short wait.
template <class Ready>
void spin_briefly(Ready ready) {
  const auto until = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
  while (!ready() && std::chrono::steady_clock::now() < until) std::this_thread::yield();
}

}  // namespace

int threads_worth_using(int allowed, double multiplications) {
  return static_cast<int>(std::clamp(multiplications / 8e6, 1.0, 1.0 * std::max(allowed, 1)));
}

ThreadPool::ThreadPool(int size, std::function<void()> poll,
                       std::chrono::milliseconds poll_interval)
    : size_(size), poll_(std::move(poll)), poll_interval_(poll_interval) {
  packing_workspace();
  try {
    for (int worker = 1; worker < size; ++worker)
      threads_.emplace_back(&ThreadPool::serve, this, worker);
  } catch (...) {
    dismiss();
    throw;
  }
}

ThreadPool::~ThreadPool() { dismiss(); }

void ThreadPool::dismiss() {
  if (threads_.empty()) return;
  {
    std::lock_guard lock(mutex_);
    call_ = nullptr;
    ++round_;
  }
  started_.notify_all();
  for (auto& thread : threads_) thread.join();
}

void ThreadPool::checkpoint() {
  if (failed_.load(std::memory_order_relaxed)) throw Abandoned{};
  if (!poll_ || std::this_thread::get_id() != owner_) return;
  const auto now = std::chrono::steady_clock::now();
  if (now - last_poll_ < poll_interval_) return;
  last_poll_ = now;
  poll_();
}

template <class Action>
void ThreadPool::record_failure_of(Action&& action) {
  try {
    action();
  } catch (...) {
    std::lock_guard lock(mutex_);
    if (!failed_.exchange(true)) failure_ = std::current_exception();
  }
}

void ThreadPool::serve(int worker) {
  record_failure_of(packing_workspace);
  for (std::uint64_t served = 0;; ++served) {
    const auto called = [&] { return round_ != served; };
    spin_briefly(called);
    {
      std::unique_lock lock(mutex_);
      started_.wait(lock, called);
    }
    if (!call_) return;
    record_failure_of([&] { call_(task_, worker); });
    std::lock_guard lock(mutex_);
    if (--busy_ == 0) finished_.notify_one();
  }
}

void ThreadPool::dispatch(void* task, Call call) {
  {
    std::lock_guard lock(mutex_);
    task_ = task;
    call_ = call;
    busy_ = size_ - 1;
    ++round_;
  }
  started_.notify_all();
  record_failure_of([&] { call(task, 0); });
  const auto idle = [&] { return busy_ == 0; };
  spin_briefly(idle);
  while (!idle()) {
    record_failure_of([&] { checkpoint(); });
    std::unique_lock lock(mutex_);
    finished_.wait_for(lock, std::chrono::milliseconds(20), idle);
  }
  if (failed_.exchange(false)) std::rethrow_exception(std::exchange(failure_, nullptr));
}

}  // namespace growelm::GROWELM_SIMD
