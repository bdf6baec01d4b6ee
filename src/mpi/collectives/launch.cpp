#include "mpi/collectives/launch.hpp"

#include "mpi/info.hpp"

namespace weft::mpi {
namespace {

class CollectiveOperation final : public Operation {
 public:
  // Ranks may start persistent collectives in different orders, so each has a team of its own.
  CollectiveOperation(collective::Team& team, bool is_persistent, InUse in_use,
                      std::function<collective::Task(collective::Call)> algorithm)
      : own_team_(is_persistent ? team.make_sibling() : nullptr),
        background_(own_team_ ? *own_team_ : team.twin(), std::move(algorithm)) {
    for (Object* object : in_use)
      if (object && !object->is_predefined()) kept_.push_back(retain(*object));
  }

  void start() override { background_.start(); }
  bool is_done() const override { return background_.is_done(); }
  void report(Status&) const override { background_.rethrow(); }
  void cancel() override { fail(ErrorClass::request, "a collective cannot be cancelled"); }

 private:
  std::vector<std::shared_ptr<Object>> kept_;
  std::unique_ptr<collective::Team> own_team_;
  collective::Background background_;
};

}  // namespace

void launch_in_background(Communicator& comm, const Form& form, InUse in_use,
                          std::function<collective::Task(collective::Call)> algorithm) {
  form.info.or_null();  // no hint is used, but the handle must be valid
  const bool is_persistent = form.mode == Form::Mode::persistent;
  form.request.set(comm.runtime().requests.make<CollectiveOperation>(&comm, is_persistent, comm.team(), is_persistent,
                                                                     in_use, std::move(algorithm)));
}

}  // namespace weft::mpi
