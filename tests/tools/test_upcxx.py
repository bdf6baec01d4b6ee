"""upcxx, upcxx-meta, upcxx-run and find_package(UPCXX)."""

import shlex

from support import TREE, ToolTest

UPCXX, META, RUN = (TREE / "bin" / name for name in ("upcxx", "upcxx-meta", "upcxx-run"))
NO_MODES = {"UPCXX_CODEMODE": "", "UPCXX_THREADMODE": ""}
PROGRAM = """#include <upcxx/team.hpp>
int main() {
  upcxx::init();
  if (upcxx::rank_me() == 0) printf("%d ranks, checks %d, par %d\\n", upcxx::rank_n(), UPCXX_ASSERT_ENABLED,
                                    UPCXX_THREADMODE);
  upcxx::finalize();
}
"""
PROJECT = """cmake_minimum_required(VERSION 3.20)
project(User CXX)
find_package(UPCXX 2020.10.0 REQUIRED)
add_executable(program program.cpp)
target_link_libraries(program UPCXX::upcxx)
"""


class Compiling(ToolTest):
    def shown(self, *flags, **variables):
        return shlex.split(self.output(UPCXX, "-show", *flags, env=NO_MODES | variables))

    def test_code_mode(self):
        for flags, variable, is_opt in (("", "", True), ("-g", "opt", False), ("-O", "debug", True),
                                        ("-O2 -g", "DEBUG", False), ("-O2 -g", "O3", True),
                                        ("-codemode=debug -O", "", False), ("-g --codemode opt", "", True)):
            with self.subTest(flags=flags, variable=variable):
                self.assertEqual("-DUPCXX_CODEMODE=1" in self.shown(*flags.split(), UPCXX_CODEMODE=variable), is_opt)

    def test_what_reaches_the_compiler(self):
        words = self.shown("-network=ibv", "-threadmode=par", "-std=c++11", "-Wc,-network=x", "a b.cpp")
        self.assertIn("-DUPCXX_THREADMODE=1", words)
        self.assertEqual(words[words.index(f"-I{TREE}/include") + 1:][:3], ["-std=c++17", "-network=x", "a b.cpp"])
        self.assertIn("-lupcxx", words)
        self.assertNotIn("-lupcxx", self.shown("-c", "a.cpp"))

    def test_mistakes(self):
        self.assert_one_message(self.run_command(UPCXX, "-codemode=fast", "a.cpp"), 2, "fast", "opt or debug")
        self.assert_one_message(self.run_command(UPCXX, "a.cpp", env={"UPCXX_THREADMODE": "x"}), 2, "seq or par")
        self.assert_one_message(self.run_command(UPCXX, "-network"), 2, "-network must be followed")
        self.assert_one_message(self.run_command(META, "FLAGS"), 2, "CPPFLAGS")

    def test_three_ways_to_build_on_a_moved_tree(self):
        self.output("cmake", "--install", TREE, "--prefix", self.folder / "first")
        tree = (self.folder / "first").rename(self.folder / "moved")
        self.write("program.cpp", PROGRAM)
        self.write("CMakeLists.txt", PROJECT)
        modes = {"UPCXX_THREADMODE": "par", "UPCXX_CODEMODE": "debug"}
        meta = {query: shlex.split(self.output(tree / "bin/upcxx-meta", query, env=modes))
                for query in ("CXX", "CPPFLAGS", "CXXFLAGS", "LDFLAGS", "LIBS")}
        self.output(*meta["CXX"], *meta["CPPFLAGS"], *meta["CXXFLAGS"], *meta["LDFLAGS"], "program.cpp", *meta["LIBS"],
                    "-o", "by_meta")
        self.output(tree / "bin/upcxx", "-O", "-Wall", "-Wextra", "-pedantic", "program.cpp", "-o", "by_wrapper",
                    env=modes)
        self.output("cmake", "-G", "Ninja", "-S", ".", "-B", "build", f"-DCMAKE_PREFIX_PATH={tree}", env=modes)
        self.output("cmake", "--build", "build")
        for program, checks in (("by_meta", 1), ("by_wrapper", 0), ("build/program", 1)):
            self.assertEqual(self.output(tree / "bin/upcxx-run", "-n", 2, program),
                             f"2 ranks, checks {checks}, par 1\n")
        self.assertEqual(self.output("./by_wrapper"), "1 ranks, checks 0, par 1\n")


class Running(ToolTest):
    def test_flags_and_arguments(self):
        rank = ["sh", "-c", 'echo "$UPCXX_SHARED_HEAP_SIZE" "$@"', "sh", "-n", ":", "a  b"]
        self.assertEqual(self.output(RUN, "-n3", "-N", 1, "-shared-heap", "20%", "-backtrace", *rank),
                         "20% -n : a  b\n" * 3)

    def test_hosts(self):
        shown = self.output(RUN, "-show", "-n", 5, "-N", 2, "./program", env={"GASNET_SSH_SERVERS": "a b"})
        self.assertEqual(shown.split()[1:], "-n 5 -ppn 3 -hosts a,b --words 1 ./program".split())

    def test_template(self):
        for command in ("%C", "%V %P %A"):
            shown = self.output(RUN, "-n", 6, "-N", 3, "true", "a b",
                                env={"PMIRUN_CMD": f"printf '<%%s>' -N%M %N %D {command}"})
            self.assertRegex(shown, rf"^<-N3><6><{self.folder}><{TREE}/bin/weft><exec><.*true><a b>$")

    def test_mistakes(self):
        for words, fragment in (("-n 0 true", "-n"), ("-n 2", "no program"), ("-n 2 -N 3 true", "-N 3"),
                                ("-shared-heap lots true", "lots"), ("-x true", "unknown flag -x")):
            self.assert_one_message(self.run_command(RUN, *words.split()), 2, fragment)
