#include "harness.hpp"

namespace weft::test {
namespace {

template <class T>
auto round_trip(const T& value) {
  return upcxx::serialization_traits<T>::deserialized_value(value);
}

struct Tree {
  std::string name;
  std::vector<Tree> children;
  std::string table[2][2];
  int unsent = -1;
  UPCXX_SERIALIZED_FIELDS(name, children, table)
};

struct Labelled : Tree {
  int label = 0;
  UPCXX_SERIALIZED_FIELDS(UPCXX_SERIALIZED_BASE(Tree), label)
};

struct Unsendable : Tree {
  UPCXX_SERIALIZED_DELETE()
};

// It can be neither copied nor moved, nor made by strangers.
class Pinned {
 public:
  static Pinned of(int number) { return Pinned(number, "made"); }
  Pinned(const Pinned&) = delete;
  UPCXX_SERIALIZED_VALUES(number + 1, std::string("sent"))

  const int number;
  const std::string origin;

 private:
  Pinned(int number, std::string origin) : number(number), origin(std::move(origin)) {}
};

// Arrives as its sum.
struct Terms {
  std::list<int> terms;

  struct upcxx_serialization {
    template <class Writer>
    static void serialize(Writer& writer, const Terms& object) {
      auto count = writer.template reserve<std::size_t>();
      writer.commit(std::move(count), writer.write_sequence(object.terms.begin(), object.terms.end()));
    }
    template <class Reader, class Storage>
    static long* deserialize(Reader& reader, Storage storage) {
      Ints terms(reader.template read<std::size_t>());
      reader.template read_sequence_overwrite<int>(terms.data(), terms.size());
      return storage.construct(std::accumulate(terms.begin(), terms.end(), 0L));
    }
  };
};

struct Foreign {
  int number;
};

struct alignas(64) Line {
  char letter;
};

}  // namespace
}  // namespace weft::test

template <>
struct upcxx::serialization<weft::test::Foreign> {
  template <class Writer>
  static void serialize(Writer& writer, const weft::test::Foreign& object) {
    writer.write(-object.number);
  }
  template <class Reader>
  static weft::test::Foreign* deserialize(Reader& reader, void* storage) {
    return new (storage) weft::test::Foreign{reader.template read<int>()};
  }
};

namespace weft::test {

using upcxx::deserialized_type_t;
using upcxx::is_serializable;
using upcxx::is_trivially_serializable;

static_assert(is_trivially_serializable<std::tuple<int, const std::pair<char, global_ptr<Tree>>>>::value);
static_assert(!is_trivially_serializable<Foreign>::value);
static_assert(!is_trivially_serializable<int&>::value);
static_assert(!is_serializable<Unsendable>::value);
static_assert(!is_serializable<std::vector<std::unique_ptr<int>>>::value);
static_assert(!is_serializable<int[2]>::value);
static_assert(!is_serializable<volatile int>::value);
static_assert(std::is_same_v<deserialized_type_t<std::map<int, Terms>>, std::map<int, long>>);
static_assert(std::is_same_v<deserialized_type_t<std::pair<const Terms, const Terms&>>, std::pair<const long, long>>);

TEST(Serialization, Containers) {
  const std::tuple all(std::vector<bool>{true, false, true}, std::deque<std::wstring>{L"a", L""},
                       std::list<Ints>{{1, 2}, {}}, std::multiset<int, std::greater<>>{1, 3, 3},
                       std::map<std::string, Ints>{{"a", {1}}, {"b", {}}},
                       std::unordered_multimap<int, char>{{1, 'a'}, {1, 'b'}},
                       std::unordered_set<std::string>{"x", "y"}, std::array<std::string, 2>{"p", "q"},
                       std::optional<std::string>("some"), std::optional<Ints>(), counting(100000, 3));
  EXPECT_TRUE(round_trip(all) == all);
}

TEST(Serialization, Fields) {
  Labelled sent;
  static_cast<Tree&>(sent) = {"root", {{"leaf", {}, {{"a", "b"}, {"c", "d"}}, 5}}, {}, 5};
  sent.label = 9;
  const Labelled got = round_trip(sent);
  ASSERT_EQ(got.children.size(), 1U);
  EXPECT_EQ(std::tuple(got.name, got.label, got.unsent, got.children[0].table[1][0]), std::tuple("root", 9, -1, "c"));
}

TEST(Serialization, CustomForms) {
  EXPECT_EQ(round_trip(std::vector<Terms>{{{1, 2, 3}}, {}}), (std::vector<long>{6, 0}));
  EXPECT_EQ(round_trip(Foreign{4}).number, -4);
}

TEST(Serialization, WhatCannotMoveIsBuiltInPlace) {
  const Pinned sent = Pinned::of(1);
  const auto describe = [](const Pinned& direct, upcxx::view<Pinned> viewed) {
    upcxx::optional<Pinned> kept;
    viewed.begin().deserialize_into(kept);
    return direct.origin + std::to_string(direct.number) + kept->origin;
  };
  EXPECT_EQ(upcxx::rpc(neighbour(), describe, sent, upcxx::make_view(&sent, &sent + 1)).wait(), "sent2sent");
}

TEST(Serialization, ViewsAreAlignedAndCanBeSteppedThrough) {
  const std::list<Line> lines{{'a'}, {'b'}};
  const std::vector<std::string> words{"skipped", "", "last"};
  const auto read = [](char, upcxx::view<Line> lines, upcxx::view<std::string> words, int after) {
    return std::tuple(reinterpret_cast<std::uintptr_t>(lines.data()) % 64, lines.back().letter,
                      *std::next(words.begin(), 2), std::distance(words.begin(), words.end()), after);
  };
  EXPECT_EQ(upcxx::rpc(neighbour(), read, 'x', upcxx::make_view(lines), upcxx::make_view(words), 8).wait(),
            std::tuple(0U, 'b', "last", 3, 8));
}

TEST(Serialization, AViewLivesUntilTheReturnedFutureIsReady) {
  const auto sum_later = [](int asker, upcxx::view<int> values) {
    return upcxx::rpc(
               asker, [](const Ints&) {}, Ints(values.size(), -1))
        .then([values] { return std::accumulate(values.begin(), values.end(), 0); });
  };
  const Ints values = counting(100, 1);
  EXPECT_EQ(upcxx::rpc(neighbour(), sum_later, rank_me(), upcxx::make_view(values)).wait(), 5050);
}

}  // namespace weft::test
