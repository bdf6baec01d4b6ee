#include "abi/fortran/arguments.hpp"

#include <algorithm>

#include "abi/handles.hpp"
#include "mpi/communicators/communicator.hpp"

namespace weft::fortran {
namespace {

std::string without(Blanks stripped, const char* first, Length length) {
  std::string_view text(first, length);
  text = text.substr(0, text.find_last_not_of(' ') + 1);
  if (stripped == Blanks::both_ends && !text.empty()) text.remove_prefix(text.find_first_not_of(' '));
  return std::string(text);
}

// An invalid handle is left for the C function to report.
bool is_root(int root, MPI_Comm comm) {
  const auto handle = abi::HandleOf<mpi::Communicator>::from_c(comm);
  return handle.object() && handle->rank() == root;
}

}  // namespace

TextIn::TextIn(const char* text, Length length, Blanks stripped) : text_(without(stripped, text, length)) {}
TextIn::~TextIn() = default;

// A C function that is not told the room takes it to be one of the MPI_MAX_ constants, of which these are the largest.
TextOut::TextOut(char* target, Length length)
    : target_(target),
      length_(length),
      written_(std::max<std::size_t>({length, MPI_MAX_LIBRARY_VERSION_STRING, MPI_MAX_PORT_NAME}) + 1, ' ') {}

TextOut::~TextOut() {
  const std::size_t end = written_.find('\0');
  if (end == std::string::npos) return;
  written_.resize(end);
  written_.resize(length_, ' ');
  written_.copy(target_, length_);
}

TextLists::~TextLists() = default;

void TextLists::add(std::vector<std::string> texts) {
  std::vector<char*>& entries = entries_.emplace_back();
  for (std::string& text : texts_.emplace_back(std::move(texts))) entries.push_back(text.data());
  entries.push_back(nullptr);
  lists_.push_back(entries.data());
}

TextLists TextLists::commands(const char* first, Length length, int count, int root, MPI_Comm comm) {
  TextLists lists;
  if (!is_root(root, comm)) return lists;
  std::vector<std::string> texts;
  for (; std::ssize(texts) < count; first += length) texts.push_back(without(Blanks::both_ends, first, length));
  lists.add(std::move(texts));
  return lists;
}

TextLists TextLists::arguments(const char* first, Length length, int count, int root, MPI_Comm comm) {
  TextLists lists;
  if (!is_root(root, comm) || means_no_arguments(first)) return lists;
  for (int row = 0; row < count; ++row) {
    std::vector<std::string> texts;
    for (std::size_t entry = row;; entry += count) {
      std::string text = without(Blanks::both_ends, first + entry * length, length);
      if (text.empty()) break;
      texts.push_back(std::move(text));
    }
    lists.add(std::move(texts));
  }
  return lists;
}

std::vector<int> truths(const int* logicals, int count) {
  std::vector<int> result(std::max(count, 1));
  std::transform(logicals, logicals + std::max(count, 0), result.begin(), is_true_in_fortran<int>);
  return result;
}

int dimensions_of(MPI_Comm comm) {
  const auto handle = abi::HandleOf<mpi::Communicator>::from_c(comm);
  const bool is_cartesian = handle.object() && handle->topology && handle->topology->kind == mpi::TopologyKind::cart;
  return is_cartesian ? static_cast<int>(handle->topology->sources.size() / 2) : 0;
}

}  // namespace weft::fortran
