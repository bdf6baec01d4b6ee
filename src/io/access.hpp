// One rank's read or write: some bytes of a view, and the memory that they come from or go to.
#pragma once

#include "datatype/buffer.hpp"
#include "io/pages.hpp"
#include "io/plan.hpp"
#include "io/view.hpp"

namespace weft::io {

enum class Direction { read, write };

// Turns memory into the file's representation, or back. The file's bytes pass in order, cut anywhere.
class Converter {
 public:
  virtual ~Converter() = default;

  virtual void produce(std::byte* bytes, std::int64_t length) = 0;
  virtual void consume(const std::byte* bytes, std::int64_t length) = 0;
  // The file has ended before all was read.
  virtual void cut_short() = 0;
  // How much of the memory has been converted, in packed bytes.
  virtual std::int64_t converted() const = 0;
};

// It is carried out front to back, a piece at a time: `stage`, then the file, then `advance`.
class FileAccess {
 public:
  // An access in the background holds up other work for no longer than this many bytes take.
  static constexpr std::int64_t background_step = 4 << 20;

  // Stands for a rank that has nothing to move.
  explicit FileAccess(Direction direction) : direction(direction) {}

  bool is_read() const { return direction == Direction::read; }
  // Whether the file's bytes are those of the memory, so that a piece may have any length.
  bool is_in_place() const { return !converter && memory.is_contiguous(); }

  // Where the next `length` bytes are to be read to, or written from.
  std::byte* stage(std::int64_t length);
  void advance(std::int64_t length);
  // Ends a read that has met the end of the file.
  void cut_short();
  // In packed bytes of the memory.
  std::int64_t moved() const { return converter ? converter->converted() : done_; }

  // Does up to `most` bytes of what remains, without the other ranks.
  void step_alone(Storage& storage, const Plan& plan, std::int64_t most);
  void finish_alone(Storage& storage, const Plan& plan) {
    while (remaining > 0) step_alone(storage, plan, remaining);
  }

  Direction direction;
  std::shared_ptr<const View> view;
  std::int64_t position = 0, remaining = 0;
  datatype::Buffer memory;
  std::unique_ptr<Converter> converter;

 private:
  std::int64_t move_blocks(Storage& storage, std::int64_t length);
  std::int64_t read_through_gaps(const Storage& storage, std::int64_t length, std::int64_t span);

  std::int64_t done_ = 0;
  Pages staging_, image_;
};

}  // namespace weft::io
