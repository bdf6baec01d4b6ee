#pragma once

#include <map>
#include <string>
#include <vector>

namespace weft::tools {

// The groups are in the order of their first members.
template <class Member, class KeyOf>
std::vector<std::vector<Member>> group_by(const std::vector<Member>& members, KeyOf key_of) {
  std::vector<std::vector<Member>> groups;
  std::map<std::string, size_t> places;
  for (const Member& member : members) {
    const auto [entry, is_new] = places.try_emplace(key_of(member), groups.size());
    (is_new ? groups.emplace_back() : groups[entry->second]).push_back(member);
  }
  return groups;
}

}  // namespace weft::tools
