// Each thread's stack of personas, and user-level progress, which runs their tasks.
#include "pgas/personas.hpp"

#include <sched.h>

#include "pgas/blocks.hpp"
#include "pgas/runtime.hpp"

namespace weft::pgas {
namespace {

using upcxx::persona;
using upcxx::persona_scope;
using upcxx::detail::scope_state;
using upcxx::detail::task;

// Room for a scope that has no block to end it.
struct ScopeRoom {
  persona_scope& scope() { return *std::launder(reinterpret_cast<persona_scope*>(bytes)); }

  alignas(persona_scope) std::byte bytes[sizeof(persona_scope)];
};

struct ThreadState {
  scope_state* top;  // null until the thread first needs a persona
  persona* current;
  bool is_in_callback;
  unsigned idle_calls;  // it may wrap
  int work_until_trim;
  persona own;
  ScopeRoom bottom;
};

[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadState this_thread{};
constinit persona master;
ScopeRoom initial_scope;

ThreadState& thread_state() {
  if (!this_thread.top) [[unlikely]]
    new (this_thread.bottom.bytes) persona_scope(this_thread.own);
  return this_thread;
}

bool is_held(const upcxx::detail::persona_state& target) {
  return target.holder.load(std::memory_order_relaxed) == &this_thread;
}

void append(persona& to, task* first, task* last) {
  (to.first ? to.last->next : to.first) = first;
  to.last = last;
}

void collect_from_others(persona& held) {
  if (!held.from_others.load(std::memory_order_relaxed)) return;
  task* const newest = held.from_others.exchange(nullptr, std::memory_order_acquire);
  task* oldest = nullptr;
  for (task* next = newest; next;) oldest = std::exchange(next, std::exchange(next->next, oldest));
  append(held, oldest, newest);
}

bool has_tasks(const ThreadState& thread) {
  for (const scope_state* scope = thread.top; scope; scope = scope->below)
    if (scope->held->first || scope->held->from_others.load(std::memory_order_relaxed)) return true;
  return false;
}

// Trimming walks the list of spare blocks, so it is done after much work, of which a task is one unit.
void count_work(ThreadState& thread, int units) {
  if ((thread.work_until_trim -= units) > 0) return;
  thread.work_until_trim = 16384;
  trim_spare_blocks();
}

// What these tasks enqueue waits for the next call, so that this one ends.
void run_tasks(ThreadState& thread) {
  const profile::Interlude interlude;
  persona* const current = thread.current;
  thread.is_in_callback = true;
  for (scope_state* scope = thread.top; scope; scope = scope->below) {
    if (!scope->has_acquired) continue;
    collect_from_others(*(thread.current = scope->held));
    for (task* next = std::exchange(scope->held->first, nullptr); next;) {
      task* const due = std::exchange(next, next->next);
      due->run(due);
      count_work(thread, 1);
    }
  }
  thread.is_in_callback = false;
  thread.current = current;
}

// Returns after one round of progress if there are tasks, and else when something has happened.
void make_progress(Runtime& runtime, ThreadState& thread) {
  runtime.sweep();
  if (has_tasks(thread)) {
    runtime.engine.poll(pgas_context);
    runtime.sweep();
  } else if (!runtime.mailbox.catch_answer()) {
    runtime.engine.wait(pgas_context, [&] { return has_tasks(thread) || runtime.sweep(); });
  }
  run_tasks(thread);
}

}  // namespace

void acquire_master_persona() { new (initial_scope.bytes) persona_scope(master); }

void release_master_persona() {
  if (this_thread.top == &initial_scope.scope()) initial_scope.scope().~persona_scope();
}

void require_master_persona() {
  if (!is_held(master)) fail(ErrorClass::other, "a collective was called by a thread without the master persona");
}

void require_no_callback() {
  if (this_thread.is_in_callback)
    fail(ErrorClass::other, "called inside a callback, where no progress is made: use future::then");
}

void wait_until(Runtime& runtime, upcxx::progress_level level, const std::function<bool()>& done) {
  ThreadState& thread = thread_state();
  // Futures are also dropped outside tasks.
  count_work(thread, 128);
  const bool runs_tasks = level == upcxx::progress_level::user;
  while (!done()) {
    runtime.engine.wait(pgas_context, [&] { return (runs_tasks && has_tasks(thread)) || done() || runtime.sweep(); });
    if (runs_tasks) {
      do run_tasks(thread);
      while (!has_tasks(thread) && runtime.mailbox.catch_answer());
    }
    runtime.engine.serve(pgas_context);
    runtime.sweep();
  }
}

}  // namespace weft::pgas

namespace upcxx {

using namespace weft::pgas;

persona& master_persona() noexcept { return master; }
persona& current_persona() noexcept { return *thread_state().current; }
persona& default_persona() noexcept { return thread_state().own; }
persona_scope& top_persona_scope() noexcept { return static_cast<persona_scope&>(*thread_state().top); }
persona_scope& default_persona_scope() noexcept { return thread_state().bottom.scope(); }
bool in_progress() noexcept { return this_thread.is_in_callback; }

void liberate_master_persona() noexcept {
  if (this_thread.top != &initial_scope.scope())
    detail::fatal(
        "upcxx::liberate_master_persona: only the thread that called upcxx::init may call it, once, with no scope of "
        "its own");
  release_master_persona();
}

void progress(progress_level level) noexcept {
  ThreadState& thread = thread_state();
  // Personas pass LPCs to each other even while UPC++ is not initialised.
  if (running.load(std::memory_order_relaxed))
    measured("progress", [](Runtime& runtime) {
      runtime.engine.poll(pgas_context);
      runtime.sweep();
    });
  if (level == progress_level::user && !thread.is_in_callback && has_tasks(thread)) {
    thread.idle_calls = 0;
    run_tasks(thread);
  } else if (++thread.idle_calls % 256 == 0) {
    // Programs spin on this, often with more threads than cores.
    sched_yield();
  }
}

bool progress_required(persona_scope&) noexcept {
  return guard("progress_required",
               [](Runtime& runtime) { return runtime.mailbox.needs_sender() || runtime.transfers.holds_letters(); });
}

void discharge(persona_scope& bottom) noexcept {
  measured("discharge", [&](Runtime& runtime) {
    require_no_callback();
    wait_until(runtime, progress_level::internal, [&] { return !progress_required(bottom); });
  });
}

void detail::wait_for_work() noexcept {
  measured("future::wait", [](Runtime& runtime) {
    require_no_callback();
    make_progress(runtime, thread_state());
  });
}

void detail::enqueue(persona& target, task* work) noexcept {
  if (is_held(target)) {
    collect_from_others(target);
    work->next = nullptr;
    return append(target, work, work);
  }
  work->next = target.from_others.load(std::memory_order_relaxed);
  while (!target.from_others.compare_exchange_weak(work->next, work)) {
  }
  if (Runtime* const runtime = running.load(std::memory_order_acquire)) runtime->engine.wake();
}

bool detail::is_active(const persona_state& state) noexcept {
  thread_state();
  return is_held(state);
}

void detail::push_scope(scope_state& scope, persona& held) noexcept {
  const bool is_bottom = &scope == &this_thread.bottom.scope();
  ThreadState& thread = is_bottom ? this_thread : thread_state();
  const void* holder = nullptr;
  const bool has_acquired = held.holder.compare_exchange_strong(holder, &thread);
  if (!has_acquired && holder != &thread) fatal("upcxx::persona_scope: the persona is active on another thread");
  scope = {&held, thread.current, thread.top, has_acquired};
  thread.top = &scope;
  thread.current = &held;
}

void detail::pop_scope(scope_state& scope) noexcept {
  if (this_thread.top != &scope)
    fatal("upcxx::persona_scope: scopes must end in the reverse order, on their own thread");
  if (scope.has_acquired) scope.held->holder.store(nullptr, std::memory_order_release);
  this_thread.top = scope.below;
  this_thread.current = scope.previous;
}

void detail::move_scope(scope_state& from, scope_state& to) noexcept {
  to = std::exchange(from, {});
  for (scope_state** link = &this_thread.top; *link; link = &(*link)->below)
    if (*link == &from) *link = &to;
}

}  // namespace upcxx
