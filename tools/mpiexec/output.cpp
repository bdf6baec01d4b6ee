#include "mpiexec/output.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>

#include <csignal>
#include <cstdlib>
#include <cstring>

#include "mpiexec/channel.hpp"

namespace weft::tools {
namespace {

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

Output::Output(const Plan& plan, int output, int errors)
    : label_lines_(plan.label_output), is_terminal_(plan.output_is_terminal) {
  streams_.emplace_back(output);
  if (!are_same_file(output, errors)) streams_.emplace_back(errors);
}

Output::RankEnds Output::connect(int rank) { return connect(label_lines_ ? text("[{}] ", rank) : "", is_terminal_); }

Output::RankEnds Output::connect(const std::string& label, bool as_terminal) {
  Channel output = as_terminal ? make_terminal_or_pipe() : make_pipe();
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
