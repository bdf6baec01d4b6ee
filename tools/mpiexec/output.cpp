#include "mpiexec/output.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>

#include <csignal>
#include <cstdlib>
#include <cstring>

namespace weft::tools {
namespace {

struct Channel {
  Descriptor reader, writer;
};

Channel make_pipe() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) fail_with_errno("make a pipe");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

// Programs flush each line to a terminal, but only full buffers to a pipe.
Channel make_terminal_or_pipe() {
  constexpr int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  Descriptor reader(posix_openpt(flags));
  if (!reader.is_open() || unlockpt(reader.number()) != 0) return make_pipe();
  const char* name = ptsname(reader.number());
  Descriptor writer(name ? open(name, flags) : -1);
  termios modes{};
  if (tcgetattr(writer.number(), &modes) != 0) return make_pipe();
  cfmakeraw(&modes);
  tcsetattr(writer.number(), TCSANOW, &modes);
  if (winsize size{}; ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0) ioctl(writer.number(), TIOCSWINSZ, &size);
  return {std::move(reader), std::move(writer)};
}

bool are_same_file(int first, int second) {
  struct stat a {};
  struct stat b {};
  return fstat(first, &a) == 0 && fstat(second, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

}  // namespace

Output::Output(bool label_lines) : label_lines_(label_lines), is_terminal_(isatty(STDOUT_FILENO)) {
  streams_.emplace_back(STDOUT_FILENO);
  if (!are_same_file(STDOUT_FILENO, STDERR_FILENO)) streams_.emplace_back(STDERR_FILENO);
}

Output::RankEnds Output::connect(int rank) {
  const std::string label = label_lines_ ? text("[{}] ", rank) : "";
  Channel output = is_terminal_ ? make_terminal_or_pipe() : make_pipe();
  Channel errors = make_pipe();
  streams_.front().add_source(std::move(output.reader), label);
  streams_.back().add_source(std::move(errors.reader), label);
  return {std::move(output.writer), std::move(errors.writer)};
}

void Output::advance(Poller& poller) {
  for (MergedStream& stream : streams_) stream.advance(poller);
}

void Output::close_sources() {
  for (MergedStream& stream : streams_) stream.close_sources();
}

bool Output::has_open_sources() const {
  return streams_.front().has_open_sources() || streams_.back().has_open_sources();
}

bool Output::is_flushed() const { return streams_.front().is_flushed() && streams_.back().is_flushed(); }

std::optional<Failure> Output::failure() const {
  for (const MergedStream& stream : streams_) {
    // A reader that has seen enough, such as head, ends a pipeline without a word.
    if (stream.write_error() == EPIPE) return Failure{exit_status::of_signal(SIGPIPE)};
    if (stream.write_error())
      return Failure{exit_status::failed,
                     text("cannot write the job's output: {}", std::strerror(stream.write_error()))};
  }
  return std::nullopt;
}

}  // namespace weft::tools
