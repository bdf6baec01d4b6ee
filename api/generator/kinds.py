"""The kinds of parameter. A kind without an adaptor does not reach the core."""
from dataclasses import dataclass


@dataclass(frozen=True)
class Kind:
    c: str  # "{}" marks the name's place, where that is not the end. Empty if C does not see the parameter
    core: str = ""  # empty if the core does not see the parameter
    adaptor: str = ""  # in src/abi/adaptors.hpp or src/abi/callbacks.hpp
    large_c: str = ""  # the type in the _c form
    by_address: bool = False  # C passes even an input by address
    required: bool = False  # a null pointer is an error


HANDLE_CLASSES = {
    "comm": "Communicator", "group": "Group", "datatype": "Datatype", "op": "Op", "info": "Info",
    "errhandler": "ErrorHandler", "request": "Request", "message": "Message", "win": "Window", "file": "File",
    "session": "Session", "keyval": "Keyval",
}
ENUMS = {
    "thread_level": "ThreadLevel", "comparison": "Comparison", "order": "Order", "distribution": "Distribution",
    "combiner": "Combiner", "typeclass": "TypeClass", "topology": "TopologyKind", "split_type": "SplitType",
    "verbosity": "Verbosity", "binding": "Binding", "variable_scope": "VariableScope",
    "variable_class": "VariableClass", "lock_type": "LockType", "flavor": "Flavor", "whence": "Whence",
    "gpu_type": "GpuType",
}


def plain(c: str, core: str) -> Kind:
    return Kind(c, core, f"Plain<{core}>")


def number(c: str, large_c: str = "") -> Kind:
    return Kind(c, "Count", "Number", large_c)


KINDS = {
    "int": plain("int", "int"),
    "logical": plain("int", "int"),
    "index": plain("int", "int"),  # into an array, so that Fortran counts it from 1
    "stream": plain("MPIX_Stream", "int"),
    "double": Kind("double"),
    "fint": Kind("MPI_Fint"),
    "count": number("int", "MPI_Count"),
    "stride": number("int", "MPI_Aint"),
    "bytes": number("MPI_Aint", "MPI_Count"),
    "aint": number("MPI_Aint"),
    "offset": number("MPI_Offset"),
    "short_count": number("int"),
    "long_count": number("MPI_Count"),
    "rank": Kind("int", "int", "Rank"),
    "tag": Kind("int", "int", "Tag"),
    "darg": Kind("int", "int", "DistributionArgument"),
    "assertions": Kind("int", "Assertions", "AssertionBits"),
    "amode": Kind("int", "AccessMode", "ModeBits"),
    "view_start": Kind("MPI_Offset", "std::optional<Count>", "ViewStart"),
    "error": Kind("int", "ErrorCode", "Code"),
    "status": Kind("MPI_Status", "Status", "StatusFields", by_address=True, required=True),
    "f08_status": Kind("MPI_F08_status", by_address=True),
    "buffer": Kind("const void*", "const void*", "BufferAddress"),
    "out buffer": Kind("void*", "void*", "BufferAddress"),
    "send_space": Kind("void*", "void*", "AttachedBuffer"),
    "out send_space": Kind("void*", "Out<void*>", "PointerOut<AttachedBuffer>", required=True),
    "address": plain("const void*", "const void*"),
    "pointer": plain("void*", "void*"),
    "out pointer": Kind("void*", "Out<void*>", "PointerOut<Plain<void*>>", required=True),
    "attribute": Kind("void*", "const AttributeValue&", "Plain<AttributeValue>"),
    "out attribute": Kind("void*", "Out<AttributeValue>", "PointerOut<AttributeAddress>", required=True),
    "string": Kind("const char*", "std::string_view", "Plain<std::string_view>", required=True),
    "root_string": plain("const char*", "const char*"),  # ignored on other ranks
    "out string": Kind("char*", "Text", "TextOut"),
    "strings": plain("char* {}[]", "char**"),
    "string_lists": plain("char** {}[]", "char***"),
    "ranges": Kind("int {}[][3]", "Array<int>", "Ranges"),
    "weights": Kind("const int* {}", "std::optional<Array<int>>", "Weights"),
    "out weights": Kind("int* {}", "std::optional<OutArray<int>>", "Weights"),
    "argc": Kind("int*"),
    "argv": Kind("char***"),
    "varargs": Kind("..."),
    "large": Kind("", "bool"),
    "abi": Kind("", "const Abi&"),
    "user_function": Kind("MPI_User_function*", "UserFunction", "UserCallback", "MPI_User_function_c*", required=True),
    "datarep_conversion_function": Kind("MPI_Datarep_conversion_function*", "ConversionFunction", "ConversionCallback",
                                        "MPI_Datarep_conversion_function_c*"),
    "datarep_extent_function": Kind("MPI_Datarep_extent_function*", "ExtentFunction", "ExtentCallback", required=True),
}

for name, core_class in HANDLE_CLASSES.items():
    c_type = "int" if name == "keyval" else f"MPI_{name.capitalize()}"
    KINDS[name] = Kind(c_type, f"Handle<{core_class}>", f"HandleOf<{core_class}>")
for name, enum in ENUMS.items():
    KINDS[name] = Kind("int", enum, f"Enum<{enum}>")
for name, core_class in (("comm", "Communicator"), ("type", "Datatype"), ("win", "Window")):
    for action in ("copy", "delete"):
        KINDS[f"{name}_{action}_function"] = Kind(f"MPI_{name.capitalize()}_{action}_attr_function*",
                                                  f"{action.capitalize()}Function",
                                                  f"{action.capitalize()}Callback<{core_class}>")
for name in ("comm", "win", "file", "session"):
    KINDS[f"{name}_errhandler_function"] = Kind(f"MPI_{name.capitalize()}_errhandler_function*", "ErrorFunction",
                                                f"ErrorCallback<{HANDLE_CLASSES[name]}>", required=True)
for name in ("query", "free", "cancel"):
    KINDS[f"grequest_{name}_function"] = Kind(f"MPI_Grequest_{name}_function*", f"{name.capitalize()}Function",
                                              f"{name.capitalize()}Callback")
for name in ("t_event_cb", "t_event_free_cb", "t_event_dropped_cb"):
    KINDS[f"{name}_function"] = Kind(f"MPI_{name.capitalize()}_function*")
for name in ("enum", "cvar_handle", "pvar_handle", "pvar_session"):
    KINDS[f"t_{name}"] = Kind(f"MPI_T_{name}", "ToolHandle", f"ToolHandleOf<MPI_T_{name}>")
for name in ("event_registration", "event_instance", "cb_safety", "source_order"):
    KINDS[f"t_{name}"] = Kind(f"MPI_T_{name}")
