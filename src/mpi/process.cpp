#include "mpi/process.hpp"

#include "mpi/attributes.hpp"
#include "mpi/communicators/group.hpp"
#include "mpi/datatypes/op.hpp"
#include "mpi/error_codes.hpp"
#include "mpi/error_handler.hpp"
#include "mpi/files/null_file.hpp"
#include "mpi/info.hpp"
#include "mpi/lifetime.hpp"
#include "mpi/messages/addressing.hpp"
#include "mpi/runtime.hpp"
#include "mpi/tools/interface.hpp"

namespace weft::mpi {

Process::Process()
    : tools_(std::make_unique<ToolInterface>()),
      gpus_(std::make_unique<datatype::Gpus>([this](const std::string& message) { end_job(*this, 1, message); })),
      error_codes_(std::make_unique<ErrorCodes>()) {
  const auto reserve = [this]<class T>(T*) { table<T>().reserve_predefined(ObjectTraits<T>::names.size() - 1); };
  std::apply([&](auto... classes) { (reserve(classes), ...); }, ObjectClasses());
  define_error_handlers(*this);
  define_datatypes(*this);
  define_ops(*this);
  define_infos(*this);
  define_keyvals(*this);
  define_groups(*this);
  define_messages(*this);
  null_file_ = std::make_unique<NullFile>(*this);
}

Process::~Process() = default;

void Process::start(std::unique_ptr<Runtime> runtime) {
  runtime_ = std::move(runtime);
  gpus_->drivers.start_watching();
  if (recorder) recorder->start();
  phase_ = Phase::running;
}

void Process::stop() {
  phase_ = Phase::finalized;
  gpus_->stop_sharing(lifetime.is_exiting);
  runtime_.reset();
}

std::uint32_t Process::position_of(std::string_view name, const char* const* names, std::size_t count) {
  for (std::uint32_t i = 0; i < count; ++i)
    if (name == names[i]) return i;
  fail(ErrorClass::intern, "{} is not in the table of constants", name);
}

void Process::fail_not_running() const {
  fail(ErrorClass::other, "called {}", phase() == Phase::not_started ? "before MPI_Init" : "after MPI_Finalize");
}

}  // namespace weft::mpi
