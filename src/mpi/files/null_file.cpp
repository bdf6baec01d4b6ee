#include "mpi/files/null_file.hpp"

#include "mpi/calls.hpp"
#include "mpi/files/file.hpp"

namespace weft::mpi {
namespace {

HandlerOwner& owner_for(Process& process, Handle<File> file) {
  return file.is_null() ? static_cast<HandlerOwner&>(process.null_file()) : *file;
}

}  // namespace

NullFile::NullFile(Process& process) {
  set_error_handler(retain(process.predefined<ErrorHandler>("MPI_ERRORS_RETURN")));
  add(std::make_shared<Representation>("native", Representation::Kind::native));
  add(std::make_shared<Representation>("internal", Representation::Kind::native));
  add(std::make_shared<Representation>("external32", Representation::Kind::external32));
}

std::shared_ptr<const Representation> NullFile::representation(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const auto found = representations_.find(name);
  if (found == representations_.end())
    fail(ErrorClass::unsupported_datarep, "the data representation \"{}\" has not been registered", name);
  return found->second;
}

void NullFile::add(std::shared_ptr<const Representation> representation) {
  const std::lock_guard lock(mutex_);
  const std::string name = representation->name;
  if (!representations_.emplace(name, std::move(representation)).second)
    fail(ErrorClass::dup_datarep, "there is already a data representation called \"{}\"", name);
}

Object* file_or_null_file(Process& process, Object* file) {
  return file || process.phase() != Process::Phase::running ? file : &process.null_file();
}

namespace call {

void file_create_errhandler(Process& process, const ErrorFunction& function, Out<Handle<ErrorHandler>> handler) {
  handler.set(make_handler(process, function, ObjectKind::file));
}

void file_set_errhandler(Process& process, Handle<File> file, Handle<ErrorHandler> handler) {
  owner_for(process, file).set_error_handler(checked_handler(handler, ObjectKind::file));
}

void file_get_errhandler(Process& process, Handle<File> file, Out<Handle<ErrorHandler>> handler) {
  handler.set(publish_handler_of(process, owner_for(process, file)));
}

void file_call_errhandler(Process& process, Handle<File> file, ErrorCode code) {
  call_handler(process, owner_for(process, file), code, "MPI_File_call_errhandler");
}

void register_datarep(Process& process, std::string_view datarep, const ConversionFunction& read,
                      const ConversionFunction& write, const ExtentFunction& extent, void* extra_state) {
  constexpr std::size_t longest_name = 127;
  if (datarep.empty() || datarep.size() > longest_name)
    fail(ErrorClass::arg, "datarep has {} characters, but must have from 1 to {}", datarep.size(), longest_name);
  process.null_file().add(std::make_shared<Representation>(
      datarep, Representation::Kind::registered, Representation::Callbacks{read, write, extent, extra_state}));
}

}  // namespace call
}  // namespace weft::mpi
