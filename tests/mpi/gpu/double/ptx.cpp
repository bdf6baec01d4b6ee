#include "ptx.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <sstream>

namespace gpu_double {
namespace {

using Words = std::vector<std::string>;

constexpr std::uint64_t unset = 0xbad0'bad0'bad0'bad1;

Words split(std::string text, std::string_view separators) {
  std::ranges::replace_if(
      text, [&](char letter) { return separators.find(letter) != std::string_view::npos; }, ' ');
  Words words;
  std::istringstream stream(text);
  for (std::string word; stream >> word;) words.push_back(word);
  return words;
}

double real_from(std::uint64_t value, int bits) {
  return bits == 64 ? std::bit_cast<double>(value) : std::bit_cast<float>(static_cast<std::uint32_t>(value));
}

// A double holds the product of two floats exactly, and rounds their sum without harm.
std::uint64_t bits_of(double value, int bits) {
  if (std::isnan(value)) return ~std::uint64_t{0} >> (65 - bits);
  return bits == 64 ? std::bit_cast<std::uint64_t>(value) : std::bit_cast<std::uint32_t>(static_cast<float>(value));
}

}  // namespace

// clang-format off
enum class Kernel::Opcode : std::uint8_t {
  move, from_half, to_half, add, subtract, multiply, add_reals, subtract_reals, multiply_reals, multiply_and_add, divide,
  maximum, minimum, shift_left, shift_right, both, either, differ, compare, select, load, store, load_two, store_two,
  jump, end
};
// clang-format on
enum class Kernel::Relation : std::uint8_t { eq, ne, lt, le, gt, ge, nan };

Kernel::Kernel(Context& context, const std::string& ptx) : context(context) {
  const std::size_t entry = ptx.find(".entry"), body = ptx.find('{');
  require(ptx.starts_with(".version") && entry < body && body != std::string::npos, "the text is not PTX");
  for (const char* special : {"%ctaid.x", "%tid.x"}) add_register(special, 0);
  const Words head = split(ptx.substr(entry, body - entry), "(),");
  name = head.at(1);
  for (std::size_t i = 2; i < head.size(); i += 3) {
    require(head[i] == ".param" && head.at(i + 1) == ".u64", "the double knows only 64-bit parameters");
    parameters_.push_back(add_register(head.at(i + 2), 0));
  }
  std::istringstream statements(ptx.substr(body));
  for (std::string statement; std::getline(statements, statement, ';');) parse_statement(split(statement, ",{}"));
  for (const auto& [word, number] : register_numbers_)
    if (word[0] != '%' && first_values_[number] == unset) violation("there is no label " + word);
}

void Kernel::parse_statement(Words words) {
  if (words.empty()) return;
  if (words[0].ends_with(':')) {
    first_values_[register_for(split(words[0], ":")[0])] = instructions_.size();
  } else if (words[0] == ".reg") {
    for (std::size_t i = 2; i < words.size(); ++i) add_register(words[i], unset);
    return;
  } else if (words[0].starts_with('@')) {
    return parse_instruction({words.begin() + 1, words.end()}, register_for(words[0].substr(1)));
  } else {
    return parse_instruction(words, register_for("1"));
  }
  words.erase(words.begin());
  parse_statement(std::move(words));
}

void Kernel::parse_instruction(const Words& words, int guard) {
  using enum Opcode;
  // By all but the last part of the name, which is the type. Without `.rn`, a driver may fuse real arithmetic.
  // clang-format off
  static const std::map<std::string, Opcode> opcodes{
      {"mov", move}, {"ld.param", move}, {"cvt.u64", move}, {"cvt.u32", move}, {"cvt.u16", move}, {"cvt.f32", from_half},
      {"cvt.rn.f16", to_half}, {"add", add}, {"sub", subtract}, {"mul.lo", multiply}, {"add.rn", add_reals},
      {"sub.rn", subtract_reals}, {"mul.rn", multiply_reals}, {"mad.lo", multiply_and_add}, {"mad.wide", multiply_and_add},
      {"div", divide}, {"max", maximum}, {"min", minimum}, {"shl", shift_left}, {"shr", shift_right}, {"and", both},
      {"or", either}, {"xor", differ}, {"setp", compare}, {"selp", select}, {"ld", load}, {"st", store},
      {"ld.v2", load_two}, {"st.v2", store_two}, {"bra", jump}, {"ret", end}};
  // clang-format on
  static const Words relations{"eq", "ne", "lt", "le", "gt", "ge", "nan"};
  const std::size_t dot = words[0].rfind('.');
  const std::string stem = words[0].substr(0, dot), type = dot == std::string::npos ? "b64" : words[0].substr(dot + 1);
  const bool compares = stem.starts_with("setp.");
  const auto opcode = opcodes.find(compares ? "setp" : stem);
  const auto relation = std::ranges::find(relations, compares ? stem.substr(5) : "eq");
  if (opcode == opcodes.end() || relation == relations.end()) violation("the double does not know " + words[0]);

  Instruction made{opcode->second, static_cast<Relation>(relation - relations.begin()), type[0],
                   type == "pred" ? 1 : std::stoi(type.substr(1))};
  const bool takes_reals = made.opcode == add_reals || made.opcode == subtract_reals || made.opcode == multiply_reals ||
                           made.opcode == from_half || made.opcode == to_half;
  const bool takes_signed = made.opcode == maximum || made.opcode == minimum;
  if (!compares && ((made.type == 'f') != takes_reals || (made.type == 's' && !takes_signed)))
    violation("the double does not know " + words[0]);
  const int result_bits = stem == "mad.wide" ? 64 : stem == "cvt.u16" ? 16 : stem == "cvt.f32" ? 32 : made.bits;
  made.mask = ~std::uint64_t{0} >> (64 - result_bits);
  made.guard = guard;
  std::size_t count = 0;
  for (std::size_t i = 1; i < words.size(); ++i) {
    Words parts = split(words[i], "[]+");
    if (words[i][0] == '[' && parts.size() == 1) parts.emplace_back("0");
    for (const std::string& part : parts) made.operands.at(count++) = register_for(part);
  }
  instructions_.push_back(made);
}

int Kernel::add_register(const std::string& word, std::uint64_t value) {
  if (!register_numbers_.emplace(word, first_values_.size()).second) violation(word + " is declared twice");
  first_values_.push_back(value);
  return register_numbers_[word];
}

int Kernel::register_for(const std::string& word) {
  if (const auto found = register_numbers_.find(word); found != register_numbers_.end()) return found->second;
  if (word[0] == '%') violation(word + " is not declared");
  return add_register(word, std::isdigit(word[0]) ? std::stoull(word, nullptr, 0) : unset);
}

class Kernel::Thread {
 public:
  explicit Thread(const Kernel& kernel) : registers(kernel.first_values_), kernel_(kernel) {}

