// Data representations: how large the basic types are in a file, and how they get there from memory.
#pragma once

#include "io/access.hpp"
#include "mpi/datatypes/datatype.hpp"

namespace weft::mpi {

class Representation {
 public:
  enum class Kind { native, external32, registered };
  struct Callbacks {
    ConversionFunction read, write;
    ExtentFunction extent;
    void* extra_state;
  };

  Representation(std::string_view name, Kind kind, Callbacks callbacks = {})
      : name(name), kind(kind), callbacks(std::move(callbacks)) {}

  // Where the type's data lie in a file. Distances that were given in bytes stay as they are.
  TypeMap stored_map(Process& process, const Datatype& type) const;
  // These two are in bytes of the file.
  Count stored_size(Process& process, const Datatype& type) const;
  Count stored_size(Process& process, const Pattern& scalar) const;

  // Null if the bytes go as they are.
  std::unique_ptr<io::Converter> converter(Process& process, io::Direction direction, const void* address, Count count,
                                           Datatype& type) const;

  const std::string name;
  const Kind kind;
  const Callbacks callbacks;

 private:
  TypeMap stored_predefined(Process& process, const Datatype& type) const;
};

}  // namespace weft::mpi
