"""The forms of PMI_process_mapping."""

import re

from tasks import PROBE, LauncherTest


class Mappings(LauncherTest):
    def parsed(self, mapping: str, size: int) -> str:
        return self.output(PROBE, "mapping", mapping, size).strip()

    def test_each_form(self) -> None:
        for mapping, nodes in {
            "(vector,(0,1,2),(1,1,1))": "001",
            "(vector,(0,3,2))": "001122",
            "(vector,(0,1,2),1)": "001",
            "(vector,[(0,2,1)]x2,0)": "01010",
            "(vector,2,[[0,1]x2,(2,1,2)]x2)": "0121200121200",
            "(vector,(0,2,2))": "001100110",
            "(vector,(0,4,4))": "00001",
            "(vector,(7,1,1),(3,2,1),7)": "0120",
            "(vector,(0,1,0),(1,1,2))": "00",
            "(vector,(0,4000000000,0),[[(5,4000000000,4000000000)]x4000000000]x4000000000)": "000",
        }.items():
            with self.subTest(mapping):
                triples = re.findall(r"(\d+),(\d+),(\d+)", self.parsed(mapping, len(nodes)))
                self.assertEqual("".join(str(int(first) + node) * int(each) for first, count, each in triples
                                         for node in range(int(count))), nodes)

    def test_what_is_not_a_mapping(self) -> None:
        for mapping in ("", "unknown", "(vector)", "(vector,)", "(vector,(0,2,1)", "(vector,(0,2,1),(2,1",
                        "(vector,(0,1))", "(vector,(0,0,0))", "(vector,(-1,1,1))", "(vector,[0)", "(vector,0]x2)",
                        "(vector,[0]x0)", "(vector,99999999999)", "(vector,0))", "(vector," + "[" * 100_000):
            self.assertEqual(self.parsed(mapping, 4), "none", mapping[:40])

    def test_largest_job(self) -> None:
        self.assertEqual(self.parsed("(vector,(0,2500,128))", 320_000), "(vector,(0,2500,128))")
        self.assertEqual(self.parsed("(vector,(0,2500,1))", 320_000), "(vector" + ",(0,2500,1)" * 128 + ")")
