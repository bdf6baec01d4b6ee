// Error handlers, and the way from a failure to the right one.
#pragma once

#include <exception>

#include "mpi/process.hpp"

namespace weft::mpi {

class ErrorHandler final : public Object {
 public:
  enum class Action { end_job, return_code, call_user };

  explicit ErrorHandler(Action action) : action(action) {}
  ErrorHandler(ErrorFunction function, ObjectKind kind)
      : action(Action::call_user), function(std::move(function)), kind(kind) {}

  const Action action;
  const ErrorFunction function;
  const std::optional<ObjectKind> kind;  // of the objects that a user's function serves
};

// An object that has an error handler.
class HandlerOwner : public Object {
 public:
  // Null stands for MPI_ERRORS_ARE_FATAL, never chosen by the user.
  std::shared_ptr<ErrorHandler> error_handler() const { return std::atomic_load(&handler_); }
  void set_error_handler(std::shared_ptr<ErrorHandler> handler) { std::atomic_store(&handler_, std::move(handler)); }

 private:
  std::shared_ptr<ErrorHandler> handler_;
};

// An error that brings more than its class and text.
class Failure : public Error {
 public:
  using Error::Error;

  std::optional<ErrorCode> code;  // to be returned as it is, such as a callback's
  std::shared_ptr<Object> owner;  // whose handler applies, where the call's arguments do not say
};

// Fails with a user's callback's code, unless that is MPI_SUCCESS.
void check_callback(ErrorCode code, const char* callback);

// The class and text of any exception.
Failure describe(const std::exception& error);

// Passes the failure of an MPI function to `owner`: an ErrorHandler, a HandlerOwner or null. Returns the code to
// return.
ErrorCode report(Process& process, const char* function, Object* owner, const std::exception& error);

// The four functions that each kind of owner has.
Handle<ErrorHandler> make_handler(Process& process, const ErrorFunction& function, ObjectKind kind);
std::shared_ptr<ErrorHandler> checked_handler(Handle<ErrorHandler> handler, ObjectKind kind);
Handle<ErrorHandler> publish_handler_of(Process& process, const HandlerOwner& owner);
void call_handler(Process& process, HandlerOwner& owner, ErrorCode code, const char* function);

// The handler that the job was started with. Null for MPI_ERRORS_ARE_FATAL.
std::shared_ptr<ErrorHandler> initial_error_handler(Process& process);

// The owner for a file function: `file`, or MPI_FILE_NULL if that is null.
Object* file_or_null_file(Process& process, Object* file);

void define_error_handlers(Process& process);

}  // namespace weft::mpi
