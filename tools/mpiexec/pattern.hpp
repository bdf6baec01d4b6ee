// Text with fields such as %r, for launch templates, labels and the names of output files.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace weft::tools {

// Stops at a field that is not among these. `what` is for the message.
std::string fill_in(std::string_view pattern, std::map<char, std::string> fields, std::string_view what);
bool has_field(std::string_view pattern, std::string_view letters);

// %r is the rank, %R the same with zeros in front, %h the host, %g the job's number and %t the time now.
std::string fill_in_rank(std::string_view pattern, int rank, int size, const std::string& host);

}  // namespace weft::tools
