#include "profile/call_paths.hpp"

#include <link.h>
#include <pthread.h>
#include <unwind.h>

#include <filesystem>
#include <span>

namespace weft::profile {
namespace {

// UPC++'s templates are compiled into the program, and take up frames there.
std::size_t depth_for(Interface interface) { return interface == Interface::upcxx ? 12 : 5; }

struct Step {
  const void* return_address;
  std::ptrdiff_t next_slot = 0;
};

struct Unwinding {
  Caller caller;
  std::size_t depth;
  std::vector<Step> steps;
  const void* const* frame = nullptr;  // where that of the last step begins; null within Weft
};

// On x86-64 a return address is the last word of a frame. Elsewhere it is anywhere in it.
[[gnu::no_sanitize_address]] _Unwind_Reason_Code take_step(_Unwind_Context* context, void* erased) {
  auto& [caller, depth, steps, frame] = *static_cast<Unwinding*>(erased);
  const auto* const address = reinterpret_cast<const void*>(_Unwind_GetIP(context));
  const auto* const end = reinterpret_cast<const void* const*>(_Unwind_GetCFA(context));
  if (!frame) {
    if (address == caller.address) frame = end;
    return _URC_NO_REASON;
  }
  if (!address || steps.size() == depth) return _URC_END_OF_STACK;
  constexpr std::ptrdiff_t largest_frame = 1 << 28;
  if (end - frame > largest_frame) return _URC_END_OF_STACK;
  for (const void* const* slot = end - 1; slot >= frame; --slot) {
    if (*slot != address) continue;
    steps.back().next_slot = slot - caller.frame;
    steps.push_back({address});
    frame = end;
    return _URC_NO_REASON;
  }
  return _URC_END_OF_STACK;
}

struct Search {
  std::uintptr_t address;
  std::optional<std::string> object;
};

// Unlike dladdr, this does not go through the symbols.
int search_object(dl_phdr_info* object, std::size_t, void* erased) {
  Search& search = *static_cast<Search*>(erased);
  const std::uintptr_t address = search.address - object->dlpi_addr;
  for (const ElfW(Phdr) & segment : std::span(object->dlpi_phdr, object->dlpi_phnum))
    if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_memsz)
      search = {address, *object->dlpi_name ? object->dlpi_name : "/proc/self/exe"};
  return search.object.has_value();
}

}  // namespace

void CallPaths::move_to_this_thread() {
  void* begin = nullptr;
  std::size_t size = 0;
  if (pthread_attr_t attributes; pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &begin, &size);
    pthread_attr_destroy(&attributes);
  }
  stack_begin_ = static_cast<const void* const*>(begin);
  stack_end_ = reinterpret_cast<const void* const*>(static_cast<char*>(begin) + size);
}

void CallPaths::locate(Path& path) {
  // The call is just before where it returns to.
  Search search{reinterpret_cast<std::uintptr_t>(path.return_address) - 1};
  if (!dl_iterate_phdr(search_object, &search)) return;
  const auto [known, is_new] = objects_.try_emplace(*search.object);
  if (std::error_code missing; is_new)
    known->second =
        ledger_.number_of(&RankPage::objects, std::filesystem::weakly_canonical(known->first, missing).string());
  path.object = known->second;
  path.address = search.address;
}

int CallPaths::add(Path path) {
  if (last_ + 1 == ThreadPage::most_paths) return 0;
  locate(path);
  path.number = ++last_;
  page_.paths[last_] = path;
  return page_.last_path = entry(path.key, path.return_address) = last_;
}

[[gnu::noinline]] int CallPaths::learn(Interface interface, const char* function, Caller caller) {
  if (const int known = entry(function, nullptr); known != 0 && is_full()) return known;
  Unwinding unwinding{caller, is_crowded() ? 2 : depth_for(interface), {{is_full() ? nullptr : caller.address}}};
  if (!is_full() && slots_above(caller.frame) > 0) _Unwind_Backtrace(take_step, &unwinding);

  Path next{.key = function, .is_about_files = is_about_files(function)};
  next.function =
      ledger_.number_of(&RankPage::functions, text("{}{}", interface == Interface::upcxx ? "upcxx::" : "", function));
  for (const Step& step : unwinding.steps) {
    next.return_address = step.return_address;
    next.next_slot = step.next_slot;
    const int known = entry(next.key, next.return_address);
    next.parent = known != 0 ? known : add(next);
    Path& path = page_.paths[next.parent];
    if (path.next_slot != step.next_slot) path.next_slot = 0;
    if (path.next_slot == 0) break;
    next.key = &path;
  }
  return next.parent;
}

}  // namespace weft::profile
