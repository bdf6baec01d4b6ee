// A function and its arguments on their way to another rank, and the call there.
#pragma once

#include "../persona.hpp"
#include "../team.hpp"
#include "../view.hpp"

namespace upcxx::detail {

template <class T>
struct unwrapped {
  using type = std::conditional_t<std::is_function_v<T>, std::add_pointer_t<T>, T>;
};
template <class T>
struct unwrapped<std::reference_wrapper<T>> : unwrapped<std::remove_const_t<T>> {};
// The type as which a function object or an argument is sent.
template <class T>
using sent_type = typename unwrapped<bare<T>>::type;

template <class T, class = void>
class argument {
  static_assert(is_serializable<T>::value, "an argument of an RPC must be Serializable");

 public:
  static void write(writer& to, const T& value) { to.write(value); }
  void read(reader& from) { value_.read(from); }
  static const name* missing() { return nullptr; }
  decltype(auto) get() { return value_.take(); }

 private:
  slot<T> value_;
};

// Functions lie at other addresses in other processes.
template <class T>
class argument<T*, std::enable_if_t<std::is_function_v<T>>> {
 public:
  static void write(writer& to, T* value) { to.write(encode_function(reinterpret_cast<function>(value))); }
  void read(reader& from) { value_ = reinterpret_cast<T*>(decode_function(from.read<std::uint64_t>())); }
  static const name* missing() { return nullptr; }
  T*&& get() { return std::move(value_); }

 private:
  T* value_;
};

template <class T>
class argument<T, std::enable_if_t<is_sent_by_name<T>>> {
 public:
  static void write(writer& to, const T& value) {
    expect(value.is_active(), "an RPC was given a team or dist_object that is not active");
    to.write(value.id().upcxx_name);
  }
  void read(reader& from) { name_ = from.read<name>(); }
  const name* missing() { return (object_ = find_name(name_)) ? nullptr : &name_; }
  T& get() { return *static_cast<T*>(object_); }

 private:
  name name_;
  void* object_;
};

// Compilers do not call every lambda TriviallyCopyable whose captures are mere bytes.
template <class Function>
class copied_function {
  static_assert(std::is_trivially_destructible_v<Function>,
                "the function of an RPC owns memory or the like, as a lambda does that captures a container: pass that "
                "as an argument");

 public:
  static void write(writer& to, const Function& value) { byte_codec<Function>::write(to, value); }
  void read(reader& from) { byte_codec<Function>::read(from, bytes_); }
  static const name* missing() { return nullptr; }
  Function&& get() { return std::move(*std::launder(reinterpret_cast<Function*>(bytes_))); }

 private:
  alignas(Function) unsigned char bytes_[sizeof(Function)];
};

template <class Function>
using callee = std::conditional_t<is_serializable<Function>::value, argument<Function>, copied_function<Function>>;

template <class Function, class... Args>
using remote_result = decltype(std::declval<callee<Function>&>().get()(std::declval<argument<Args>&>().get()...));

// Where a call that wants a reply names the operation that waits for it.
inline constexpr writer::reserve_handle<operation*> asker_in_call{sizeof(std::uint64_t)};

// It lives, with the message that views point into, until the function's result is there.
template <bool Replies, class Function, class... Args>
class remote_call {
 public:
  static void write(writer& to, const Function& function, const Args&... args) {
    static const std::uint64_t code = encode_function(reinterpret_cast<detail::function>(&receive));
    to.write(code);
    if constexpr (Replies) to.reserve<operation*>();
    callee<Function>::write(to, function);
    (argument<Args>::write(to, args), ...);
  }

  explicit remote_call(message* received) : message_(received) {
    reader from(received->bytes + sizeof(std::uint64_t));
    if constexpr (Replies) asker_ = from.read<operation*>();
    function_.read(from);
    std::apply([&](auto&... args) { (args.read(from), ...); }, arguments_);
  }

 private:
  using result = remote_result<Function, Args...>;

  static void receive(message* received) noexcept { make<remote_call>(received)->start(); }

  void start() {
    const name* missing = nullptr;
    if (std::apply([&](auto&... args) { return ((missing = args.missing()) || ...); }, arguments_))
      return await_name(*missing, make_closure<task>([this] { master_persona().lpc_ff([this] { start(); }); }));
    const auto call = [this]() -> result {
      return std::apply([this](auto&... args) -> result { return function_.get()(args.get()...); }, arguments_);
    };
    if constexpr (is_future<result>)
      finish_when_ready(call());
    else if constexpr (std::is_void_v<result>)
      call(), finish();
    else
      finish(call());
  }

  template <class... T>
  void finish_when_ready(const future<T...>& awaited) {
    if (!awaited.is_ready()) return awaited.upcxx_await([this, awaited](cascade&) { finish_when_ready(awaited); });
    std::apply([this](const auto&... values) { this->finish(values...); }, awaited.upcxx_references());
  }

  template <class... Values>
  void finish([[maybe_unused]] const Values&... values) {
    message* const received = message_;
    if constexpr (Replies) {
      writer reply;
      reply.write(asker_);
      (reply.write(values), ...);
      unmake(this);
      send_reply(received->source, reply.finish());
    } else {
      unmake(this);
    }
    free_message(received);
  }

  message* const message_;
  operation* asker_ = nullptr;
  callee<Function> function_;
  std::tuple<argument<Args>...> arguments_;
};

template <bool Replies, class Function, class... Args>
void write_call(writer& to, const Function& function, const Args&... args) {
  remote_call<Replies, sent_type<Function>, sent_type<Args>...>::write(to, function, args...);
}

}  // namespace upcxx::detail
