// The arguments that Fortran passes otherwise than C. A generated procedure makes these as temporaries in its call of
// the C function, so each converts to the C type, and writes any result back when that call has ended.
#pragma once

#include <mpi.h>

#include <string>
#include <vector>

#include "abi/fortran/markers.hpp"
#include "datatype/fortran_logical.hpp"

namespace weft::fortran {

using datatype::is_true_in_fortran;

// The length of each CHARACTER argument is passed after the last argument. Older compilers pass only 32 bits.
using Length = unsigned;
// A procedure argument, whatever its interface.
using Procedure = void (*)();

// mpi_f08 passes null for an absent ierror.
inline void report(int* ierror, int code) {
  if (ierror) *ierror = code;
}

enum class Blanks { trailing, both_ends };

class TextIn {
 public:
  TextIn(const char* text, Length length, Blanks stripped);
  ~TextIn();
  operator const char*() const { return text_.c_str(); }

 private:
  std::string text_;
};

// Pads with blanks, and leaves the variable alone if C wrote nothing.
class TextOut {
 public:
  TextOut(char* target, Length length);
  ~TextOut();
  operator char*() { return written_.data(); }

 private:
  char* target_;
  Length length_;
  std::string written_;
};

// No more characters than a variable of that `length` holds.
inline int at_most(int characters, Length length) {
  return characters > 0 && static_cast<Length>(characters) > length ? static_cast<int>(length) : characters;
}

// The room for a string and then the string's length, both of which count the terminator in C.
class TextRoom {
 public:
  TextRoom(int* target, Length length, const int* found = nullptr)
      : target_(target), found_(found), room_(*target > 0 ? at_most(*target, length) + 1 : *target) {}
  ~TextRoom() {
    if (room_ > 0 && (!found_ || *found_)) *target_ = room_ - 1;
  }
  operator int*() { return &room_; }

 private:
  int* target_;
  const int* found_;
  int room_;
};

// The commands or arguments of a spawn. They are read only at the root, since elsewhere they may be anything.
class TextLists {
 public:
  static TextLists commands(const char* first, Length length, int count, int root, MPI_Comm comm);
  // `count` lists that each end with a blank entry. They are the rows of a matrix, so their entries alternate.
  static TextLists arguments(const char* first, Length length, int count, int root, MPI_Comm comm);

  TextLists() = default;
  TextLists(TextLists&&) = default;
  ~TextLists();

  operator char***() { return lists_.empty() ? nullptr : lists_.data(); }
  operator char**() { return lists_.empty() ? nullptr : lists_.front(); }

 private:
  void add(std::vector<std::string> texts);

  std::vector<std::vector<std::string>> texts_;
  std::vector<std::vector<char*>> entries_;
  std::vector<char**> lists_;
};

class IndexOut {
 public:
  explicit IndexOut(int* target) : target_(target) {}
  ~IndexOut() { *target_ = index_ == MPI_UNDEFINED ? index_ : index_ + 1; }
  operator int*() { return &index_; }

 private:
  int* target_;
  int index_ = MPI_UNDEFINED;
};

class IndicesOut {
 public:
  // A call that fails may not set the count.
  IndicesOut(int* first, int* count) : first_(first), count_(count) { *count = MPI_UNDEFINED; }
  ~IndicesOut() {
    for (int i = 0; i < *count_; ++i) ++first_[i];
  }
  operator int*() const { return first_; }

 private:
  int *first_, *count_;
};

// In MPICH's ABI, a file is the one handle that is not an int in C.
class FileOut {
 public:
  FileOut(int* target, MPI_File file) : target_(target), file_(file) {}
  ~FileOut() { *target_ = PMPI_File_c2f(file_); }
  operator MPI_File*() { return &file_; }

 private:
  int* target_;
  MPI_File file_;
};

// Only mpi_f08 returns the address of a detached buffer. Elsewhere that argument may be too small for one.
class DetachedBuffer {
 public:
  explicit DetachedBuffer(void** target = nullptr) : target_(target) {}
  ~DetachedBuffer() {
    if (target_) *target_ = detached_buffer(address_);
  }
  operator void*() { return static_cast<void*>(&address_); }

 private:
  void** target_;
  void* address_ = nullptr;
};

// MPI-1 has a default INTEGER where C has an MPI_Aint.
class NarrowOut {
 public:
  explicit NarrowOut(int* target) : target_(target) {}
  ~NarrowOut() { *target_ = static_cast<int>(value_); }
  operator MPI_Aint*() { return &value_; }

 private:
  int* target_;
  MPI_Aint value_ = 0;
};

inline std::vector<MPI_Aint> widened(const int* first, int count) { return {first, first + (count > 0 ? count : 0)}; }

std::vector<int> truths(const int* logicals, int count);
// Zero without a Cartesian topology.
int dimensions_of(MPI_Comm comm);

}  // namespace weft::fortran
