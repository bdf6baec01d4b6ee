// All the MPI state of one rank. Every core function takes it; only src/abi has a global one.
#pragma once

#include <atomic>
#include <concepts>
#include <memory>
#include <string_view>

#include "mpi/arguments.hpp"
#include "mpi/object.hpp"
#include "profile/recorder.hpp"

namespace weft::bootstrap {
class Launcher;
}
namespace weft::datatype {
class Gpus;
}

namespace weft::mpi {

class ErrorCodes;
class NullFile;
class Runtime;
class ToolInterface;

class Process {
 public:
  enum class Phase { not_started, running, finalized };

  // Makes the predefined objects that need no other rank.
  Process();
  ~Process();

  // Of the Runtime, which the World model and the sessions share.
  Phase phase() const { return phase_.load(std::memory_order_acquire); }
  void require_running() const {
    if (phase() != Phase::running) fail_not_running();
  }
  void start(std::unique_ptr<Runtime> runtime);
  void stop();

  // Exists while the phase is `running`.
  Runtime& runtime() const { return *runtime_; }
  ErrorCodes& error_codes() const { return *error_codes_; }
  ToolInterface& tools() const { return *tools_; }
  NullFile& null_file() const { return *null_file_; }
  datatype::Gpus& gpus() const { return *gpus_; }

  template <class T>
  ObjectTable& table() {
    return tables_[static_cast<int>(ObjectTraits<T>::kind)];
  }

  // Makes a handle for the user, who must free it.
  template <std::derived_from<Object> T>
  Handle<T> publish(T& object) {
    table<T>().add_user_reference(object);
    return Handle<T>(&object);
  }
  // A null pointer gives the null handle.
  template <class T>
  Handle<T> publish(const std::shared_ptr<T>& object) {
    return object ? publish(*object) : Handle<T>();
  }

  // Takes a handle back and sets it to null. The object lives on while anything else needs it.
  template <class T>
  void release(const InOut<Handle<T>>& handle) {
    T& object = *handle.get();
    if (!table<T>().drop_user_reference(object)) fail_already_freed(ObjectTraits<T>::kind);
    handle.set({});
  }

  // `name` is the constant's, such as "MPI_INT".
  template <class T>
  void predefine(std::string_view name, std::shared_ptr<T> object) {
    table<T>().predefine(index_of<T>(name), std::move(object));
  }
  template <class T>
  T& predefined(std::string_view name) {
    return *static_cast<T*>(table<T>().find(index_of<T>(name)));
  }

  // These belong to lifetime.cpp.
  std::atomic<Phase> world_phase = Phase::not_started;
  struct {
    std::recursive_mutex mutex;
    std::shared_ptr<bootstrap::Launcher> launcher;
    int open_sessions = 0;
    int pid = 0;  // of the process whose Runtime stays until it exits, if it does
    bool is_exiting = false;
    int exit_status = 0;
  } lifetime;

  // Null unless the job is profiled. It outlasts the Runtime, as does the call that ends that.
  std::unique_ptr<profile::Recorder> recorder;

 private:
  template <class T>
  static std::uint32_t index_of(std::string_view name) {
    return position_of(name, ObjectTraits<T>::names.data() + 1, ObjectTraits<T>::names.size() - 1);
  }
  static std::uint32_t position_of(std::string_view name, const char* const* names, std::size_t count);
  [[noreturn]] void fail_not_running() const;

  std::atomic<Phase> phase_ = Phase::not_started;
  std::unique_ptr<ToolInterface> tools_;
  std::unique_ptr<datatype::Gpus> gpus_;
  std::unique_ptr<Runtime> runtime_;
  std::unique_ptr<ErrorCodes> error_codes_;
  std::array<ObjectTable, object_kind_count> tables_;
  std::unique_ptr<NullFile> null_file_;
};

}  // namespace weft::mpi
