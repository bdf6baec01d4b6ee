#include "mpiexec/output.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "mpiexec/channel.hpp"
#include "mpiexec/pattern.hpp"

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

Descriptor create_file(const std::string& path) {
  std::error_code reported_by_open;
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), reported_by_open);
  Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666));
  if (!file.is_open()) fail_with_errno(text("write the output to {}", path));
  return file;
}

// Each host writes such files itself. One that all ranks share is the launcher's to write.
bool names_own_files(const std::string& pattern) { return has_field(pattern, "rRh"); }

MergedStream::Label label_for(int rank, const Plan& plan) {
  std::string pattern = (plan.output.stamps_time ? "[%t] " : "") + plan.output.label;
  if (pattern.empty()) return nullptr;
  auto fill = [pattern, rank, &plan] { return fill_in_rank(pattern, rank, plan.size, plan.here.host); };
  if (has_field(pattern, "t")) return fill;
  return [label = fill()] { return label; };
}

}  // namespace

Output::Output(const Plan& plan, int output, int errors, bool is_launcher)
    : plan_(plan),
      output_(&streams_.emplace_back(output)),
      errors_(are_same_file(output, errors) ? output_ : &streams_.emplace_back(errors)),
      messages_(errors_) {
  for (const auto& [pattern, stream] :
       {std::pair{plan.output.output_file, &output_}, {plan.output.errors_file, &errors_}})
    if (is_launcher && !pattern.empty() && !names_own_files(pattern))
      *stream = stream_into(fill_in_rank(pattern, 0, plan.size, ""));
}

MergedStream* Output::stream_into(const std::string& path) {
  if (!files_.contains(path)) {
    Descriptor file = create_file(path);
    MergedStream* stream = &streams_.emplace_back(file.number());
    files_.emplace(path, std::pair{std::move(file), stream});
  }
  return files_.at(path).second;
}

Output::RankEnds Output::connect(int rank) {
  const OutputOptions& options = plan_.output;
  const bool as_terminal = plan_.output_is_terminal && (options.output_file.empty() || options.shows_files_too);
  Descriptor output = connect(rank, options.output_file, output_, as_terminal);
  Descriptor errors =
      options.merges_errors ? duplicate(output.number()) : connect(rank, options.errors_file, errors_, false);
  return {std::move(output), std::move(errors)};
}

Descriptor Output::connect(int rank, const std::string& file_pattern, MergedStream* shared, bool as_terminal) {
  Channel channel = as_terminal ? make_terminal_or_pipe() : make_pipe();
  const std::string path =
      names_own_files(file_pattern) ? fill_in_rank(file_pattern, rank, plan_.size, plan_.here.host) : "";
  const bool is_shown = path.empty() || plan_.output.shows_files_too;
  MergedStream* stream = is_shown ? shared : stream_into(path);
  stream->add_source(std::move(channel.reader), label_for(rank, plan_),
                     is_shown && !path.empty() ? create_file(path) : Descriptor());
  return std::move(channel.writer);
}

Output::RankEnds Output::connect_branch() {
  Channel output = make_pipe(), errors = make_pipe();
  output_->add_source(std::move(output.reader));
  errors_->add_source(std::move(errors.reader));
  return {std::move(output.writer), std::move(errors.writer)};
}

void Output::advance(Poller& poller) {
  for (MergedStream& stream : streams_) stream.advance(poller);
}

void Output::close_sources() {
  for (MergedStream& stream : streams_) stream.close_sources();
}

bool Output::has_open_sources() const { return std::ranges::any_of(streams_, &MergedStream::has_open_sources); }

bool Output::is_flushed() const { return std::ranges::all_of(streams_, &MergedStream::is_flushed); }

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
