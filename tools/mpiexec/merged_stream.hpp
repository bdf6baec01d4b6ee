// Merges the ranks' output into one of the launcher's streams or a file, a whole line at a time.
//
// A line that stays unfinished, such as a prompt, is shown as far as it goes, and other ranks' lines then wait for
// its end. Only if they have waited long is it broken with a newline, so two ranks never share a line.
// Nothing here blocks: a slow reader holds up the ranks, through their full pipes, but not the launcher.
#pragma once

#include <list>
#include <optional>
#include <string>

#include "base/descriptor.hpp"
#include "mpiexec/poller.hpp"

namespace weft::tools {

class MergedStream {
 public:
  explicit MergedStream(int destination);
  MergedStream(MergedStream&&) noexcept = default;

  using Label = std::function<std::string()>;
  // Each line that is read from `source` is given the label. `copy` is a file that gets the bytes as they are.
  void add_source(Descriptor source, Label label = nullptr, Descriptor copy = Descriptor());
  // Takes what the sources hold now, and waits for no more.
  void close_sources();
  bool has_open_sources() const;
  // Adds lines of the launcher's own.
  void say(std::string lines);

  // Moves what can be moved, and tells the poller what would let more move.
  void advance(Poller& poller);
  bool is_flushed() const;
  // The errno of a failed write, or 0. From then on output is dropped.
  int write_error() const { return write_error_; }

 private:
  struct Source {
    Descriptor descriptor;
    Label label;
    std::string pending;
    Descriptor copy;
    Time line_started;
    bool cut_by_buffering = false;
  };

  bool read_some(Source& source);
  size_t bytes_to_show(const Source& source, Poller& poller) const;
  bool may_interrupt_open_line(Poller& poller);
  void forward(Source& source, Poller& poller);
  void write_some();

  int destination_;
  bool never_blocks_;
  std::list<Source> sources_;
  std::string queue_;
  Source* open_line_ = nullptr;  // The source whose line the queue ends in the middle of.
  std::optional<Time> others_waiting_since_;
  int write_error_ = 0;
};

}  // namespace weft::tools
