#include "mpi/error_codes.hpp"

#include "mpi/calls.hpp"

namespace weft::mpi {
namespace {

// In the order of ErrorClass.
constexpr std::array class_texts{"no error",
                                 "invalid buffer",
                                 "invalid count",
                                 "invalid datatype",
                                 "invalid tag",
                                 "invalid communicator",
                                 "invalid rank",
                                 "invalid request",
                                 "invalid root",
                                 "invalid group",
                                 "invalid operation",
                                 "invalid topology",
                                 "invalid dimensions",
                                 "invalid argument",
                                 "unknown error",
                                 "message truncated",
                                 "other error",
                                 "internal error",
                                 "request is pending",
                                 "the error is in a status",
                                 "permission denied",
                                 "invalid file access mode",
                                 "invalid assertion",
                                 "invalid file name",
                                 "invalid base address",
                                 "data conversion failed",
                                 "invalid displacement",
                                 "data representation is already defined",
                                 "file exists",
                                 "file is in use",
                                 "invalid file",
                                 "invalid info key",
                                 "info key is not set",
                                 "invalid info value",
                                 "invalid info object",
                                 "input or output failed",
                                 "invalid attribute key",
                                 "invalid lock type",
                                 "service name is not published",
                                 "out of memory",
                                 "arguments differ between ranks",
                                 "no space left",
                                 "no such file",
                                 "invalid port name",
                                 "quota exceeded",
                                 "file is read-only",
                                 "memory cannot be attached",
                                 "conflicting accesses to a window",
                                 "access outside a window",
                                 "memory cannot be shared",
                                 "wrong synchronisation of a window",
                                 "invalid service name",
                                 "invalid size",
                                 "processes could not be started",
                                 "unsupported data representation",
                                 "unsupported operation",
                                 "invalid window",
                                 "wrong flavor of window",
                                 "a peer has aborted",
                                 "value is too large",
                                 "invalid session",
                                 "invalid error handler",
                                 "ABI error",
                                 "a process has failed",
                                 "a process has failed, and the request is still pending",
                                 "the communicator has been revoked",
                                 "MPI_T cannot be initialised now",
                                 "the MPI_T feature is not accessible now",
                                 "MPI_T is not initialised",
                                 "the MPI_T feature is not supported",
                                 "MPI_T is out of memory",
                                 "invalid use of MPI_T",
                                 "invalid MPI_T index",
                                 "invalid item of an enumeration",
                                 "invalid performance session",
                                 "invalid MPI_T handle",
                                 "invalid MPI_T name",
                                 "out of MPI_T handles",
                                 "out of performance sessions",
                                 "the control variable cannot be set now",
                                 "the control variable can never be set",
                                 "the performance variable cannot be written or reset",
                                 "the performance variable cannot be started or stopped",
                                 "the performance variable cannot be read and reset at once"};
static_assert(class_texts.size() == static_cast<std::size_t>(ErrorClass::t_err_pvar_no_atomic) + 1);

constexpr std::size_t longest_text = 511;  // the greatest MPI_MAX_ERROR_STRING, less the terminator

// Fault-tolerant programs compare a code with these classes directly.
bool is_bare(ErrorCode code) {
  return code.value >= static_cast<int>(ErrorClass::proc_failed) && code.value <= static_cast<int>(ErrorClass::revoked);
}

}  // namespace

ErrorCode ErrorCodes::record(ErrorClass error_class, std::string message) {
  const std::lock_guard lock(mutex_);
  newest_ = newest_ % (recorded_.size() - 1) + 1;
  recorded_[newest_] = {error_class, std::move(message)};
  if (is_bare(ErrorCode::of(error_class))) return ErrorCode::of(error_class);
  return {static_cast<int>(error_class) + static_cast<int>(newest_) * ErrorCode::class_limit};
}

bool ErrorCodes::is_remembered(ErrorCode code) const {
  const std::size_t number = static_cast<unsigned>(code.value) / ErrorCode::class_limit;
  return number < recorded_.size() && !recorded_[number].message.empty() &&
         static_cast<int>(recorded_[number].error_class) == code.value % ErrorCode::class_limit;
}

ErrorCode ErrorCodes::without_message(ErrorCode code) const {
  const std::lock_guard lock(mutex_);
  return is_remembered(code) ? ErrorCode{code.value % ErrorCode::class_limit} : code;
}

ErrorCode ErrorCodes::with_latest_message(ErrorCode code) const {
  const std::lock_guard lock(mutex_);
  const std::size_t slots = recorded_.size() - 1;
  for (std::size_t age = 0; age < slots && !code.is_success(); ++age) {
    const std::size_t number = (newest_ + 2 * slots - age - 1) % slots + 1;
    if (ErrorCode::of(recorded_[number].error_class).value == code.value)
      return {code.value + static_cast<int>(number) * ErrorCode::class_limit};
  }
  return code;
}

ErrorCode ErrorCodes::class_of(ErrorCode code) const {
  const std::lock_guard lock(mutex_);
  if (const auto found = added_.find(code.value); found != added_.end()) return {found->second.error_class};
  const auto value = static_cast<std::size_t>(code.value);
  if (value >= recorded_.size() * ErrorCode::class_limit || value % ErrorCode::class_limit >= class_texts.size())
    fail(ErrorClass::arg, "{} is not an error code", code.value);
  return {code.value % ErrorCode::class_limit};
}

std::string ErrorCodes::text_of(ErrorCode code) const {
  const std::lock_guard lock(mutex_);
  if (const auto found = added_.find(code.value); found != added_.end()) return found->second.text.value_or("");
  if (is_remembered(code)) return recorded_[code.value / ErrorCode::class_limit].message;
  return class_texts[class_of(code).value];
}

int ErrorCodes::next_value() const { return added_.empty() ? ErrorCode::first_user : added_.rbegin()->first + 1; }

ErrorCodes::Added& ErrorCodes::added(ErrorCode code) {
  const auto found = added_.find(code.value);
  if (found == added_.end()) fail(ErrorClass::arg, "{} is not an error code or class that was added", code.value);
  return found->second;
}

ErrorCode ErrorCodes::add_class() {
  const std::lock_guard lock(mutex_);
  last_class_ = next_value();
  added_[last_class_] = {last_class_};
  return {last_class_};
}

ErrorCode ErrorCodes::add_code(ErrorCode error_class) {
  const std::lock_guard lock(mutex_);
  if (class_of(error_class).value != error_class.value)
    fail(ErrorClass::arg, "{} is an error code and not a class", error_class.value);
  const int value = next_value();
  added_[value] = {error_class.value};
  return {value};
}

void ErrorCodes::set_text(ErrorCode code, std::string_view text) {
  const std::lock_guard lock(mutex_);
  if (text.size() > longest_text)
    fail(ErrorClass::arg, "the string has {} characters but may have at most {}", text.size(), longest_text);
  added(code).text = text;
}

void ErrorCodes::remove_class(ErrorCode error_class) {
  const std::lock_guard lock(mutex_);
  const Added& entry = added(error_class);
  if (entry.error_class != error_class.value) fail(ErrorClass::arg, "{} is a code and not a class", error_class.value);
  if (entry.text) fail(ErrorClass::arg, "class {} still has a string", error_class.value);
  int last = ErrorCode::first_user - 1;
  for (const auto& [value, other] : added_) {
    if (value == error_class.value) continue;
    if (other.error_class == error_class.value)
      fail(ErrorClass::arg, "class {} still has the code {}", error_class.value, value);
    if (other.error_class == value) last = value;
  }
  added_.erase(error_class.value);
  last_class_ = last;
}

void ErrorCodes::remove_code(ErrorCode code) {
  const std::lock_guard lock(mutex_);
  const Added& entry = added(code);
  if (entry.error_class == code.value) fail(ErrorClass::arg, "{} is a class and not a code", code.value);
  if (entry.text) fail(ErrorClass::arg, "code {} still has a string", code.value);
  added_.erase(code.value);
}

void ErrorCodes::remove_text(ErrorCode code) {
  const std::lock_guard lock(mutex_);
  Added& entry = added(code);
  if (!entry.text) fail(ErrorClass::arg, "{} has no string", code.value);
  entry.text.reset();
}

namespace call {

void error_class(Process& process, ErrorCode code, Out<ErrorCode> error_class) {
  error_class.set(process.error_codes().class_of(code));
}

void error_string(Process& process, ErrorCode code, Text string, Out<int> length, const Abi& abi) {
  const ErrorCodes& codes = process.error_codes();
  length.set(string.set(codes.text_of(abi.has_bare_classes || is_bare(code) ? codes.with_latest_message(code) : code)));
}

void add_error_class(Process& process, Out<ErrorCode> error_class) {
  error_class.set(process.error_codes().add_class());
}

void add_error_code(Process& process, ErrorCode error_class, Out<ErrorCode> code) {
  code.set(process.error_codes().add_code(error_class));
}

void add_error_string(Process& process, ErrorCode code, std::string_view string) {
  process.error_codes().set_text(code, string);
}

void remove_error_class(Process& process, ErrorCode error_class) { process.error_codes().remove_class(error_class); }
void remove_error_code(Process& process, ErrorCode code) { process.error_codes().remove_code(code); }
void remove_error_string(Process& process, ErrorCode code) { process.error_codes().remove_text(code); }

}  // namespace call
}  // namespace weft::mpi
