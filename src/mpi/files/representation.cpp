#include "mpi/files/representation.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <unordered_map>

#include "mpi/datatypes/external32.hpp"

namespace weft::mpi {
namespace {

void check_conversion(ErrorCode code, const char* callback, const Representation& representation) {
  if (!code.is_success())
    fail(ErrorClass::conversion, "the {} function of the data representation \"{}\" returned an error", callback,
         representation.name);
}

// Converts a batch of whole scalars at a time, and keeps the batch while its bytes pass.
class Conversion final : public io::Converter {
 public:
  Conversion(Process& process, const Representation& representation, const void* address, Count count, Datatype& type)
      : process_(process),
        representation_(representation),
        address_(const_cast<void*>(address)),
        type_(type),
        memory_(type.buffer(address, count)),
        rows_(type.map().signature(), count) {}

  void produce(std::byte* bytes, Count length) override {
    for (Count taken = 0; length > 0; bytes += taken, length -= taken) {
      if (start_batch()) convert(io::Direction::write);
      taken = std::min(length, std::ssize(stored_) - passed_);
      std::memcpy(bytes, &stored_[passed_], taken);
      passed_ += taken;
    }
  }

  void consume(const std::byte* bytes, Count length) override {
    for (Count taken = 0; length > 0; bytes += taken, length -= taken) {
      start_batch();
      taken = std::min(length, std::ssize(stored_) - passed_);
      std::memcpy(&stored_[passed_], bytes, taken);
      if ((passed_ += taken) == std::ssize(stored_)) convert(io::Direction::read);
    }
  }

  void cut_short() override {
    if (passed_ == std::ssize(stored_)) return;
    Count left = passed_;
    for (Row& row : batch_) {
      const Count whole = std::clamp<Count>(left / row.stored_size, 0, row.count);
      left -= std::exchange(row.count, whole) * row.stored_size;
    }
    convert(io::Direction::read);
  }

  Count converted() const override { return converted_; }

 private:
  static constexpr Count batch_size = 64 << 10;

  struct Row {
    const Pattern* scalar;
    Count count, stored_size;
  };

  // Does nothing, and returns false, while bytes of the last batch have still to pass.
  bool start_batch() {
    if (passed_ < std::ssize(stored_)) return false;
    batch_.clear();
    Count size = 0;
    for (const Pattern* scalar = nullptr; size < batch_size && (scalar = rows_.scalar());) {
      Count& each = stored_sizes_[scalar];
      if (each == 0) each = representation_.stored_size(process_, *scalar);
      batch_.push_back({scalar, rows_.take((batch_size - size - 1) / each + 1), each});
      size += batch_.back().count * each;
    }
    stored_.resize(size);
    passed_ = 0;
    return true;
  }

  void convert(io::Direction direction) {
    const bool is_read = direction == io::Direction::read;
    Count scalars = 0, length = 0;
    for (const Row& row : batch_) {
      scalars += row.count;
      length += row.count * row.scalar->amount.bytes;
    }
    if (scalars == 0) return;
    const Representation::Callbacks& callbacks = representation_.callbacks;
    if (representation_.kind == Representation::Kind::registered) {
      const ConversionFunction& function = is_read ? callbacks.read : callbacks.write;
      check_conversion(
          function(address_, type_, static_cast<int>(scalars), stored_.data(), scalars_, callbacks.extra_state),
          is_read ? "read" : "write", representation_);
    } else {
      native_.resize(length);
      if (!is_read) memory_.pack(converted_, length, native_.data());
      convert_external32(is_read);
      if (is_read) memory_.unpack(converted_, length, native_.data());
    }
    scalars_ += scalars;
    converted_ += length;
  }

  void convert_external32(bool is_read) {
    std::byte *native = native_.data(), *stored = stored_.data();
    for (const Row& row : batch_) {
      const NumberFormat format(*row.scalar);
      for (Count i = 0; i < row.count * format.per_scalar; ++i, native += format.size, stored += format.external_size)
        is_read ? format.from_external(stored, native) : format.to_external(native, stored);
    }
  }

  Process& process_;
  const Representation& representation_;
  void* const address_;
  Datatype& type_;
  const datatype::Buffer memory_;
  ScalarRows rows_;
  std::unordered_map<const Pattern*, Count> stored_sizes_;

  std::vector<Row> batch_;
  std::vector<std::byte> stored_, native_;
  Count passed_ = 0;                   // bytes of `stored_`
  Count scalars_ = 0, converted_ = 0;  // in all batches
};

}  // namespace

Count Representation::stored_size(Process& process, const Pattern& scalar) const {
  if (kind == Kind::external32) return scalar.amount.external_bytes;
  Count extent = 0;
  check_conversion(callbacks.extent(process.predefined<Datatype>(scalar.basic->name), extent, callbacks.extra_state),
                   "extent", *this);
  if (extent <= 0)
    fail(extent == undefined ? ErrorClass::value_too_large : ErrorClass::conversion,
         "the data representation \"{}\" gives {} an extent of {}", name, scalar.basic->name, extent);
  return extent;
}

Count Representation::stored_size(Process& process, const Datatype& type) const {
  if (kind == Kind::native) return type.size();
  if (kind == Kind::external32) return type.map().signature().total(&Amount::external_bytes);
  return stored_map(process, type).size();
}

// Nothing is aligned or padded in a file, not even a pair.
TypeMap Representation::stored_predefined(Process& process, const Datatype& type) const {
  if (type.size() == 0) return type.map();
  TypeMap::Builder builder;
  std::deque<TypeMap> scalars;
  Count offset = 0;
  for (ScalarRows rows(type.map().signature(), 1); const Pattern* scalar = rows.scalar(); rows.take(1)) {
    const Count size = stored_size(process, *scalar);
    builder.add(scalars.emplace_back(TypeMap::scalar(Signature::scalar(*scalar->basic, size, size), 1)), offset, 1, 0);
    offset = checked_sum(offset, size);
  }
  return builder.finish();
}

// Types may be nested to any depth, so this does not recurse.
TypeMap Representation::stored_map(Process& process, const Datatype& type) const {
  if (kind == Kind::native) return type.map();
  std::unordered_map<const Datatype*, TypeMap> maps;
  const MapOf map_of = [&](const Datatype& old) -> const TypeMap& { return maps.at(&old); };
  for (std::vector<const Datatype*> pending{&type}; !pending.empty();) {
    const Datatype* next = pending.back();
    const Contents& contents = next->contents();
    for (const auto& old : contents.datatypes)
      if (!maps.contains(old.get())) pending.push_back(old.get());
    if (pending.back() != next) continue;
    if (!maps.contains(next))
      maps.emplace(next, contents.recipe ? contents.recipe(contents, map_of) : stored_predefined(process, *next));
    pending.pop_back();
  }
  return map_of(type);
}

std::unique_ptr<io::Converter> Representation::converter(Process& process, io::Direction direction, const void* address,
                                                         Count count, Datatype& type) const {
  if (kind == Kind::native) return nullptr;
  if (kind == Kind::external32 || (direction == io::Direction::read ? callbacks.read : callbacks.write))
    return std::make_unique<Conversion>(process, *this, address, count, type);
  if (const Count size = stored_size(process, type); size != type.size())
    fail(ErrorClass::conversion, "\"{}\" has no conversion function, but stores the datatype's {} bytes in {}", name,
         type.size(), size);
  return nullptr;
}

}  // namespace weft::mpi
