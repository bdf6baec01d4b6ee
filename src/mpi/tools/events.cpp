// Weft defines no events and no sources. So every index, name, registration and instance is an invalid one.
#include "mpi/calls.hpp"
#include "mpi/tools/interface.hpp"

namespace weft::mpi {
namespace {

[[noreturn]] void refuse(Process& process, ErrorClass error_class) {
  const ToolInterface::Guard guard(process);
  fail(error_class, "there are no events and no sources");
}

[[noreturn]] void refuse_index(Process& process) { refuse(process, ErrorClass::t_err_invalid_index); }
[[noreturn]] void refuse_handle(Process& process) { refuse(process, ErrorClass::t_err_invalid_handle); }

}  // namespace

namespace call {

using NewInfo = Out<Handle<Info>>;

void t_event_get_num(Process& process, Out<int> count) {
  const ToolInterface::Guard guard(process);
  count.set(0);
}

void t_event_get_index(Process& process, std::string_view, Out<int>) {
  refuse(process, ErrorClass::t_err_invalid_name);
}

void t_event_get_info(Process& process, int, Text, InOut<int>, Out<Verbosity>, OutArray<Handle<Datatype>>,
                      OutArray<Count>, InOut<int>, Out<ToolHandle>, NewInfo, Text, InOut<int>, Out<Binding>) {
  refuse_index(process);
}

void t_source_get_info(Process& process, int, Text, InOut<int>, Text, InOut<int>, Out<Count>, Out<Count>, NewInfo) {
  refuse_index(process);
}

void t_source_get_timestamp(Process& process, int, Out<Count>) { refuse_index(process); }
void t_event_handle_alloc(Process& process, int, void*, Handle<Info>) { refuse_index(process); }

void t_event_handle_free(Process& process, void*) { refuse_handle(process); }
void t_event_handle_get_info(Process& process, NewInfo) { refuse_handle(process); }
void t_event_handle_set_info(Process& process, Handle<Info>) { refuse_handle(process); }
void t_event_register_callback(Process& process, Handle<Info>, void*) { refuse_handle(process); }
void t_event_callback_get_info(Process& process, NewInfo) { refuse_handle(process); }
void t_event_callback_set_info(Process& process, Handle<Info>) { refuse_handle(process); }
void t_event_set_dropped_handler(Process& process) { refuse_handle(process); }
void t_event_read(Process& process, int, void*) { refuse_handle(process); }
void t_event_copy(Process& process, void*) { refuse_handle(process); }
void t_event_get_source(Process& process, Out<int>) { refuse_handle(process); }
void t_event_get_timestamp(Process& process, Out<Count>) { refuse_handle(process); }

}  // namespace call
}  // namespace weft::mpi
