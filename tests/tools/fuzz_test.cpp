// Feeds the parsers seeded mutations of good input. Each must accept it or fail with a message of Weft's own.
// TEST_SEEDS=N tries that many inputs on each.
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <random>

#include "base/settings.hpp"
#include "bootstrap/node_map.hpp"
#include "bootstrap/pmi_wire.hpp"
#include "mpiexec/channel.hpp"
#include "mpiexec/command/options.hpp"
#include "mpiexec/hosts/host_file.hpp"
#include "mpiexec/hosts/rank_file.hpp"
#include "mpiexec/pmi_connection.hpp"
#include "mpiexec/tree/branch.hpp"
#include "mpiexec/tree/plan_coding.hpp"

namespace weft::tools {
namespace {

std::string mutated(const Words& examples, std::mt19937& random) {
  static const Words tokens{"0",
                            "-1",
                            "2147483647",
                            "2147483648",
                            "99999999999999999999",
                            "\r\n",
                            "\n",
                            " ",
                            ",",
                            "=",
                            ":",
                            "[",
                            "]",
                            "(",
                            ")",
                            "-",
                            "@",
                            "#",
                            "x",
                            "\xEF\xBB\xBF",
                            std::string(1, '\0'),
                            std::string(300, '7'),
                            "\xff\xff\xff\x7f"};
  const auto below = [&](std::size_t count) { return random() % count; };
  std::string input = examples[below(examples.size())];
  for (std::size_t changes = below(5); changes > 0; --changes) {
    const std::string& other = examples[below(examples.size())];
    const std::size_t at = below(input.size() + 1), kind = below(5);
    if (kind == 0) input.erase(at, below(8));
    if (kind == 1) input.replace(at, below(3), tokens[below(tokens.size())]);
    if (kind == 2) input.replace(at, 1, 1, static_cast<char>(below(2) ? below(24) : random()));
    if (kind == 3) input.insert(at, other.substr(below(other.size()), below(40)));
    if (kind == 4 && below(4) == 0) input.resize(at);
  }
  return input;
}

void fuzz(const Words& examples, const std::function<void(const std::string&)>& parse) {
  const char* wanted = std::getenv("TEST_SEEDS");
  int accepted = 0, refused = 0;
  for (const std::string& example : examples) parse(example);
  for (int seed = 0; seed < (wanted ? std::stoi(wanted) : 1500); ++seed) {
    std::mt19937 random(seed);
    const std::string input = mutated(examples, random);
    try {
      parse(input);
      ++accepted;
    } catch (const Failure& failure) {
      ++refused;
      ASSERT_FALSE(failure.message.empty());
    } catch (const Error&) {
      ++refused;
    } catch (const std::exception& error) {
      FAIL() << error.what() << " for " << testing::PrintToString(input);
    }
  }
  EXPECT_GT(accepted, 0);
  EXPECT_GT(refused, 0);
}

// A socket from which `bytes` can be read, and to which the answers can be written.
struct Talker {
  explicit Talker(const std::string& bytes) {
    int ends[2];
    EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    near = Descriptor(ends[0]), far = Descriptor(ends[1]);
    EXPECT_EQ(write(far.number(), bytes.data(), bytes.size()), std::ssize(bytes));
    shutdown(far.number(), SHUT_WR);
  }
  Descriptor near, far;
};

struct Variable {
  Variable(const char* name, const std::string& value) : name(name) { setenv(name, value.c_str(), 1); }
  ~Variable() { unsetenv(name); }
  const char* name;
};

void expect_usable(const Hosts& hosts) {
  for (const Host& host : hosts) {
    ASSERT_GE(host.slots.value_or(1), 1);
    ASSERT_TRUE(!host.name.empty() && host.name[0] != '-' &&
                host.name.find_first_of(" \t\r\n;$`'\"") == std::string::npos);
  }
}

Plan small_plan() {
  Plan plan{.job_name = "weft_1",
            .size = 2,
            .programs = {{2, {"a.out", "x"}, "/"}},
            .environment = Environment(Words{"A=1"})};
  plan.here = {"here", {1}};
  plan.below = {{"there", {0}, "10.0.0.1:9"}};
  return plan;
}

void fuzz_files(const Words& examples, const std::function<void(const std::string& path)>& read) {
  fuzz(examples, [&](const auto& input) {
    const Descriptor file(memfd_create("input", 0));
    ASSERT_EQ(write(file.number(), input.data(), input.size()), std::ssize(input));
    read(text("/proc/self/fd/{}", file.number()));
  });
}

TEST(Fuzz, HostFiles) {
  fuzz_files({"a\nb:2\n# comment\nme@c slots=3 max_slots=4\r\n", "node1.cluster cpu = 2 user=me ifhn=x\n"},
             [](const auto& path) { expect_usable(read_host_file(path)); });
}

TEST(Fuzz, RankFiles) {
  fuzz_files({"rank 0=a slot=1:0-2;0:*\nrank 1=+n0 slot=1,3 # x\n"}, [](const auto& path) {
    for (const auto& [rank, line] : read_rank_file(path, {{"a"}}, false)) expect_usable({line.host});
  });
}

TEST(Fuzz, FilesOfPrograms) {
  fuzz_files({"--map-by ppr:2:core:SPAN --cpu-bind v,list:0-1:2 -n 2 a 'x y'\n-n 1 \\\n b # x\n",
              "-binding domain=[f,3];map=0,1 -rankmap (vector,(0,2,1)) --output dir=x:nocopy,tag -umask 27 a\n"},
             [](const auto& path) {
               parse_options({"--app", path}, Dialect::mpiexec);
             });
}

TEST(Fuzz, HostLists) {
  fuzz({"a:2,b,me@c:3", "x y"}, [](const auto& input) { expect_usable(parse_host_list(input, "-hosts")); });
}

TEST(Fuzz, SlurmAllocations) {
  fuzz({"rack[1-2]n[01,05],login|2(x3),1(x2)", "n[8-11]|4"}, [](const std::string& input) {
    const std::size_t bar = input.find('|');
    const Variable hosts("SLURM_JOB_NODELIST", input.substr(0, bar)),
        tasks("SLURM_TASKS_PER_NODE", input.substr(bar + 1));
    for (const Host& host : find_allocation().hosts)
      ASSERT_TRUE(host.slots > 0 && host.name.size() <= longest_host_name);
  });
}

TEST(Fuzz, ProcessMappings) {
  fuzz({"(vector,(0,2,4),(2,1,3))", "(vector,[0,1,(2,2,1)]x3,5)"}, [](const auto& input) {
    const auto nodes = bootstrap::parse_process_mapping(input, 12);
    if (!nodes) stop(1, "refused");
    ASSERT_EQ(nodes->size(), 12);
    ASSERT_EQ(bootstrap::parse_process_mapping(bootstrap::format_process_mapping(*nodes), 12), nodes);
  });
}

TEST(Fuzz, PmiRequests) {
  const Plan plan = small_plan();
  fuzz({"cmd=init pmi_version=1\ncmd=get_appnum\ncmd=put key=a value=b\ncmd=get key=a\ncmd=barrier_in\ncmd=finalize\n",
        "cmd=publish_name service=a port=b\ncmd=lookup_name service=a\ncmd=unpublish_name service=a\ncmd=get_maxes\n"},
       [&](const auto& input) {
         Job job(plan, nullptr);
         Talker rank(input);
         PmiConnection(job, 1, std::move(rank.near)).serve();
         if (job.failure() && !job.failure()->message.empty()) stop(1, "{}", job.failure()->message);
       });
}

TEST(Fuzz, PmiReplies) {
  fuzz({"cmd=response_to_init rc=0\ncmd=my_kvsname kvsname=k\ncmd=appnum appnum=0\ncmd=universe_size size=4\n"
        "cmd=get_result rc=0 value=(vector,(0,2,2))\ncmd=get_result rc=0 value=1:abc\n"},
       [](const auto& input) {
         const Talker launcher(input);
         const Variable descriptor("PMI_FD", std::to_string(launcher.near.number())), rank("PMI_RANK", "1"),
             size("PMI_SIZE", "4");
         ASSERT_EQ(bootstrap::connect_by_pmi_wire()->find_nodes().size(), 4);
       });
}

// What a link sends for these messages.
std::string on_the_wire(const std::vector<Message>& messages) {
  Channel unused = make_pipe(), pipe = make_pipe();
  Link link(std::move(unused.reader), std::move(pipe.writer), 10);
  for (const Message& message : messages) link.send(message.kind, message.fields);
  Poller poller;
  link.watch(poller);
  poller.wait();
  std::string bytes(4096, '\0');
  bytes.resize(read(pipe.reader.number(), bytes.data(), bytes.size()));
  return bytes;
}

Link link_that_has_read(Talker& other) {
  Link link(std::move(other.near), 10);
  Poller poller;
  link.watch(poller);
  poller.wait();
  return link;
}

TEST(Fuzz, MessagesFromAHost) {
  const Plan plan = small_plan();
  const std::string wire = on_the_wire({{Kind::put, {"k", "v"}},
                                        {Kind::get, {"k"}},
                                        {Kind::name_request, {"publish_name", "n", "p"}},
                                        {Kind::stream_bytes, {"1", "text"}},
                                        {Kind::all_in_barrier},
                                        {Kind::surveyed, {"1", "\1"}},
                                        {Kind::failure, {"3", "why"}},
                                        {Kind::done}});
  fuzz({wire}, [&](const auto& input) {
    Job job(plan, nullptr);
    Talker host(input);
    Branch(job, {make_pipe().writer, make_pipe().writer}, plan, link_that_has_read(host), nullptr).advance();
  });
}

TEST(Fuzz, Plans) {
  fuzz({on_the_wire({{Kind::plan, encode_plan(small_plan())}})}, [](const auto& input) {
    Talker parent(input);
    if (const auto message = link_that_has_read(parent).receive()) {
      const Words once = encode_plan(decode_plan(*message));
      ASSERT_EQ(encode_plan(decode_plan({Kind::plan, once})), once);
    }
  });
}

TEST(Fuzz, Settings) {
  for (const settings::Setting* setting : {&settings::kernel_copy, &settings::host_timeout, &settings::pmi})
    fuzz({std::string(setting->default_value)}, [&](const auto& input) {
      const Variable value(setting->name, input);
      setting->check();
      ASSERT_TRUE(!setting->is_number() || setting->number() > 0);
    });
}

TEST(Limits, AListOfLongNamesIsRefusedBeforeItIsExpanded) {
  const Variable hosts("SLURM_JOB_NODELIST", "n[1-1000]" + std::string(100'000, 'x'));
  EXPECT_THROW(find_allocation(), Failure);
}

}  // namespace
}  // namespace weft::tools
