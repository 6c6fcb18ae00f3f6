// -std=c++20
#include <coroutine>
#include <string>
#include <utility>
#include "check.h"

int alive, frames;
struct Guard { Guard() { ++alive; } Guard(const Guard&) { ++alive; } ~Guard() { --alive; } };

template <class T> struct Generator {
  struct promise_type {
    T value;
    static void* operator new(unsigned long size) { return ++frames, ::operator new(size); }
    static void operator delete(void* frame, unsigned long) { --frames, ::operator delete(frame); }
    Generator get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(T next) { value = std::move(next); return {}; }
    void return_void() {}
    void unhandled_exception() { throw; }
  };
  std::coroutine_handle<promise_type> handle;
  ~Generator() { handle.destroy(); }
  bool next() { handle.resume(); return !handle.done(); }
  T value() { return handle.promise().value; }
};
Generator<int> count(int from, const int& to, Guard) {
  Guard local;
  for (int n = from; n < to; ++n) { if (n == 13) throw n; co_yield n; }
}
struct Greeter { std::string word; Generator<std::string> greet(std::string name) { co_yield word; co_yield word + ", " + name; } };

struct Task {
  struct promise_type {
    int value; std::coroutine_handle<> waiter = std::noop_coroutine();
    struct Last : std::suspend_always { std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> own) noexcept { return own.promise().waiter; } };
    Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    Last final_suspend() noexcept { return {}; }
    void return_value(int result) { value = result; }
    void unhandled_exception() { value = -1; }
  };
  std::coroutine_handle<promise_type> handle;
  ~Task() { handle.destroy(); }
  auto operator co_await() {
    struct Awaiter {
      std::coroutine_handle<promise_type> handle;
      bool await_ready() { return false; }
      auto await_suspend(std::coroutine_handle<> waiter) { handle.promise().waiter = waiter; return handle; }
      int await_resume() { return handle.promise().value; }
    };
    return Awaiter{handle};
  }
};
Task fibonacci(int n) { if (n < 2) co_return n; co_return co_await fibonacci(n - 1) + co_await fibonacci(n - 2); }
Task failing() { co_await fibonacci(1); throw 1; }

int main() {
  int sum = 0, five = 5, twenty = 20;
  for (auto numbers = count(1, five, {}); numbers.next();) sum += numbers.value();
  { auto dropped = count(1, five, {}); dropped.next(); CHECK(alive == 2 && frames == 1); }
  try { auto unlucky = count(12, twenty, {}); while (unlucky.next()) {} } catch (int n) { sum += n; }
  CHECK(sum == 23 && alive == 0 && frames == 0);
  Greeter greeter{"a long enough greeting"}; auto greetings = greeter.greet("reader");
  CHECK(greetings.next() && greetings.next() && greetings.value() == "a long enough greeting, reader" && !greetings.next());
  Task task = fibonacci(10), failed = failing(); task.handle.resume(), failed.handle.resume();
  CHECK(task.handle.done() && task.handle.promise().value == 55 && failed.handle.promise().value == -1);
  return failures;
}
