// Error codes: their classes and texts, and the ones that the user adds.
#pragma once

#include <array>
#include <map>
#include <mutex>
#include <string>

#include "mpi/arguments.hpp"

namespace weft::mpi {

class ErrorCodes {
 public:
  // A new code of the class, whose text is `message`. Only the latest messages are kept.
  ErrorCode record(ErrorClass error_class, std::string message);

  // The class of a code that `record` has made. Any other code stays as it is.
  ErrorCode without_message(ErrorCode code) const;
  // The other way: the last code that was made of a class.
  ErrorCode with_latest_message(ErrorCode code) const;

  ErrorCode class_of(ErrorCode code) const;
  std::string text_of(ErrorCode code) const;

  ErrorCode add_class();
  ErrorCode add_code(ErrorCode error_class);
  void set_text(ErrorCode code, std::string_view text);
  void remove_class(ErrorCode error_class);
  void remove_code(ErrorCode code);
  void remove_text(ErrorCode code);
  // The value of MPI_LASTUSEDCODE.
  const int& last_class() const { return last_class_; }

 private:
  struct Recorded {
    ErrorClass error_class = ErrorClass::success;
    std::string message;
  };
  struct Added {
    int error_class;
    std::optional<std::string> text;
  };

  bool is_remembered(ErrorCode code) const;
  Added& added(ErrorCode code);
  int next_value() const;

  mutable std::recursive_mutex mutex_;
  std::array<Recorded, 128> recorded_;  // [0] stands for the bare class. Every code stays below each MPI_ERR_LASTCODE
  std::size_t newest_ = 0;
  std::map<int, Added> added_;
  int last_class_ = ErrorCode::first_user - 1;
};

}  // namespace weft::mpi
