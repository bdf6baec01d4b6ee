// Reading and writing. The functions differ in the direction, in what gives the place, in whether they are collective,
// and in how they report their end.
#include "base/units.hpp"
#include "mpi/calls.hpp"
#include "mpi/collectives/launch.hpp"
#include "mpi/files/file.hpp"
#include "mpi/runtime.hpp"

namespace weft::mpi {
namespace {

using collective::Call;
constexpr io::Direction reading = io::Direction::read, writing = io::Direction::write;

struct Place {
  enum class Kind { offset, individual, shared, ordered };
  Kind kind;
  Count offset = 0;
};
constexpr Place individual{Place::Kind::individual}, shared{Place::Kind::shared}, ordered{Place::Kind::ordered};
constexpr Place at(Count offset) { return {Place::Kind::offset, offset}; }

// What the user asked for, unchecked.
struct Arguments {
  Process& process;
  Handle<File> fh;
  io::Direction direction;
  Place place;
  const void* buf;
  Count count;
  Handle<Datatype> datatype;
};

// One rank's access, and all that must last until its end.
class Transfer {
 public:
  explicit Transfer(const Arguments& arguments) : file_(*arguments.fh), access_(arguments.direction) {}

  void do_alone(const Arguments& arguments) {
    prepare(arguments);
    finish_alone();
  }

  // Only a large access is worth another thread. The lock of atomic mode, a GPU's order of work and the program's own
  // conversions all belong to the calling one.
  void start_alone(const Arguments& arguments) {
    prepare(arguments);
    if (access_.remaining < MiB || file_.is_atomic || needs_program()) return finish_alone();
    file_.queue->add(queued_.emplace(access_, *plan_));
    if (messaging::ProgressThread* const thread = file_.comm->runtime().engine.progress_thread())
      thread->add_errand([queue = file_.queue] { return queue->step(); });
  }
  // Whoever asks does a step too.
  bool is_done() const { return !queued_ || file_.queue->try_to_finish(*queued_); }
  void rethrow() const {
    if (queued_ && queued_->failure) std::rethrow_exception(queued_->failure);
  }

  // A rank whose arguments are wrong takes part too, so that the others fail and do not wait.
  void prepare_to_join(const Arguments& arguments) {
    io::attempt(failure_, [&] {
      file_.require_no_split_access();
      file_.queue->drain();
      prepare(arguments);
    });
    if (arguments.place.kind == Place::Kind::ordered) find_place_in_order();
    // The lock cannot be waited for in the background, nor held by a rank that waits for the others.
    if (file_.is_atomic) io::attempt(failure_, [&] { finish_alone(); });
    if (failure_) access_.remaining = 0;
  }
  collective::Task join(Call call) {
    call.run.failure = failure_;
    return file_.two_phase.run(call, *plan_, access_);
  }

  const std::optional<Error>& early_failure() const { return failure_; }
  bool needs_program() const {
    return access_.memory.device() || view_->representation->kind == Representation::Kind::registered;
  }
  Count moved() const { return access_.moved(); }

 private:
  void prepare(const Arguments& arguments) {
    if (arguments.direction == writing) file_.require_writable();
    if (arguments.direction == reading && file_.mode.has(AccessMode::write_only))
      fail(ErrorClass::access, "\"{}\" was opened with MPI_MODE_WRONLY", file_.name);
    type_ = retain(type_for(arguments.process, arguments.datatype, arguments.count));
    access_.memory = type_->buffer(arguments.buf, arguments.count);
    access_.view = {view_, &view_->bytes};
    if (arguments.process.recorder) profile::note_bytes(access_.memory.size);
    if (access_.memory.size > 0 && !view_->bytes.is_empty()) measure(arguments);

    const Place::Kind kind = arguments.place.kind;
    if (kind == Place::Kind::offset || kind == Place::Kind::individual) file_.require_random_access();
    if (kind == Place::Kind::offset) move_to(arguments.place.offset);
    if (kind == Place::Kind::individual) move_to(file_.individual_pointer.fetch_add(etypes_));
    if (kind == Place::Kind::shared && etypes_ > 0) move_to(file_.shared.move_pointer(etypes_));
  }

  void measure(const Arguments& arguments) {
    const Representation& representation = *view_->representation;
    const Count size = checked_product(arguments.count, representation.stored_size(arguments.process, *type_));
    if (size % view_->etype_size != 0)
      fail(ErrorClass::type, "the data have {} bytes in the file, which is no multiple of the etype's {}", size,
           view_->etype_size);
    access_.converter =
        representation.converter(arguments.process, arguments.direction, arguments.buf, arguments.count, *type_);
    access_.remaining = size;
    etypes_ = size / view_->etype_size;
  }

  void move_to(Count offset) { access_.position = view_->position_of(offset, access_.remaining); }

  // The last rank learns the total, by which time all have finished their earlier accesses.
  void find_place_in_order() {
    collective::Team& team = file_.team();
    Count below = etypes_, start = 0;
    team.run([&](Call call) { return io::add_up_below(call, below); });
    if (team.rank() == team.size() - 1) start = file_.shared.move_pointer(below + etypes_);
    broadcast(team, datatype::Buffer::of(start), team.size() - 1);
    io::attempt(failure_, [&] { move_to(start + below); });
  }

