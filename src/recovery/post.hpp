// Recovery's messages. They are sent and taken without waiting, whatever the program is doing in the library.
#pragma once

#include <list>

#include "messaging/engine.hpp"

namespace weft::recovery {

enum class Subject { revocation, revocation_declined, contribution, decision };

class Post {
 public:
  struct Letter {
    int sender;
    Subject subject;
    std::string text;
  };

  explicit Post(messaging::Engine& engine) : engine_(engine) {}

  void send(int peer, Subject subject, std::string text);
  // What has come, apart from the letters of peers that have failed since.
  std::vector<Letter> collect();

 private:
  template <class Operation>
  struct Underway {
    std::string text;
    std::optional<Operation> operation;
  };

  messaging::Engine& engine_;
  std::list<Underway<messaging::Send>> sends_;
  std::list<Underway<messaging::Receive>> receives_;
};

}  // namespace weft::recovery
