// Views, and the file pointers that move within them.
#include "mpi/calls.hpp"
#include "mpi/files/file.hpp"
#include "mpi/files/null_file.hpp"
#include "mpi/info.hpp"

namespace weft::mpi {
namespace {

// The standard names no error class for these faults. Programs built with MPICH expect this one.
void check_blocks(const io::Outline& outline, const char* name, bool is_written) {
  if (outline.order == io::Outline::Order::unordered) fail(ErrorClass::io, "the displacements in {} decrease", name);
  if (const auto first = static_cast<Count>(outline.first); first < 0)
    fail(ErrorClass::io, "{} has the negative displacement {}", name, first);
  if (is_written && outline.order == io::Outline::Order::overlapping)
    fail(ErrorClass::io, "{} has overlapping parts, and the file is open for writing", name);
}

TypeMap stored_map(Process& process, const Representation& representation, const Datatype& type, const char* name) {
  if (!type.is_committed()) fail(ErrorClass::type, "{} has not been committed", name);
  return representation.stored_map(process, type);
}

Count checked_etype_size(const TypeMap& etype, bool is_written) {
  check_blocks(io::Outline::of(etype.layout()), "etype", is_written);
  return etype.size();
}

io::View view_of(Count start, const TypeMap& filetype, Count etype_size) {
  require_not_negative(start, "disp");
  if (filetype.size() > 0 && filetype.extent() < 0)
    fail(ErrorClass::io, "filetype has the negative extent {}", filetype.extent());
  if (filetype.size() > 0 && (etype_size == 0 || filetype.size() % etype_size != 0))
    fail(ErrorClass::arg, "filetype's {} bytes are not made of etypes, which have {}", filetype.size(), etype_size);
  return {start, filetype.layout(), filetype.extent()};
}

// Where a seek leads from `current`.
Count destination(const File& file, Count offset, Whence whence, Count current) {
  Count origin = whence == Whence::cur ? current : 0, result = 0;
  if (const auto view = file.view(); whence == Whence::end)
    origin = view->bytes.units_before(file.storage().size(), view->etype_size);
  if (__builtin_add_overflow(origin, offset, &result) || result < 0)
    fail(ErrorClass::arg, "an offset of {} from position {} leads out of the view", offset, origin);
  return result;
}

}  // namespace

FileView::FileView(Process& process, Count start, Datatype& etype, Datatype& filetype, std::string_view datarep,
                   bool is_written)
    : etype(retain(etype)),
      filetype(retain(filetype)),
      representation(process.null_file().representation(datarep)),
      etype_size(checked_etype_size(stored_map(process, *representation, etype, "etype"), is_written)),
      bytes(view_of(start, stored_map(process, *representation, filetype, "filetype"), etype_size)) {
  check_blocks(bytes.outline(), "filetype", is_written);
}

Count FileView::position_of(Count offset, Count length) const {
  require_not_negative(offset, "offset");
  if (length == 0) return 0;
  Count position = 0;
  if (__builtin_mul_overflow(offset, etype_size, &position) || position > bytes.position_limit() - length)
    fail(ErrorClass::arg, "{} bytes at offset {} lie beyond the largest file", length, offset);
  return position;
}

Count FileView::byte_offset_of(Count offset) const {
  const Count position = position_of(offset, bytes.is_empty() ? 0 : 1);
  return bytes.is_empty() ? bytes.start() : bytes.offset_of(position);
}

namespace call {

void file_set_view(Process& process, Handle<File> fh, std::optional<Count> disp, Handle<Datatype> etype,
                   Handle<Datatype> filetype, std::string_view datarep, Handle<Info> info) {
  File& file = *fh;
  std::shared_ptr<const FileView> view;
  const auto make_view = [&](Count start) {
    view =
        std::make_shared<FileView>(process, start, *etype, *filetype, datarep, !file.mode.has(AccessMode::read_only));
  };
  struct {
    io::Hints hints;
    Count shared_pointer = 0;
  } common;
  const auto check = [&] {
    file.require_no_split_access();
    if (file.mode.has(AccessMode::sequential) == disp.has_value())
      fail(ErrorClass::arg, "disp must be MPI_DISPLACEMENT_CURRENT if, and only if, the mode is MPI_MODE_SEQUENTIAL");
    make_view(disp.value_or(0));
    common.hints = with_info(file.plan()->hints, info.or_null());
  };
  together(file.team(), check, static_cast<Count>(std::hash<std::string_view>()(datarep)), "datarep");
  if (file.is_root()) common.shared_pointer = file.shared.replace_pointer(0);
  broadcast(file.team(), datatype::Buffer::of(common));
  if (!disp) make_view(file.view()->byte_offset_of(common.shared_pointer));
  file.set_view(view);
  file.set_hints(common.hints);
  file.individual_pointer = 0;
}

void file_get_view(Process& process, Handle<File> fh, Out<Count> disp, Out<Handle<Datatype>> etype,
                   Out<Handle<Datatype>> filetype, Text datarep) {
  const auto view = fh->view();
  datarep.set(view->representation->name);
  disp.set(view->bytes.start());
  etype.set(process.publish(view->etype));
  filetype.set(process.publish(view->filetype));
}

void file_get_type_extent(Process& process, Handle<File> fh, Handle<Datatype> datatype, Out<Count> extent) {
  extent.set(fh->view()->representation->stored_map(process, *datatype).extent());
}

void file_get_byte_offset(Process&, Handle<File> fh, Count offset, Out<Count> disp) {
  disp.set(fh->view()->byte_offset_of(offset));
}

void file_seek(Process&, Handle<File> fh, Count offset, Whence whence) {
  fh->require_random_access();
  fh->individual_pointer = destination(*fh, offset, whence, fh->individual_pointer);
}

void file_get_position(Process&, Handle<File> fh, Out<Count> offset) {
  fh->require_random_access();
  offset.set(fh->individual_pointer);
}

void file_seek_shared(Process&, Handle<File> fh, Count offset, Whence whence) {
  File& file = *fh;
  const auto check = [&] { file.require_random_access(); };
  const std::uint64_t both = static_cast<std::uint64_t>(offset) << 2 | static_cast<unsigned>(whence);
  together(file.team(), check, static_cast<Count>(both), "offset or whence");
  together(file.team(), [&] {
    if (file.is_root()) file.shared.replace_pointer(destination(file, offset, whence, file.shared.move_pointer(0)));
  });
}

void file_get_position_shared(Process&, Handle<File> fh, Out<Count> offset) {
  fh->require_random_access();
  offset.set(fh->shared.move_pointer(0));
}

}  // namespace call
}  // namespace weft::mpi
