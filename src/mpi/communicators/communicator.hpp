// A communicator: who is in it, how they reach each other, and what is attached to it.
#pragma once

#include <map>
#include <string>

#include "messaging/job_links.hpp"
#include "messaging/membership.hpp"
#include "mpi/attributes.hpp"
#include "mpi/communicators/topology.hpp"
#include "mpi/error_handler.hpp"
#include "profile/recorder.hpp"

namespace weft::collective {
class Team;
}
namespace weft::messaging {
class Lane;
}

namespace weft::mpi {

class SendSpace;
class Stream;

class Communicator final : public HandlerOwner {
 public:
  // `remote` is the other group of an intercommunicator.
  Communicator(Runtime& runtime, messaging::PeerList members, int rank, messaging::PeerList remote = {});
  ~Communicator() override;

  // Makes it usable, once its ranks have agreed on a context.
  void open(messaging::Context context);
  // Null if it is not open, if it is revoked, or if a member has failed. So the usual case needs one test for all.
  messaging::Lane* lane_if_sound() const { return sound_lane_.load(std::memory_order_relaxed); }
  // These three are for one that is open.
  bool is_troubled() const { return !lane_if_sound(); }
  bool is_revoked() const { return is_troubled() && membership().is_revoked(); }
  messaging::Membership& membership() const;

  int rank() const { return rank_; }
  int size() const { return members_.size(); }
  bool is_inter() const { return is_inter_; }
  const messaging::PeerList& members() const { return members_; }
  // Those whom a rank in a call refers to: the remote group if there is one, or else the members.
  const messaging::PeerList& partners() const { return partners_; }

  Runtime& runtime() const { return runtime_; }
  messaging::Context context() const { return context_; }
  messaging::Lane& lane() const { return lane_ ? *lane_ : (fail_not_open(), *lane_); }
  collective::Team& team() const { return lane_ ? *team_ : (fail_not_open(), *team_); }

  bool is_profiled() const { return is_profiled_; }
  void count_message(int peer, std::int64_t bytes) const {
    if (is_profiled_ && peer != proc_null) [[unlikely]]
      profile::note_message(peer, bytes, number_in_profile_);
  }
  void count_collective(std::int64_t bytes) const {
    if (is_profiled_) [[unlikely]]
      profile::note_collective(bytes, number_in_profile_);
  }

  bool spans_jobs() const { return !other_jobs_.empty(); }
  // It keeps its peers, in case disconnecting fails.
  void drop_bonds();
  void require_intra() const;
  void require_inter() const;

  std::string name() const;
  void set_name(std::string_view name);
  std::map<std::string, std::string> hints() const;
  void add_hints(const Info* info);

  Attributes attributes;
  std::shared_ptr<Session> session;  // null in the World model
  std::shared_ptr<const Topology> topology;
  std::unique_ptr<SendSpace> send_space;
  std::shared_ptr<Stream> stream;
  // The stream's collectives run on this, since they have no order with those that the program calls meanwhile.
  std::shared_ptr<Communicator> twin_for_stream;
  std::uint64_t agreements = 0;  // that have been started

 private:
  [[noreturn]] static void fail_not_open();

  messaging::Lane* lane_ = nullptr;
  std::atomic<messaging::Lane*> sound_lane_ = nullptr;
  messaging::Context context_;
  const int rank_;
  const bool is_inter_, is_profiled_;
  const messaging::PeerList partners_, members_;
  Runtime& runtime_;
  messaging::JobTokens other_jobs_;  // bonds, or pins once those are dropped
  std::unique_ptr<collective::Team> team_;

  std::atomic<int> number_in_profile_ = 0;

  mutable std::mutex mutex_;  // guards the rest
  std::shared_ptr<const std::string> name_;
  std::map<std::string, std::string> hints_;
};

}  // namespace weft::mpi
