// C++20 generators and tasks: promises, symmetric transfer, exceptions, early destruction and over-aligned locals.
#include <coroutine>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <utility>

struct Tracer {
  const char *name;
  explicit Tracer(const char *name) : name(name) { std::printf("construct %s\n", name); }
  Tracer(const Tracer &other) : name(other.name) { std::printf("copy %s\n", name); }
  ~Tracer() { std::printf("destroy %s\n", name); }
};

static int live_frame_count;

struct CountedFrame {
  static void *operator new(std::size_t size) { return live_frame_count++, std::malloc(size); }
  static void operator delete(void *frame) { live_frame_count--, std::free(frame); }
};

template <class Value> struct Generator {
  struct promise_type : CountedFrame {
    Value value;
    Generator get_return_object() { return {Handle::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(Value next) { return value = next, std::suspend_always{}; }
    void return_void() {}
    void unhandled_exception() { throw; }
  };
  using Handle = std::coroutine_handle<promise_type>;
  Handle handle;
  ~Generator() { handle.destroy(); }
  bool advance() { return handle.resume(), !handle.done(); }
  Value get_value() { return handle.promise().value; }
};

struct Task {
  struct promise_type;
  using Handle = std::coroutine_handle<promise_type>;
  struct FinalAwaiter : std::suspend_always {
    std::coroutine_handle<> await_suspend(Handle handle) noexcept { return handle.promise().continuation; }
  };
  struct promise_type : CountedFrame {
    long result;
    std::exception_ptr exception;
    std::coroutine_handle<> continuation = std::noop_coroutine();
    Task get_return_object() { return {Handle::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    FinalAwaiter final_suspend() noexcept { return {}; }
    void return_value(long value) { result = value; }
    void unhandled_exception() { exception = std::current_exception(); }
  };
  Handle handle;
  ~Task() { handle.destroy(); }
  bool await_ready() { return false; }
  Handle await_suspend(std::coroutine_handle<> caller) { return handle.promise().continuation = caller, handle; }
  long await_resume() {
    if (handle.promise().exception) std::rethrow_exception(handle.promise().exception);
    return handle.promise().result;
  }
  long run_to_completion() { return handle.resume(), await_resume(); }
};

// Frees its frame before the ramp returns. The result is converted from the return object only then.
struct Eager {
  struct Proxy {
    int *source;
    operator Eager() { return {*source}; }
  };
  struct promise_type : CountedFrame {
    static inline int result;
    Proxy get_return_object() { return {&result}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_value(int value) { result = value; }
    void unhandled_exception() {}
  };
  int value;
};

struct ConditionalAwaiter : std::suspend_always {
  bool suspends;
  bool await_suspend(std::coroutine_handle<>) { return suspends; }
};

struct Large {
  long elements[9];
};

Generator<long double> generate_powers(Large factors, Tracer argument) {
  Tracer local("local");
  long double power = 1;
  for (long factor : factors.elements) co_yield power *= factor;
}

Generator<int> generate_then_throw() {
  alignas(64) char buffer[64] = {7};
  Tracer local("before throw");
  co_yield buffer[0];
  co_await ConditionalAwaiter{{}, false};
  co_yield buffer[0] + int(reinterpret_cast<std::uintptr_t>(buffer) % 64);
  throw 5;
}

Task return_value(long value) {
  if (value < 0) throw value;
  co_return value;
}

// Overflows the stack unless symmetric transfer is a tail call.
Task sum_range(long count) {
  long sum = 0;
  for (long index = 0; index < count; index++) sum += co_await return_value(index);
  co_return sum;
}

Task catch_exception() {
  try {
    Tracer local("in try");
    co_return co_await return_value(1) + co_await return_value(-4);
  } catch (long value) {
    co_return value * 100;
  }
}

Eager double_value(int value) {
  co_await ConditionalAwaiter{{}, false};
  co_return value * 2;
}

int main() {
  for (int limit : {0, 3, 100}) {
    auto powers = generate_powers({{1, 2, 3, 4, 5, 6, 7, 8, 9}}, Tracer("argument"));
    for (int index = 0; index < limit && powers.advance(); index++) std::printf("%Lg\n", powers.get_value());
  }
  {
    auto values = generate_then_throw();
    try {
      while (values.advance()) std::printf("%d\n", values.get_value());
    } catch (int value) {
      std::printf("caught %d, done %d\n", value, values.handle.done());
    }
  }
  std::printf("%ld\n", sum_range(1000000).run_to_completion());
  std::printf("%ld\n", catch_exception().run_to_completion());
  std::printf("%d\n", double_value(21).value);
  std::printf("live frames: %d\n", live_frame_count);
}