  void run() {
    using enum Opcode;
    std::uint64_t* const values = registers.data();
    const Instruction* const first = kernel_.instructions_.data();
    for (const Instruction* next = first;;) {
      const Instruction& now = *next++;
      if (values[now.guard] == 0) continue;
      std::uint64_t& result = values[now.operands[0]];
      const std::uint64_t a = values[now.operands[1]], b = values[now.operands[2]], c = values[now.operands[3]];
      const int bits = now.bits;
      const auto set = [&](std::uint64_t value) { result = value & now.mask; };
      switch (now.opcode) {
        case move: set(a); break;
        case from_half: set(bits_of(std::bit_cast<_Float16>(static_cast<std::uint16_t>(a)), 32)); break;
        case to_half: set(std::bit_cast<std::uint16_t>(static_cast<_Float16>(real_from(a, 32)))); break;
        case add: set(a + b); break;
        case subtract: set(a - b); break;
        case multiply: set(a * b); break;
        case add_reals: set(bits_of(real_from(a, bits) + real_from(b, bits), bits)); break;
        case subtract_reals: set(bits_of(real_from(a, bits) - real_from(b, bits), bits)); break;
        case multiply_reals: set(bits_of(real_from(a, bits) * real_from(b, bits), bits)); break;
        case multiply_and_add: set(a * b + c); break;
        case divide: set(a / b); break;
        case maximum: set(holds(Relation::gt, now, a, b) ? a : b); break;
        case minimum: set(holds(Relation::lt, now, a, b) ? a : b); break;
        case shift_left: set(a << b); break;
        case shift_right: set(a >> b); break;
        case both: set(a & b); break;
        case either: set(a | b); break;
        case differ: set(a ^ b); break;
        case compare: set(holds(now.relation, now, a, b)); break;
        case select: set(c ? a : b); break;
        case load: result = read(at(a + b, bits / 8), bits); break;
        case store: std::memcpy(at(result + a, bits / 8), &b, bits / 8); break;
        case load_two: {
          const std::byte* const from = at(b + c, bits / 4);
          result = read(from, bits);
          values[now.operands[1]] = read(from + bits / 8, bits);
          break;
        }
        case store_two: {
          std::byte* const to = at(result + a, bits / 4);
          std::memcpy(to, &b, bits / 8);
          std::memcpy(to + bits / 8, &c, bits / 8);
          break;
        }
        case jump: next = first + result; break;
        case end: return;
      }
    }
  }