  void finish_alone() {
    const auto finish = [this] { access_.finish_alone(file_.storage(), *plan_); };
    file_.is_atomic&& access_.remaining > 0 ? file_.shared.run_locked(!access_.is_read(), finish) : finish();
  }

  File& file_;
  const std::shared_ptr<const FileView> view_ = file_.view();
  const std::shared_ptr<const io::Plan> plan_ = file_.plan();
  std::shared_ptr<Datatype> type_;
  io::FileAccess access_;
  std::optional<io::AccessQueue::Entry> queued_;
  Count etypes_ = 0;
  std::optional<Error> failure_;
};

class IndependentTransfer final : public Operation {
 public:
  IndependentTransfer(File& file, std::unique_ptr<Transfer> transfer)
      : file_(retain(file)), transfer_(std::move(transfer)) {}

  bool is_done() const override { return transfer_->is_done(); }
  void report(Status& status) const override try {
    transfer_->rethrow();
    status.bytes = transfer_->moved();
  } catch (const std::exception& error) {
    throw failure_of(*file_, error);
  }

 private:
  std::shared_ptr<File> file_;
  std::unique_ptr<Transfer> transfer_;
};

class CollectiveTransfer final : public Operation {
 public:
  CollectiveTransfer(File& file, std::unique_ptr<Transfer> transfer)
      : file_(retain(file)),
        transfer_(std::move(transfer)),
        background_(std::make_unique<collective::Background>(
            file.team(), [this](Call call) { return transfer_->join(call); },
            threads_for(*file.comm, transfer_->needs_program()))) {}

  // The file system is slow enough to be worth starting on before anybody waits.
  void start() override {
    background_->start();
    messaging::ProgressThread* const thread = file_->comm->runtime().engine.progress_thread();
    if (thread && !is_done()) thread->summon();
  }
  void explain(const Request&, diagnosis::Needs& needs) const override { background_->explain(needs); }
  bool is_done() const override { return background_->is_done(); }
  void report(Status& status) const override try {
    background_->rethrow();
    status.bytes = transfer_->moved();
  } catch (const std::exception& error) {
    throw failure_of(*file_, error);
  }

