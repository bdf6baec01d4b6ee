// MPI_Pack and MPI_Unpack, natively and in the portable external32 representation.
#include <algorithm>
#include <bit>

#include "datatype/elements.hpp"
#include "mpi/calls.hpp"
#include "mpi/communicators/communicator.hpp"
#include "mpi/datatypes/datatype.hpp"

namespace weft::mpi {
namespace {

using datatype::Buffer;
using datatype::Representation;

// The `length` bytes at `position` in the user's packed buffer of `size` bytes.
std::byte* packed_bytes(const void* buffer, Count size, Count position, Count length) {
  require_not_negative(size, "the packed buffer's size");
  require_not_negative(position, "position");
  if (length > size - position)
    fail(ErrorClass::truncate, "{} bytes at position {} pass the end of the packed buffer, which has {}", length,
         position, size);
  if (length > 0 && (!buffer || buffer == in_place))
    fail(ErrorClass::buffer, "the packed buffer is {}", buffer ? "MPI_IN_PLACE" : "a null pointer");
  return datatype::displace(buffer, position);
}

Count external_size(std::string_view datarep, Count count, const Datatype& type) {
  if (datarep != "external32")
    fail(ErrorClass::unsupported_datarep, "the data representation is \"{}\", but must be \"external32\"", datarep);
  require_not_negative(count, "count", ErrorClass::count);
  return checked_product(count, type.map().signature().total(&Amount::external_bytes));
}

// Converts the numbers that a scalar consists of: two if it is complex, or else one. In external32 they are big-endian,
// long double is IEEE quadruple precision, and long and wchar_t keep only their low half.
class NumberFormat {
 public:
  explicit NumberFormat(const Pattern& scalar)
      : per_scalar(scalar.basic->category == Category::complex ? 2 : 1),
        size(scalar.amount.bytes / per_scalar),
        external_size(scalar.amount.external_bytes / per_scalar),
        representation_(scalar.basic->representation) {}

  void to_external(const std::byte* native, std::byte* external) const {
    datatype::Float128 quadruple = 0;
    if (is_long_double()) {
      quadruple = datatype::Packed<long double>::load(native);
      native = reinterpret_cast<const std::byte*>(&quadruple);
    }
    std::reverse_copy(native, native + external_size, external);
  }

  void from_external(const std::byte* external, std::byte* native) const {
    std::reverse_copy(external, external + external_size, native);
    const bool extends_sign = representation_ == Representation::int64 && external[0] >= std::byte{0x80};
    std::fill(native + external_size, native + size, extends_sign ? std::byte{0xff} : std::byte{0});
    if (is_long_double()) {
      const auto value = static_cast<long double>(datatype::Packed<datatype::Float128>::load(native));
      datatype::Packed<long double>::store(native, value);
    }
  }

  const Count per_scalar, size, external_size;

 private:
  static_assert(std::endian::native == std::endian::little);

  bool is_long_double() const {
    return representation_ == Representation::long_double || representation_ == Representation::complex_long_double;
  }