  std::vector<std::uint64_t> registers;
  long host_bytes = 0;

 private:
  template <class Number>
  static bool holds(Relation relation, Number a, Number b) {
    switch (relation) {
      case Relation::eq: return a == b;
      case Relation::ne: return a < b || a > b;
      case Relation::lt: return a < b;
      case Relation::le: return a <= b;
      case Relation::gt: return a > b;
      case Relation::ge: return a >= b;
      case Relation::nan: break;
    }
    return std::isunordered(a, b);
  }

  static bool holds(Relation relation, const Instruction& now, std::uint64_t a, std::uint64_t b) {
    if (now.type == 'f') return holds(relation, real_from(a, now.bits), real_from(b, now.bits));
    const std::uint64_t sign = now.type == 's' ? std::uint64_t{1} << (now.bits - 1) : 0;
    return holds(relation, a ^ sign, b ^ sign);
  }

  static std::uint64_t read(const std::byte* from, int bits) {
    std::uint64_t value = 0;
    bits == 64 ? std::memcpy(&value, from, 8) : std::memcpy(&value, from, bits / 8);
    return value;
  }

  std::byte* at(Address address, std::size_t size) {
    require((address & (size - 1)) == 0, "a kernel uses a misaligned address");
    const auto has_it = [&](const Allocation* allocation) {
      return address >= allocation->base && address + size <= allocation->base + allocation->size;
    };
    auto found = std::ranges::find_if(used_, has_it);
    if (found == used_.end()) {
      const Allocation* allocation = allocation_at(address);
      require(allocation && has_it(allocation), "a kernel uses memory that is neither the GPU's nor pinned");
      require(allocation->is_on_host() || allocation->context == &kernel_.context,
              "a kernel uses another GPU's memory");
      found = used_.insert(found, allocation);
    }
    if ((*found)->kind == Kind::pinned) host_bytes += size;
    return (*found)->contents + (address - (*found)->base);
  }

  const Kernel& kernel_;
  std::vector<const Allocation*> used_;
};

// The last thread goes first, so that nothing can rely on an order.
void Kernel::run(unsigned blocks, unsigned threads, const std::vector<std::uint64_t>& arguments) const {
  Thread thread(*this);
  for (std::size_t i = 0; i < parameters_.size(); ++i) thread.registers[parameters_[i]] = arguments[i];
  for (unsigned block = blocks; block-- > 0;) {
    for (unsigned number = threads; number-- > 0;) {
      thread.registers[0] = block;
      thread.registers[1] = number;
      thread.run();
    }
  }
  counter("host bytes") += thread.host_bytes;
}

}  // namespace gpu_double
