// Failures travel as exceptions, from where they are found to the one guard around each entry point.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <string_view>

namespace weft {

// MPI's error classes. Each ABI has its own numbers for them.
enum class ErrorClass {
  success,
  buffer,
  count,
  type,
  tag,
  comm,
  rank,
  request,
  root,
  group,
  op,
  topology,
  dims,
  arg,
  unknown,
  truncate,
  other,
  intern,
  pending,
  in_status,
  access,
  amode,
  assert,
  bad_file,
  base,
  conversion,
  disp,
  dup_datarep,
  file_exists,
  file_in_use,
  file,
  info_key,
  info_nokey,
  info_value,
  info,
  io,
  keyval,
  locktype,
  name,
  no_mem,
  not_same,
  no_space,
  no_such_file,
  port,
  quota,
  read_only,
  rma_attach,
  rma_conflict,
  rma_range,
  rma_shared,
  rma_sync,
  service,
  size,
  spawn,
  unsupported_datarep,
  unsupported_operation,
  win,
  rma_flavor,
  proc_aborted,
  value_too_large,
  session,
  errhandler,
  abi,
  // Of fault tolerance.
  proc_failed,
  proc_failed_pending,
  revoked,
  // The tool interface's.
  t_err_cannot_init,
  t_err_not_accessible,
  t_err_not_initialized,
  t_err_not_supported,
  t_err_memory,
  t_err_invalid,
  t_err_invalid_index,
  t_err_invalid_item,
  t_err_invalid_session,
  t_err_invalid_handle,
  t_err_invalid_name,
  t_err_out_of_handles,
  t_err_out_of_sessions,
  t_err_cvar_set_not_now,
  t_err_cvar_set_never,
  t_err_pvar_no_write,
  t_err_pvar_no_startstop,
  t_err_pvar_no_atomic,
};

class Error : public std::runtime_error {
 public:
  Error(ErrorClass error_class, const std::string& message) : runtime_error(message), class_(error_class) {}
  ErrorClass error_class() const { return class_; }

 private:
  ErrorClass class_;
};

std::string format_text(fmt::string_view format, fmt::format_args values);

// fmt::format, compiled once for the whole library.
template <class... Values>
std::string text(fmt::format_string<Values...> format, const Values&... values) {
  return format_text(format, fmt::make_format_args(values...));
}

// The message says what is wrong and with which value. The guard adds the rank and the call's name.
template <class... Values>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorClass error_class, fmt::format_string<Values...> format,
                                                 Values... values) {
  throw Error(error_class, format_text(format, fmt::make_format_args(values...)));
}

// Such as " (ulimit -n is 64)", if a limit of the process can be the cause of this errno. Otherwise empty.
std::string limit_behind(int cause);
// Fails with "cannot <action>: <errno's text>", and the limit.
[[noreturn]] void fail_with_errno(std::string_view action);

}  // namespace weft
