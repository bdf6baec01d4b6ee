// The file in which a rank keeps its standing. It has no name: the user's other processes open it through /proc, so
// reading it takes nothing from the rank. Only a wait that has gone on for a while writes to it.
#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "base/descriptor.hpp"
#include "bootstrap/launcher.hpp"
#include "diagnosis/standing.hpp"

namespace weft::diagnosis {

// What a waiting thread has seen of its process.
struct Stillness {
  std::uint64_t packets_sent = 0, packets_received = 0;
  bool is_sending = false, has_met_other_jobs = false, allows_threads = false;
};

class Notice {
  struct Entry {
    WaitingThread thread;
    bool depends_on_program = false, has_beaten = false;
  };

 public:
  Notice(const bootstrap::Identity& identity, std::uint64_t job);

  // The context has that name for as long as the caller keeps it.
  void name(std::uint64_t context, const std::shared_ptr<const std::string>& name);

  // The calling thread is listed as waiting while this exists.
  class Sleeper {
   public:
    using FindNearMiss = std::function<std::optional<Stray>(const Need&)>;

    Sleeper(Notice& notice, const Needs& needs, const FindNearMiss& find_near_miss);
    Sleeper(const Sleeper&) = delete;
    ~Sleeper();

    // The thread has looked again, and still has nothing to do.
    void beat(const Stillness& stillness);

   private:
    Notice& notice_;
    std::list<Entry>::iterator entry_;
  };

 private:
  std::string name_of(std::uint64_t context) const;
  const char* find_way_out(const Stillness& stillness) const;
  void write();

  const Descriptor file_;
  std::mutex mutex_;
  Standing standing_;
  std::list<Entry> entries_;
  std::uint64_t packets_ = 0;
  std::unordered_map<std::uint64_t, std::weak_ptr<const std::string>> names_;
  std::size_t next_pruning_ = 64;
};

}  // namespace weft::diagnosis
