#include "mpiexec/merged_stream.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <climits>

namespace weft::tools {
namespace {

using namespace std::chrono_literals;

constexpr auto prompt_delay = 100ms;
constexpr auto patience_with_open_line = 2s;
constexpr size_t read_size = 64 << 10;
constexpr size_t buffer_limit = 256 << 10;
constexpr size_t largest_pipe = 1 << 20;
constexpr size_t stdio_block = 4096;

bool is_regular_file(int descriptor) {
  struct stat file {};
  return fstat(descriptor, &file) == 0 && S_ISREG(file.st_mode);
}

// Unlike O_NONBLOCK, this leaves a stream that other processes share as it is.
bool has_room(int descriptor) {
  pollfd request{descriptor, POLLOUT, 0};
  return poll(&request, 1, 0) > 0;
}

}  // namespace

MergedStream::MergedStream(int destination) : destination_(destination), never_blocks_(is_regular_file(destination)) {}

bool MergedStream::read_some(Source& source) {
  char buffer[read_size];
  const ssize_t size = read(source.descriptor.number(), buffer, sizeof buffer);
  if (size <= 0) {
    if (size == 0 || errno != EAGAIN) source.descriptor.close();
    return false;
  }
  const std::string_view bytes(buffer, size);
  for (std::string_view rest = bytes; source.copy.is_open() && !rest.empty() && !write_error_;) {
    const ssize_t written = write(source.copy.number(), rest.data(), rest.size());
    if (written < 0) write_error_ = errno;
    rest.remove_prefix(std::max<ssize_t>(written, 0));
  }
  const bool has_newline = bytes.find('\n') != std::string_view::npos;
  if (has_newline || source.pending.empty()) source.line_started = Clock::now();
  // stdio writes whole blocks, and the rest of a block's last line may take any time to follow. That is no prompt.
  source.cut_by_buffering = has_newline && size % stdio_block == 0;
  source.pending += bytes;
  return true;
}

void MergedStream::add_source(Descriptor source, Label label, Descriptor copy) {
  fcntl(source.number(), F_SETFL, O_NONBLOCK);
  sources_.push_back({std::move(source), std::move(label), "", std::move(copy)});
}

void MergedStream::close_sources() {
  for (Source& source : sources_) {
    while (source.descriptor.is_open() && source.pending.size() < buffer_limit + read_size + largest_pipe)
      if (!read_some(source)) break;
    source.descriptor.close();
  }
}

bool MergedStream::has_open_sources() const {
  return std::any_of(sources_.begin(), sources_.end(),
                     [](const Source& source) { return source.descriptor.is_open(); });
}

void MergedStream::say(std::string lines) {
  sources_.push_back({Descriptor(), nullptr, std::move(lines), Descriptor()});
}

bool MergedStream::is_flushed() const {
  return queue_.empty() &&
         std::all_of(sources_.begin(), sources_.end(), [](const Source& source) { return source.pending.empty(); });
}

void MergedStream::advance(Poller& poller) {
  if (queue_.size() < buffer_limit) {
    if (open_line_) forward(*open_line_, poller);
    for (Source& source : sources_) forward(source, poller);
  } else {
    others_waiting_since_.reset();  // The reader is what holds them up.
  }
  if (!queue_.empty()) poller.watch(destination_, POLLOUT, [this] { write_some(); });
  for (Source& source : sources_)
    if (source.descriptor.is_open() && source.pending.size() < buffer_limit)
      poller.watch(source.descriptor.number(), POLLIN, [this, &source] { read_some(source); });
}

size_t MergedStream::bytes_to_show(const Source& source, Poller& poller) const {
  const size_t whole_lines = source.pending.rfind('\n') + 1;
  const size_t unfinished = source.pending.size() - whole_lines;
  if (unfinished == 0) return whole_lines;
  const bool continues_open_line = open_line_ == &source && whole_lines == 0;
  const bool show_unfinished = continues_open_line || !source.descriptor.is_open() || unfinished >= buffer_limit ||
                               (!source.cut_by_buffering && poller.is_due(source.line_started + prompt_delay));
  return show_unfinished ? source.pending.size() : whole_lines;
}

bool MergedStream::may_interrupt_open_line(Poller& poller) {
  if (!open_line_->descriptor.is_open()) return true;
  if (!others_waiting_since_) others_waiting_since_ = poller.now();
  return poller.is_due(*others_waiting_since_ + patience_with_open_line);
}

void MergedStream::forward(Source& source, Poller& poller) {
  const size_t size = bytes_to_show(source, poller);
  if (size == 0) return;
  if (open_line_ && open_line_ != &source) {
    if (!may_interrupt_open_line(poller)) return;
    queue_ += '\n';
    open_line_ = nullptr;
    others_waiting_since_.reset();
  }
  for (std::string_view rest(source.pending.data(), size); !rest.empty();) {
    const size_t newline = rest.find('\n');
    const std::string_view line = newline == std::string_view::npos ? rest : rest.substr(0, newline + 1);
    if (!open_line_ && source.label) queue_ += source.label();
    queue_ += line;
    open_line_ = line.ends_with('\n') ? nullptr : &source;
    if (!open_line_) others_waiting_since_.reset();
    rest.remove_prefix(line.size());
  }
  source.pending.erase(0, size);
}

void MergedStream::write_some() {
  size_t written = 0;
  while (written < queue_.size() && !write_error_ && has_room(destination_)) {
    const size_t left = queue_.size() - written;
    const ssize_t size = write(destination_, &queue_[written], never_blocks_ ? left : std::min<size_t>(left, PIPE_BUF));
    if (size >= 0)
      written += size;
    else if (errno != EAGAIN && errno != EINTR)
      write_error_ = errno;
  }
  queue_.erase(0, write_error_ ? queue_.size() : written);
}

}  // namespace weft::tools
