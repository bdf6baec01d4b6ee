// A distributed hash table in UPC++. A key's hash names the rank that holds it, and RPCs do the work there.
//
//     upcxx -O hash_table.cpp -o hash_table && upcxx-run -n 4 ./hash_table
#include <cstdio>
#include <optional>
#include <string>
#include <unordered_map>
#include <upcxx/upcxx.hpp>

class HashTable {
 public:
  upcxx::future<> insert(const std::string& key, const std::string& value) {
    const auto store = [](Part& part, std::string&& key, std::string&& value) {
      part->insert_or_assign(std::move(key), std::move(value));
    };
    return upcxx::rpc(owner_of(key), store, part_, key, value);
  }

  upcxx::future<std::optional<std::string>> find(const std::string& key) {
    const auto look_up = [](Part& part, const std::string& key) {
      const auto entry = part->find(key);
      return entry == part->end() ? std::nullopt : std::optional(entry->second);
    };
    return upcxx::rpc(owner_of(key), look_up, part_, key);
  }

  // Collective.
  upcxx::future<std::size_t> size() const { return upcxx::reduce_all(part_->size(), upcxx::op_fast_add); }

 private:
  using Part = upcxx::dist_object<std::unordered_map<std::string, std::string>>;

  static int owner_of(const std::string& key) { return std::hash<std::string>()(key) % upcxx::rank_n(); }

  Part part_{upcxx::world()};
};

static std::string key_of(int rank, int number) { return std::to_string(rank) + ":" + std::to_string(number); }

int main() {
  constexpr int entries_per_rank = 10000;
  upcxx::init();
  const int self = upcxx::rank_me(), next = (self + 1) % upcxx::rank_n();
  HashTable table;

  upcxx::future<> all = upcxx::make_future();
  for (int number = 0; number < entries_per_rank; ++number)
    all = upcxx::when_all(all, table.insert(key_of(self, number), "value of " + key_of(self, number)));
  all.wait();
  upcxx::barrier();

  // Each rank looks for what its neighbour has stored, and for one key that nobody has.
  int wrong = table.find("absent").wait().has_value();
  for (int number = 0; number < entries_per_rank; ++number) {
    const std::string key = key_of(next, number);
    const auto check = [&wrong, key](const std::optional<std::string>& found) { wrong += found != "value of " + key; };
    all = upcxx::when_all(all, table.find(key).then(check));
  }
  all.wait();

  wrong = upcxx::reduce_all(wrong, upcxx::op_fast_add).wait();
  const std::size_t size = table.size().wait();
  if (self == 0)
    std::printf("%d ranks in %d local teams hold %zu entries; %d lookups were wrong\n", upcxx::rank_n(),
                upcxx::local_team_position().second, size, wrong);
  upcxx::finalize();
  return wrong != 0;
}
