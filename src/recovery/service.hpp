// Revocation and agreement, which work whichever processes have failed. They go on in any call that makes progress.
#pragma once

#include "recovery/agreements.hpp"
#include "recovery/revocations.hpp"

namespace weft::recovery {

// Safe for threads.
class Service final : messaging::Activity {
 public:
  explicit Service(messaging::Engine& engine) : engine_(engine), post_(engine) { engine.set_recovery(*this); }

  void revoke(messaging::Context context) {
    const std::lock_guard lock(mutex_);
    revocations_.revoke(context);
  }
  std::shared_ptr<const Verdict> agree(Agreements::Name name, const Roster& roster, const Ballot& own) {
    const std::lock_guard lock(mutex_);
    return agreements_.start(name, roster, own);
  }
  void wait_for(const Verdict& verdict, messaging::Context context) {
    engine_.wait(
        messaging::recovery_context, [&] { return verdict.is_decided.load(); },
        [&](diagnosis::Needs& needs) { explain(verdict, context, needs); });
  }
  static void explain(const Verdict& verdict, messaging::Context context, diagnosis::Needs& needs) {
    needs.add({.kind = diagnosis::Need::Kind::collective,
               .context = context.value,
               .peer = verdict.awaited,
               .series = diagnosis::Need::Series::unnumbered});
  }

 private:
  Outcome advance() override {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return Outcome::blocked;
    const std::vector<Post::Letter> letters = post_.collect();
    for (const Post::Letter& letter : letters)
      letter.subject <= Subject::revocation_declined ? revocations_.take(letter) : agreements_.take(letter);
    revocations_.replace_failed_successors();
    agreements_.advance();
    return letters.empty() ? Outcome::blocked : Outcome::advanced;
  }

  messaging::Engine& engine_;
  std::mutex mutex_;
  Post post_;
  Revocations revocations_{engine_, post_};
  Agreements agreements_{engine_, post_};
};

}  // namespace weft::recovery
