#include "mpi/collectives/launch.hpp"

#include <algorithm>

#include "mpi/datatypes/op.hpp"
#include "mpi/info.hpp"
#include "mpi/session.hpp"

namespace weft::mpi {
namespace {

bool has_users_op(InUse in_use) {
  return std::ranges::any_of(
      in_use, [](const Object* object) { return object && typeid(*object) == typeid(Op) && !object->is_predefined(); });
}

class CollectiveOperation final : public Operation {
 public:
  // Ranks may start persistent collectives in different orders, so each has a team of its own.
  CollectiveOperation(Communicator& comm, const Outline& outline, bool is_persistent, InUse in_use,
                      std::function<collective::Task(collective::Call)> algorithm)
      : comm_(comm),
        bytes_sent_(outline.bytes_sent),
        own_team_(is_persistent ? comm.team().make_persistent_team() : nullptr),
        background_(std::make_unique<collective::Background>(
            own_team_ ? *own_team_ : comm.team().next_nonblocking_team(), std::move(algorithm),
            threads_for(comm, has_users_op(in_use)), outline.signature)) {
    for (Object* object : in_use)
      if (object && !object->is_predefined()) kept_.push_back(retain(*object));
  }

  void start() override {
    comm_.count_collective(bytes_sent_);
    background_->start();
  }
  bool is_done() const override { return background_->is_done(); }
  void report(Status&) const override { background_->rethrow(); }
  void explain(const Request&, diagnosis::Needs& needs) const override { background_->explain(needs); }
  void cancel() override { fail(ErrorClass::request, "a collective cannot be cancelled"); }

 private:
  const Communicator& comm_;
  const std::int64_t bytes_sent_;
  std::vector<std::shared_ptr<Object>> kept_;
  std::unique_ptr<collective::Team> own_team_;
  std::unique_ptr<collective::Background> background_;
};

}  // namespace

collective::Background::Threads threads_for(const Communicator& comm, bool calls_program) {
  using Threads = collective::Background::Threads;
  const ThreadLevel level = comm.session ? comm.session->thread_level : comm.runtime().thread_level;
  return calls_program && level != ThreadLevel::multiple ? Threads::programs : Threads::any;
}

void launch_in_background(Communicator& comm, const Outline& outline, const Form& form, InUse in_use,
                          std::function<collective::Task(collective::Call)> algorithm) {
  form.info.or_null();  // no hint is used, but the handle must be valid
  const bool is_persistent = form.mode == Form::Mode::persistent;
  form.request.set(comm.runtime().requests.make<CollectiveOperation>(&comm, is_persistent, comm, outline, is_persistent,
                                                                     in_use, std::move(algorithm)));
}

}  // namespace weft::mpi
