#include "mpi/error_handler.hpp"

#include <strings.h>

#include <new>

#include "base/settings.hpp"
#include "mpi/calls.hpp"
#include "mpi/communicators/communicator.hpp"
#include "mpi/error_codes.hpp"
#include "mpi/files/null_file.hpp"
#include "mpi/lifetime.hpp"
#include "mpi/runtime.hpp"

namespace weft::mpi {
namespace {

// MPI 4.0 moved errors without an object from MPI_COMM_WORLD's handler to MPI_COMM_SELF's. Programs written for either
// rule get the handler that they set.
HandlerOwner* default_owner(Process& process) {
  if (process.world_phase != Process::Phase::running) return nullptr;
  auto& self = process.predefined<Communicator>("MPI_COMM_SELF");
  return self.error_handler() ? &self : &process.predefined<Communicator>("MPI_COMM_WORLD");
}

bool is_initial_handler(const char* name) { return strcasecmp(settings::initial_handler.text().c_str(), name) == 0; }

void invoke(Process& process, const ErrorHandler* handler, HandlerOwner* owner, ErrorCode code,
            const std::string& message) {
  if (!handler && !owner && is_initial_handler("MPI_ERRORS_RETURN")) return;
  if (!handler || handler->action == ErrorHandler::Action::end_job) end_job(process, 1, message);
  if (handler->action == ErrorHandler::Action::call_user)
    handler->function(owner == &process.null_file() ? nullptr : owner, code);
}

void invoke_handler(Process& process, HandlerOwner* owner, ErrorCode code, const std::string& message) {
  invoke(process, owner ? owner->error_handler().get() : nullptr, owner, code, message);
}

}  // namespace

void check_callback(ErrorCode code, const char* callback) {
  if (code.is_success()) return;
  Failure failure(ErrorClass::other, text("the {} callback returned an error", callback));
  failure.code = code;
  throw std::move(failure);
}

Failure describe(const std::exception& error) {
  if (const auto* failure = dynamic_cast<const Failure*>(&error)) return *failure;
  if (const auto* known = dynamic_cast<const Error*>(&error)) return {known->error_class(), known->what()};
  if (dynamic_cast<const std::bad_alloc*>(&error) || dynamic_cast<const std::length_error*>(&error))
    return {ErrorClass::no_mem, "out of memory" + limit_behind(ENOMEM)};
  return {ErrorClass::intern, error.what()};
}

ErrorCode report(Process& process, const char* function, Object* owner, const std::exception& error) {
  const Failure failure = describe(error);
  const std::string message = text("{}: {}", function, failure.what());
  // A program may repeat a call that fails at once until it hears of a revocation.
  if (failure.error_class() >= ErrorClass::proc_failed && failure.error_class() <= ErrorClass::revoked &&
      process.phase() == Process::Phase::running)
    process.runtime().engine.poll(messaging::recovery_context);
  const ErrorCode code = failure.code ? *failure.code : process.error_codes().record(failure.error_class(), message);
  if (failure.owner) owner = failure.owner.get();
  const auto* given = dynamic_cast<const ErrorHandler*>(owner);
  if (given && failure.error_class() != ErrorClass::errhandler)
    invoke(process, given, nullptr, code, message);
  else
    invoke_handler(process, owner && !given ? static_cast<HandlerOwner*>(owner) : default_owner(process), code,
                   message);
  return code;
}

std::shared_ptr<ErrorHandler> initial_error_handler(Process& process) {
  for (const char* name : {"MPI_ERRORS_ABORT", "MPI_ERRORS_RETURN"})
    if (is_initial_handler(name)) return retain(process.predefined<ErrorHandler>(name));
  return nullptr;
}

void define_error_handlers(Process& process) {
  process.predefine("MPI_ERRORS_ARE_FATAL", std::make_shared<ErrorHandler>(ErrorHandler::Action::end_job));
  process.predefine("MPI_ERRORS_ABORT", std::make_shared<ErrorHandler>(ErrorHandler::Action::end_job));
  process.predefine("MPI_ERRORS_RETURN", std::make_shared<ErrorHandler>(ErrorHandler::Action::return_code));
}

Handle<ErrorHandler> make_handler(Process& process, const ErrorFunction& function, ObjectKind kind) {
  return process.publish(std::make_shared<ErrorHandler>(function, kind));
}

std::shared_ptr<ErrorHandler> checked_handler(Handle<ErrorHandler> handler, ObjectKind kind) {
  if (handler->kind.value_or(kind) != kind)
    fail(ErrorClass::errhandler, "the error handler was made for another kind of object");
  return retain(*handler);
}

Handle<ErrorHandler> publish_handler_of(Process& process, const HandlerOwner& owner) {
  const auto chosen = owner.error_handler();
  return process.publish(chosen ? *chosen : process.predefined<ErrorHandler>("MPI_ERRORS_ARE_FATAL"));
}

void call_handler(Process& process, HandlerOwner& owner, ErrorCode code, const char* function) {
  std::string meaning;
  try {
    meaning = process.error_codes().text_of(code);
  } catch (const Error& unknown) {
    meaning = unknown.what();
  }
  invoke_handler(process, &owner, code, text("{}: {}", function, meaning));
}

namespace call {

void comm_create_errhandler(Process& process, const ErrorFunction& function, Out<Handle<ErrorHandler>> handler) {
  handler.set(make_handler(process, function, ObjectKind::comm));
}

void comm_set_errhandler(Process&, Handle<Communicator> comm, Handle<ErrorHandler> handler) {
  comm->set_error_handler(checked_handler(handler, ObjectKind::comm));
}

void comm_get_errhandler(Process& process, Handle<Communicator> comm, Out<Handle<ErrorHandler>> handler) {
  handler.set(publish_handler_of(process, *comm));
}

void comm_call_errhandler(Process& process, Handle<Communicator> comm, ErrorCode code) {
  call_handler(process, *comm, code, "MPI_Comm_call_errhandler");
}

void errhandler_free(Process& process, InOut<Handle<ErrorHandler>> handler) { process.release(handler); }

}  // namespace call
}  // namespace weft::mpi