 private:
  std::shared_ptr<File> file_;
  std::unique_ptr<Transfer> transfer_;
  std::unique_ptr<collective::Background> background_;
};

Count transfer_alone(const Arguments& arguments) {
  Transfer transfer(arguments);
  transfer.do_alone(arguments);
  return transfer.moved();
}

Count transfer_together(const Arguments& arguments) {
  Transfer transfer(arguments);
  transfer.prepare_to_join(arguments);
  arguments.fh->team().run([&](Call call) { return transfer.join(call); });
  return transfer.moved();
}

void alone(const Arguments& arguments, Out<Status> status) { status.set({.bytes = transfer_alone(arguments)}); }
void with_all(const Arguments& arguments, Out<Status> status) { status.set({.bytes = transfer_together(arguments)}); }

void alone(const Arguments& arguments, Out<Handle<Request>> request) {
  auto transfer = std::make_unique<Transfer>(arguments);
  Transfer& started = *transfer;
  Requests& requests = arguments.process.runtime().requests;
  const auto made =
      requests.make<IndependentTransfer>(arguments.fh->comm.get(), false, *arguments.fh, std::move(transfer));
  try {
    started.start_alone(arguments);
  } catch (...) {
    requests.abandon(*made);
    throw;
  }
  request.set(made);
}

void with_all(const Arguments& arguments, Out<Handle<Request>> request) {
  auto transfer = std::make_unique<Transfer>(arguments);
  transfer->prepare_to_join(arguments);
  const std::optional<Error> failure = transfer->early_failure();
  Requests& requests = arguments.process.runtime().requests;
  const auto made =
      requests.make<CollectiveTransfer>(arguments.fh->comm.get(), false, *arguments.fh, std::move(transfer));
  if (!failure) return request.set(made);
  requests.abandon(*made);
  throw Error(*failure);
}

// The first call of a split collective may wait for the other ranks, so it does all the work.
void begin(const Arguments& arguments) {
  arguments.fh->split = File::Split{arguments.direction, transfer_together(arguments)};
}

void end(File& file, io::Direction direction, Out<Status> status) {
  if (!file.split || file.split->direction != direction)
    fail(ErrorClass::io, "no split collective {} of \"{}\" has begun", direction == reading ? "read" : "write",
         file.name);
  status.set({.bytes = file.split->bytes});
  file.split.reset();
}

}  // namespace

namespace call {

using Type = Handle<Datatype>;
using Started = Out<Handle<Request>>;

void file_read_at(Process& process, Handle<File> fh, Count offset, void* buf, Count count, Type type,
                  Out<Status> status) {
  alone({process, fh, reading, at(offset), buf, count, type}, status);
}
void file_read(Process& process, Handle<File> fh, void* buf, Count count, Type type, Out<Status> status) {
  alone({process, fh, reading, individual, buf, count, type}, status);
}
void file_read_shared(Process& process, Handle<File> fh, void* buf, Count count, Type type, Out<Status> status) {
  alone({process, fh, reading, shared, buf, count, type}, status);
}
void file_iread_at(Process& process, Handle<File> fh, Count offset, void* buf, Count count, Type type,
                   Started request) {
  alone({process, fh, reading, at(offset), buf, count, type}, request);
}
void file_iread(Process& process, Handle<File> fh, void* buf, Count count, Type type, Started request) {
  alone({process, fh, reading, individual, buf, count, type}, request);
}
void file_iread_shared(Process& process, Handle<File> fh, void* buf, Count count, Type type, Started request) {
  alone({process, fh, reading, shared, buf, count, type}, request);
}
void file_read_at_all(Process& process, Handle<File> fh, Count offset, void* buf, Count count, Type type,
                      Out<Status> status) {
  with_all({process, fh, reading, at(offset), buf, count, type}, status);
}
void file_read_all(Process& process, Handle<File> fh, void* buf, Count count, Type type, Out<Status> status) {
  with_all({process, fh, reading, individual, buf, count, type}, status);
}
void file_read_ordered(Process& process, Handle<File> fh, void* buf, Count count, Type type, Out<Status> status) {
  with_all({process, fh, reading, ordered, buf, count, type}, status);
}
void file_iread_at_all(Process& process, Handle<File> fh, Count offset, void* buf, Count count, Type type,
                       Started request) {
  with_all({process, fh, reading, at(offset), buf, count, type}, request);
}
void file_iread_all(Process& process, Handle<File> fh, void* buf, Count count, Type type, Started request) {
  with_all({process, fh, reading, individual, buf, count, type}, request);
}
void file_read_at_all_begin(Process& process, Handle<File> fh, Count offset, void* buf, Count count, Type type) {
  begin({process, fh, reading, at(offset), buf, count, type});
}
void file_read_all_begin(Process& process, Handle<File> fh, void* buf, Count count, Type type) {
  begin({process, fh, reading, individual, buf, count, type});
}
void file_read_ordered_begin(Process& process, Handle<File> fh, void* buf, Count count, Type type) {
  begin({process, fh, reading, ordered, buf, count, type});
}

void file_write_at(Process& process, Handle<File> fh, Count offset, const void* buf, Count count, Type type,
                   Out<Status> status) {
  alone({process, fh, writing, at(offset), buf, count, type}, status);
}
void file_write(Process& process, Handle<File> fh, const void* buf, Count count, Type type, Out<Status> status) {
  alone({process, fh, writing, individual, buf, count, type}, status);
}
void file_write_shared(Process& process, Handle<File> fh, const void* buf, Count count, Type type, Out<Status> status) {
  alone({process, fh, writing, shared, buf, count, type}, status);
}
void file_iwrite_at(Process& process, Handle<File> fh, Count offset, const void* buf, Count count, Type type,
                    Started request) {
  alone({process, fh, writing, at(offset), buf, count, type}, request);
}
void file_iwrite(Process& process, Handle<File> fh, const void* buf, Count count, Type type, Started request) {
  alone({process, fh, writing, individual, buf, count, type}, request);
}
void file_iwrite_shared(Process& process, Handle<File> fh, const void* buf, Count count, Type type, Started request) {
  alone({process, fh, writing, shared, buf, count, type}, request);
}
void file_write_at_all(Process& process, Handle<File> fh, Count offset, const void* buf, Count count, Type type,
                       Out<Status> status) {
  with_all({process, fh, writing, at(offset), buf, count, type}, status);
}
void file_write_all(Process& process, Handle<File> fh, const void* buf, Count count, Type type, Out<Status> status) {
  with_all({process, fh, writing, individual, buf, count, type}, status);
}
void file_write_ordered(Process& process, Handle<File> fh, const void* buf, Count count, Type type,
                        Out<Status> status) {
  with_all({process, fh, writing, ordered, buf, count, type}, status);
}
void file_iwrite_at_all(Process& process, Handle<File> fh, Count offset, const void* buf, Count count, Type type,
                        Started request) {
  with_all({process, fh, writing, at(offset), buf, count, type}, request);
}
void file_iwrite_all(Process& process, Handle<File> fh, const void* buf, Count count, Type type, Started request) {
  with_all({process, fh, writing, individual, buf, count, type}, request);
}
void file_write_at_all_begin(Process& process, Handle<File> fh, Count offset, const void* buf, Count count, Type type) {
  begin({process, fh, writing, at(offset), buf, count, type});
}
void file_write_all_begin(Process& process, Handle<File> fh, const void* buf, Count count, Type type) {
  begin({process, fh, writing, individual, buf, count, type});
}
void file_write_ordered_begin(Process& process, Handle<File> fh, const void* buf, Count count, Type type) {
  begin({process, fh, writing, ordered, buf, count, type});
}

void file_read_all_end(Process&, Handle<File> fh, void*, Out<Status> status) { end(*fh, reading, status); }
void file_write_all_end(Process&, Handle<File> fh, const void*, Out<Status> status) { end(*fh, writing, status); }

}  // namespace call
}  // namespace weft::mpi