  Representation representation_;
};

// Holds many short rows at once, since finding a position in a layout can cost more than converting a row.
using Staging = std::array<std::byte, 4096>;

// Calls `visit(format, numbers, position)` for each row of like numbers in `count` elements. A row fits in a Staging,
// and `position` is its place among the natively packed bytes.
template <class Visit>
void for_each_row(const Signature& signature, Count count, Visit visit) {
  struct Pending {
    const Pattern* pattern;
    Count count;
  };
  if (!signature.pattern || count == 0) return;
  std::vector<Pending> stack{{signature.pattern.get(), signature.count * count}};
  for (Count position = 0; !stack.empty();) {
    const Pattern& pattern = *stack.back().pattern;
    const bool is_scalar = pattern.parts.empty();
    const Count taken = is_scalar ? std::min<Count>(stack.back().count, sizeof(Staging) / pattern.amount.bytes) : 1;
    if ((stack.back().count -= taken) == 0) stack.pop_back();
    std::for_each(pattern.parts.rbegin(), pattern.parts.rend(), [&](const Signature& part) {
      stack.push_back({part.pattern.get(), part.count});
    });
    if (!is_scalar) continue;
    const NumberFormat format(pattern);
    visit(format, taken * format.per_scalar, position);
    position += taken * pattern.amount.bytes;
  }
}

// Every rank packs alike, so the communicator has only to be valid.
void require_valid(Handle<Communicator> comm) { static_cast<void>(*comm); }

}  // namespace

namespace call {

void pack_size(Process&, Count incount, Handle<Datatype> datatype, Handle<Communicator> comm, Out<Count> size) {
  require_valid(comm);
  require_not_negative(incount, "incount", ErrorClass::count);
  size.set(checked_product(incount, datatype->size()));
}

void pack(Process&, const void* inbuf, Count incount, Handle<Datatype> datatype, void* outbuf, Count outsize,
          InOut<Count> position, Handle<Communicator> comm) {
  require_valid(comm);
  const Buffer data = datatype->buffer(inbuf, incount);
  data.pack(0, data.size, packed_bytes(outbuf, outsize, position.get(), data.size));
  position.set(position.get() + data.size);
}

void unpack(Process&, const void* inbuf, Count insize, InOut<Count> position, void* outbuf, Count outcount,
            Handle<Datatype> datatype, Handle<Communicator> comm) {
  require_valid(comm);
  const Buffer data = datatype->buffer(outbuf, outcount);
  data.unpack(0, data.size, packed_bytes(inbuf, insize, position.get(), data.size));
  position.set(position.get() + data.size);
}

void pack_external_size(Process&, std::string_view datarep, Count incount, Handle<Datatype> datatype, Out<Count> size) {
  size.set(external_size(datarep, incount, *datatype));
}

void pack_external(Process&, std::string_view datarep, const void* inbuf, Count incount, Handle<Datatype> datatype,
                   void* outbuf, Count outsize, InOut<Count> position) {
  const Buffer data = datatype->buffer(inbuf, incount);
  const Count length = external_size(datarep, incount, *datatype);
  std::byte* external = packed_bytes(outbuf, outsize, position.get(), length);
  Staging native;
  Count staged_from = 0, staged_to = 0;
  for_each_row(datatype->map().signature(), incount, [&](const NumberFormat& format, Count numbers, Count start) {
    if (start + numbers * format.size > staged_to) {
      staged_from = start;
      staged_to = std::min(start + std::ssize(native), data.size);
      data.pack(start, staged_to - start, native.data());
    }
    for (Count i = 0; i < numbers; ++i, external += format.external_size)
      format.to_external(&native[start - staged_from + i * format.size], external);
  });
  position.set(position.get() + length);
}

void unpack_external(Process&, std::string_view datarep, const void* inbuf, Count insize, InOut<Count> position,
                     void* outbuf, Count outcount, Handle<Datatype> datatype) {
  const Buffer data = datatype->buffer(outbuf, outcount);
  const Count length = external_size(datarep, outcount, *datatype);
  const std::byte* external = packed_bytes(inbuf, insize, position.get(), length);
  Staging native;
  Count staged_from = 0;
  const auto flush_up_to = [&](Count end) {
    if (end > staged_from) data.unpack(staged_from, end - staged_from, native.data());
    staged_from = end;
  };
  for_each_row(datatype->map().signature(), outcount, [&](const NumberFormat& format, Count numbers, Count start) {
    if (start + numbers * format.size > staged_from + std::ssize(native)) flush_up_to(start);
    for (Count i = 0; i < numbers; ++i, external += format.external_size)
      format.from_external(external, &native[start - staged_from + i * format.size]);
  });
  flush_up_to(data.size);
  position.set(position.get() + length);
}

}  // namespace call
}  // namespace weft::mpi
