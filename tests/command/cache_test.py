"""The cache subcommands, on made-up exports and on real sweeps of the host."""

import csv
import io
import json
import shlex
import sqlite3
import subprocess
import time
from contextlib import closing
from html.parser import HTMLParser
from pathlib import Path

from harness import PROGRAM, CommandTest, Row, main

DAY = 86400
NOW = int(time.time())
MARKUP = "=1+1,\"<script>alert(1)</script>'; DROP TABLE keys; --\x1b[2J\nnext"


def trial(recipe: str, time_ms: float, status: str = "screened", reason: str = "") -> Row:
    timing = {"recipe": recipe, "time_ms": time_ms, "spread": 0.01, "workspace_bytes": 1000}
    return timing | {"status": status, "reason": reason, "samples": 5}


def sweep(recipe: str = "tile=8 streams=2", time_ms: float = 1, **fields: object) -> Row:
    trials = [
        trial("tile=4 streams=1", 1.5 * time_ms),
        trial("tile=64 streams=1", 0, "memory"),
        trial("tile=3 streams=2", 0.1, "wrong", "bin 7 is off"),
        trial(recipe, time_ms, "finalist"),
    ]
    effort = {"time_limit_s": 10, "tune_seconds": 2, "complete": True, "budget_bytes": 5000, "trial_count": 4}
    origin = {
        "narrowing": "",
        "versions": "driver=13.0",
        "provisional": False,
        "origin": "node1",
        "tuned_at": NOW,
    }
    return {"baseline_ms": 3, "winners": trials[-1:], "trials": trials} | effort | origin | fields


def entry(problem: str, *sweeps: Row, model: str = "Model A", **fields: object) -> Row:
    device = {"model": model, "arch": "sm_90", "units": 132, "memory_mib": 80896, "link": ""}
    family, _, batch = problem.partition(" batch=")
    key = {"problem": problem, "kind": "fft", "family": family, "batch": int(batch or 1), "device": device}
    return {"fftune_export": 1, "sweeps": list(sweeps or [sweep()])} | key | fields


class CacheTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.device_flag = []
        self.environment["FFTUNE_CACHE"] = "my.db"
        self.file = self.folder / "my.db"

    def write_export(self, name: str, *entries: Row) -> None:
        (self.folder / name).write_text("".join(json.dumps(one) + "\n" for one in entries))

    def store(self, *entries: Row, cache: str = "my.db") -> None:
        self.write_export("in.jsonl", *entries)
        self.call(f"cache import in.jsonl --cache {cache}")

    def problems(self, line: str = "cache list", **variables: str) -> list[str]:
        return [row["problem"] for row in self.rows(line, 0, **variables)]

    def sql(self, statement: str) -> None:
        with closing(sqlite3.connect(self.file, isolation_level=None)) as database:
            database.execute(statement)

    def quoted_call(self, line: str, stdin: str = "") -> "subprocess.CompletedProcess[str]":
        command = [PROGRAM, *shlex.split(line)]
        return subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment,
            input=stdin,
            capture_output=True,
            text=True,
            check=False,
        )


class Page(HTMLParser):
    def __init__(self, html: str) -> None:
        super().__init__()
        self.tags: list[tuple[str, dict[str, str | None]]] = []
        self.texts: list[str] = []
        self.feed(html)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data: str) -> None:
        self.texts.append(data)


class Reading(CacheTest):
    READERS = (
        "list",
        "show 8",
        "explain 8",
        "export",
        "check",
        "misses",
        "report",
        "prune --stale --dry-run",
    )

    def test_list_sorts_by_value_and_filters(self) -> None:
        small, large, real, conv = "c2c f32 512", "c2c f32 1024 batch=8", "r2c f32 32x32", "r2c conv f32 9"
        self.store(entry(large), entry(small), entry(real), entry(conv, model="RTX 4090"))
        for flags, expected in {
            "": [small, large, real, conv],
            "--device 4090": [conv],
            "--device host": [],
            "--kind r2c": [real, conv],
            "--kind conv": [conv],
            "--size 32X32": [real],
            "--size 1000..": [large, real],
            "--size ..512 --kind c2c": [small],
        }.items():
            self.assertEqual(self.problems(f"cache list {flags}"), expected, flags)
        self.assertRegex(self.call("cache list")[0], r"c2c f32 512 +1.00 ms +3.00 ms +3.00x")
        table = list(csv.DictReader(io.StringIO(self.call("cache list --csv")[0])))
        self.assertEqual((table[0]["problem"], float(table[0]["baseline_ms"])), (small, 3))
        self.assert_refused("cache list --size big", "--size")
        self.assert_refused("cache list --kind dct", "--kind")

    def test_list_filters_by_cosine_kind_and_by_a_shape_of_many_axes(self) -> None:
        cosine, sine = "dct2 f32 512", "dst2 f64 4x4x4x4 inverse"
        self.store(entry(cosine), entry(sine), entry("c2c f32 512"))
        self.assertEqual(self.problems("cache list --kind DCT2"), [cosine])
        self.assertEqual(self.problems("cache list --kind dst2 --size 4x4x4x4"), [sine])
        self.assertEqual(self.problems("cache list --kind dct3"), [])
        self.assertIn("dst4", self.call("cache list --help")[0])

    def test_show_says_why_each_trial_lost(self) -> None:
        self.store(entry("c2c f32 8"), entry("stencil n=100", kind="kernel"))
        outcomes = [one["outcome"] for one in self.rows("cache show 8")[0]["sweeps"][0]["trials"]]
        self.assertEqual(
            outcomes,
            [
                "winner",
                "dropped in screening: 50.0% slower",
                "skipped, over the memory budget",
                "rejected, wrong result: bin 7 is off",
            ],
        )
        self.assertIn("bin 7 is off", self.call("cache show stencil")[0])
        self.call("cache show 16", status=1)
        self.assert_refused("cache show 8 fast", "unknown word 'fast'")

    def test_kernels_and_reductions_are_found_by_name(self) -> None:
        keys = ["reduction dot 100x1 batch=1", "kernel dot_norm 100", "kernel blur 8x8 tag=dot version=1"]
        self.store(*[entry(key, kind="kernel", family=key) for key in keys])
        for words, key in {"dot": 0, "reduction dot": 0, "dot_norm": 1, "blur 8x8": 2}.items():
            for verb in ("show", "explain", "pin", "unpin"):
                self.assertEqual(self.problems(f"cache {verb} {words}"), [keys[key]])

    def test_list_and_report_see_site_caches_as_a_run_does(self) -> None:
        def pin(recipe: str, when: int) -> Row:
            return {"recipe": recipe, "pinned_at": when}

        self.store(
            entry("c2c f32 1", sweep("tile=1", tuned_at=NOW - 9), pin=pin("tile=1", 1)),
            entry("c2c f32 2", sweep("tile=1", provisional=True)),
        )
        others = [entry(f"c2c f32 {length}", sweep("tile=2")) for length in (2, 3)]
        self.store(entry("c2c f32 1", sweep("tile=2"), pin=pin("tile=2", 2)), *others, cache="site.db")
        self.environment["FFTUNE_SITE_CACHE"] = "site.db:absent.db"
        self.assertEqual(
            [(row["recipe"], row["pin"], Path(row["file"]).name) for row in self.rows("cache list")],
            [("tile=1", "tile=1", "my.db"), ("tile=2", None, "site.db"), ("tile=2", None, "site.db")],
        )
        out, err = self.call("cache list")
        self.assertIn("tile=2  (site)", out)
        self.assertIn("absent.db does not exist", err)
        self.assertIn("c2c f32 3", self.call("cache report")[0])

    def test_a_cold_baseline_gives_no_gain(self) -> None:
        def with_slow_baseline(samples: int) -> Row:
            slow = sweep(time_ms=4, baseline_ms=1772)
            slow["trials"].append(trial("strategy=cufft", 1772) | {"samples": samples})
            return slow

        self.store(entry("c2c f32 8", with_slow_baseline(1)), entry("c2c f32 9", with_slow_baseline(3)))
        self.assertEqual([row["baseline_ms"] for row in self.rows("cache list")], [None, 1772])
        for words in ("list --size 8", "show 8", "report --size 8"):
            out = self.call(f"cache {words}")[0]
            self.assertNotIn("443.", out)
            self.assertIn("cut short", out)
        self.assertEqual(self.problems("cache misses"), ["c2c f32 8"])
        self.assertEqual(self.rows("cache import in.jsonl")[0]["unchanged"], 2)
        # A file that an early release wrote reads the same, and is not changed by that.
        self.sql("UPDATE trials SET samples = 1")
        before = self.files()
        self.assertEqual([row["baseline_ms"] for row in self.rows("cache list")], [None, None])
        self.assertEqual(
            len(self.rows("cache misses", FFTUNE_CACHE=":memory:", FFTUNE_SITE_CACHE="my.db")), 2
        )
        self.assertEqual(self.files(), before)
        self.assertEqual(self.rows("cache export --starting-points")[0]["sweeps"][0]["baseline_ms"], 0)

    def test_the_shipped_rows_can_be_imported(self) -> None:
        files = list((Path(__file__).parents[2] / "tunecache/winners").iterdir())
        self.assertTrue(files)
        for file in files:
            self.assertGreater(self.rows(f"cache import {file}")[0]["added"], 0)

    def test_a_row_that_is_no_problem_is_refused_and_found(self) -> None:
        for problem in ("hello world", "c2c f32 hello", "c2c f32 0", "256x256", "c2c f32 8 batch=0"):
            self.write_export("bad.jsonl", entry("c2c f32 8"), entry(problem))
            self.assert_refused("cache import bad.jsonl", f"line 2: '{problem}' is not a problem")
        self.write_export("bad.jsonl", entry("c2c f32 8", kind="ftt"))
        self.assert_refused("cache import bad.jsonl", "line 1")
        self.store(
            entry("c2c f32 8"), entry("c2c f32 9 real_output expressions=00ff"), entry("hello", kind="kernel")
        )
        self.assertEqual(self.rows("cache check")[0]["status"], "ok")
        self.sql("UPDATE keys SET problem = 'hello world' WHERE problem = 'c2c f32 8'")
        self.assertIn("'hello world' is not a problem", self.call("cache check", 1)[0])
        self.assert_refused("cache import my.db --cache other.db", "hello world")
        self.assertEqual(self.rows("cache check --salvage new.db")[-1]["problems"], 2)

    def test_narrowed_misses_are_tuned_under_their_narrowing(self) -> None:
        jobs = [
            f"tune 64 batch=8 --device host {flags}"
            for flags in ("", "--threads 1", "--strategy tiles --tile 2,4")
        ]
        for job in jobs:
            self.call(job, FFTUNE_MODE="cache-only")
        narrowings = [row["narrowing"] for row in self.rows("cache misses")]
        self.assertEqual(narrowings, ["", "strategy=tiles tile=2,4", "threads=1"])
        (self.folder / "wanted.txt").write_text(self.call("cache misses")[0])
        self.call("tune --file wanted.txt --device host --cache site.db")
        for job in jobs:
            self.assertEqual(
                self.rows(job, FFTUNE_MODE="strict", FFTUNE_SITE_CACHE="site.db")[0]["source"], "cache"
            )
        self.assertEqual(self.problems("cache misses", FFTUNE_SITE_CACHE="site.db"), [])
        self.call("cache import site.db")
        self.assertEqual(self.problems("cache misses"), [])
        (self.folder / "wanted.txt").write_text("64 only tile\n")
        self.assert_refused("tune --file wanted.txt --device host", "line 1: 'tile' is no narrowing")

    def test_readers_change_nothing_and_a_mistyped_path_is_an_error(self) -> None:
        self.store(entry("c2c f32 8"))
        before = self.files()
        for words in self.READERS:
            self.call(f"cache {words}")
            self.assert_refused(f"cache {words} --cache typo.db", "typo.db")
        self.assertEqual(self.files(), before)
        self.assert_refused("cache list", "typo.db", FFTUNE_CACHE="typo.db")
        self.assert_refused("cache diff my.db typo.db", "typo.db")
        del self.environment["FFTUNE_CACHE"]
        self.assertEqual(self.problems(), [])
        self.assertFalse((self.folder / "fftune").exists())

    def test_names_stay_text(self) -> None:
        miss = {"reason": MARKUP, "count": 1, "last_at": NOW + 9}
        recipe = "tile=<script>alert(1)</script> streams=2"
        self.store(entry(MARKUP, sweep(recipe), model=MARKUP, kind="kernel", miss=miss))
        self.assertEqual(self.problems(), [MARKUP])
        for words in (
            "list",
            "list --csv",
            "misses",
            "report",
            "diff my.db in.jsonl",
            "explain 8",
            "prune --kind kernel --dry-run",
        ):
            out = self.call(f"cache {words}")[0]
            self.assertNotIn("\x1b", out)
            self.assertNotIn("\nnext", out)
        (row,) = csv.DictReader(io.StringIO(self.call("cache list --csv")[0]))
        self.assertTrue(row["problem"].startswith("'=1+1,\"<script>"))
        self.assertRegex(self.call("cache misses")[0], r"\A#.*\n\Z")
        page = Page(self.call("cache report")[0])
        self.assertNotIn("script", [tag for tag, _ in page.tags])
        self.assertIn(recipe, page.texts)
        self.assertIn(f"{recipe}: winner", [attributes.get("title") for _, attributes in page.tags])

    def test_report_has_gains_a_heat_map_and_a_memory_chart(self) -> None:
        self.store(entry("c2c f32 8"), entry("c2c f32 16", sweep(time_ms=0.25)))
        self.call("cache report out.html")
        page = Page((self.folder / "out.html").read_text())
        self.assertLess(page.texts.index("12.00x"), page.texts.index("3.00x"))
        self.assertIn("2 sweeps. Geometric mean of the gains: 6.00x.", page.texts)
        self.assertIn("Best time by tile and streams, over the winner's", page.texts)
        self.assertIn("1.50", page.texts)
        heights = [float(attributes["cy"] or "") for tag, attributes in page.tags if tag == "circle"]
        self.assertEqual(len(heights), 4)
        self.assertLess(heights[0], heights[1])  # the slower is higher
        links = [
            value or ""
            for _, attributes in page.tags
            for name, value in attributes.items()
            if name in ("href", "src")
        ]
        self.assertEqual([link[0] for link in links], ["#", "#"])
        self.assert_refused("cache report my.db", "not an HTML page")

    def test_diff_names_each_change(self) -> None:
        self.store(*[entry(f"c2c f32 {length}") for length in range(1, 6)])
        self.write_export(
            "new.jsonl",
            entry("c2c f32 1", sweep("streams=2 tile=8", 1.04)),
            entry("c2c f32 2", sweep(time_ms=1.2)),
            entry("c2c f32 3", sweep(time_ms=0.5)),
            entry("c2c f32 4", sweep("tile=16 streams=2")),
            entry("c2c f32 6"),
        )
        changes = [(row["problem"][-1], row["change"]) for row in self.rows("cache diff my.db new.jsonl")]
        self.assertEqual(
            changes,
            [("2", "regression"), ("3", "faster"), ("4", "changed"), ("5", "removed"), ("6", "added")],
        )
        self.assertIn(
            "4 differences, 0 regressions", self.call("cache diff my.db new.jsonl --threshold 30")[0]
        )


class Moving(CacheTest):
    def test_export_is_lossless_and_ordered(self) -> None:
        fixture = json.loads((Path(__file__).parent.parent / "cache/fixtures/v1.jsonl").read_text())
        self.store(entry("c2c f32 64"), fixture, entry("c2c f32 8"))
        exported = self.call("cache export")[0]
        self.assertEqual(json.loads(exported.splitlines()[0]), fixture)
        saved_on_windows = "\ufeff" + "\r\n\r\n".join(reversed(exported.splitlines()))
        self.assertEqual(self.quoted_call("cache import - --cache copy.db", saved_on_windows).returncode, 0)
        self.assertEqual(self.call("cache export --cache copy.db")[0], exported)
        self.assertEqual(self.rows("cache import copy.db")[0]["unchanged"], 3)

    def test_import_is_all_or_nothing(self) -> None:
        self.store(entry("c2c f32 8"))
        good = json.dumps(entry("c2c f32 16"))
        for bad, cause in {
            good[:-9]: "line 2: the JSON ends early",
            json.dumps(entry("c2c f32 4", sweep(time_ms=-1))): "line 2: time_ms",
            json.dumps(entry("c2c f32 4", fftune_export=2)): "newer",
            json.dumps(entry("c2c f32 4", sweep(winners=[]))): "no winners",
        }.items():
            (self.folder / "bad.jsonl").write_text(f"{good}\n{bad}")
            self.assert_refused("cache import bad.jsonl", cause)
            self.assert_refused("cache import my.db bad.jsonl --cache new.db", cause)
        self.assert_refused("cache import my.db --cache in.jsonl", "not a database")

    def test_the_files_of_hosts_read_as_one_and_import_joins_them(self) -> None:
        self.store(entry("c2c f32 8", sweep("tile=1", tuned_at=NOW - 9)), cache="my.db.hosts/a.db")
        self.store(
            entry("c2c f32 8", sweep("tile=2", provisional=True)),
            entry("c2c f32 9"),
            cache="my.db.hosts/b.db",
        )
        self.call("cache import my.db --cache joined.db")
        for cache in ("my.db", "joined.db"):
            recipes = [row["recipe"] for row in self.rows(f"cache list --cache {cache}")]
            self.assertEqual(recipes, ["tile=1", "tile=8 streams=2"])

    def test_every_step_of_a_deployment_names_provisional_winners(self) -> None:
        self.write_export("old.jsonl", entry("c2c f32 8"), entry("c2c f32 9"))
        self.write_export("new.jsonl", entry("c2c f32 8", sweep(provisional=True)), entry("c2c f32 9"))
        for words in ("import new.jsonl", "export", "check", "diff old.jsonl my.db", "diff my.db my.db"):
            self.assertIn("has 1 provisional winner,", self.call(f"cache {words}")[1], words)
        self.assertIn("2 problems, 1 provisional winner", self.call("cache check")[0])
        self.assertIn("streams=2 (provisional)", self.call("cache diff old.jsonl my.db")[0])
        for words in ("import old.jsonl", "export", "check", "diff new.jsonl my.db"):
            self.assertEqual(self.call(f"cache {words}")[1], "", words)

    def test_starting_points_keep_only_winners_and_finalists(self) -> None:
        tuned = sweep()
        tuned["trials"].append(trial("tile=9", 1.23456789, "finalist"))
        self.store(entry("c2c f32 8", tuned, sweep(narrowing="tile=8")), entry("stencil", kind="kernel"))
        (shipped,) = self.rows("cache export --starting-points")
        (kept,) = shipped["sweeps"]
        self.assertEqual((kept["origin"], kept["trials"]), ("shipped", [trial("tile=9", 1.2346, "finalist")]))


class Upkeep(CacheTest):
    def test_prune_removes_what_meets_every_criterion_but_no_pin(self) -> None:
        old = sweep(tuned_at=NOW - 40 * DAY, versions="driver=12.8")
        self.store(
            entry("c2c f32 1", old),
            entry("c2c f32 2", old, pin={"recipe": "tile=8", "pinned_at": 1}),
            entry("c2c f32 3", old, model="RTX 4090"),
            entry("c2c f32 4"),
        )
        for flags, lengths in {
            "--older-than 30d": "13",
            "--older-than 6w": "",
            "--stale": "1",
            "--device 4090": "3",
            "--older-than 1h --size 3": "3",
        }.items():
            self.assertEqual(
                "".join(name[-1] for name in self.problems(f"cache prune --dry-run {flags}")), lengths, flags
            )
        self.assert_refused("cache prune", "at least one")
        self.assert_refused("cache prune --older-than 3m", "--older-than")
        self.call("cache prune --older-than 30")
        self.assertEqual(self.problems(), ["c2c f32 2", "c2c f32 4"])
        self.call("cache check")

    def test_pin_on_another_machines_device(self) -> None:
        self.store(entry("c2c f32 8"), entry("c2c f32 8", model="RTX 4090"))
        self.assert_refused("cache pin 8", "--device")
        self.call("cache pin 8 --device 4090")
        self.assertEqual([row["pin"] for row in self.rows("cache list")], [None, "tile=8 streams=2"])
        refused = self.quoted_call("cache pin 8 --device 4090 --recipe 'streams=2 tile=3'")
        self.assertEqual(refused.returncode, 2)
        self.assertIn("bin 7 is off", refused.stderr)

    def test_check_finds_damage_and_salvages_the_rest(self) -> None:
        self.store(*[entry(f"c2c f32 {length}") for length in range(1, 4)])
        self.sql("UPDATE winners SET time_ms = 'fast' WHERE sweep_id = 1")
        self.sql("UPDATE winners SET recipe = 'nonsense' WHERE sweep_id = 2")
        self.assertRegex(self.call("cache check", status=1)[0], "(?s)damaged.*time_ms.*nonsense")
        self.call("cache export", status=1)
        self.assert_refused("cache import my.db --cache new.db", "nothing was imported")
        self.assert_refused("cache check --salvage in.jsonl", "does not exist yet")
        before = self.file.read_bytes()
        self.call("cache check --salvage new.db")
        self.assertEqual(self.file.read_bytes(), before)
        self.assertEqual(self.problems("cache list --cache new.db"), ["c2c f32 3"])
        self.call("cache check --cache new.db")

    def test_a_file_from_a_newer_version_is_left_alone(self) -> None:
        self.store(entry("c2c f32 8"))
        self.sql("PRAGMA user_version = 999")
        before = self.files()
        for words in ("list", "check", "import in.jsonl", "prune --kind fft"):
            self.assertIn("newer", "".join(self.call(f"cache {words}", status=1)))
        self.assertEqual(self.files(), before)


class RealSweeps(CacheTest):
    TUNE = "tune 60 batch=8 --device host"

    def explain(self, words: str = "60 batch=8", **variables: str) -> tuple[str, list[str]]:
        (row,) = self.rows(f"cache explain {words} --device host", 0, **variables)
        return row["verdict"], [difference["field"] for difference in row["differences"]]

    def test_explain_accounts_for_each_miss(self) -> None:
        (tuned,) = self.rows(self.TUNE)
        (listed,) = self.rows("cache list")
        for field in ("problem", "device", "recipe", "time_ms", "trials"):
            self.assertEqual(listed[field], tuned[field])
        self.assertEqual(self.explain(), ("hit", []))
        self.assertEqual(self.explain("60 batch=12"), ("hit", ["batch"]))
        self.assertEqual(self.explain("60 batch=100"), ("miss", ["batch"]))
        self.assertEqual(self.explain("60 batch=8 f64"), ("miss", ["precision"]))
        self.assertEqual(self.explain(FFTUNE_TILE="2"), ("miss", ["narrowing"]))
        sound = self.file.read_bytes()
        for change, field in {
            "UPDATE devices SET model = 'Another CPU'": "device model",
            "UPDATE sweeps SET versions = replace(versions, 'host=', 'host=0.')": "version host",
            "UPDATE sweeps SET versions = replace(versions, 'fftw-', 'fftw-0.')": "version text",
            "UPDATE winners SET recipe = 'strategy=fftw threads=0'": "recipe threads",
        }.items():
            self.file.write_bytes(sound)
            self.sql(change)
            self.assertEqual(self.explain(), ("miss", [field]))
            self.assertEqual(
                self.problems("cache prune --stale --dry-run") != [], field.startswith("version")
            )
            self.assertEqual(self.rows(self.TUNE)[0]["source"], "tuned")

    def test_record_tune_offline_and_deploy(self) -> None:
        self.call(self.TUNE, FFTUNE_MODE="cache-only")
        (self.folder / "wanted.txt").write_text(self.call("cache misses")[0])
        self.assertEqual(
            self.problems("tune --file wanted.txt --device host --cache site.db"), ["c2c f32 60 batch=8"]
        )
        self.environment |= {"FFTUNE_SITE_CACHE": "site.db", "FFTUNE_MODE": "strict"}
        self.assertEqual(self.rows(self.TUNE)[0]["source"], "cache")
        self.assertEqual(self.problems("cache misses"), [])
        self.assertEqual(Path(self.rows("cache explain 60 batch=8 --device host")[0]["file"]).name, "site.db")
        self.assertEqual(self.problems("cache prune --misses"), ["c2c f32 60 batch=8"])

    def test_a_list_says_that_a_winner_is_provisional(self) -> None:
        self.call(self.TUNE)
        for value in (0, 1):
            self.sql(f"UPDATE sweeps SET provisional = {value}")
            out = self.quoted_call("tune --file - --device host", "60 batch=8").stdout
            self.assertEqual(out.count("provisional"), value)

    def test_misses_are_not_tuned_for_another_device(self) -> None:
        self.store(entry("c2c f32 8", sweeps=[], miss={"reason": "untuned", "count": 2, "last_at": NOW}))
        self.call("tune 8 --device host --mode cache-only")
        (self.folder / "wanted.txt").write_text(self.call("cache misses")[0])
        self.assert_refused("tune --file wanted.txt", "Model A sm_90 132SM 79GiB", CUDA_VISIBLE_DEVICES="")
        own = self.call("cache misses --device host")[0]
        (self.folder / "wanted.txt").write_text(own + "16  # 3 times on Monday: slow\n")
        self.assertEqual(len(self.rows("tune --file wanted.txt --device host")), 2)

    def test_a_pin_outlives_retuning_and_pruning(self) -> None:
        recipe = "strategy=tiles tile=3 threads=1"
        self.call(self.TUNE)
        self.assertEqual(
            self.quoted_call("cache pin 60 batch=8 --recipe 'strategy=fftw threads=0'").returncode, 2
        )
        self.assertEqual(self.quoted_call(f"cache pin 60 batch=8 --recipe '{recipe}'").returncode, 0)
        self.call("cache prune --older-than 0s")
        (row,) = self.rows(self.TUNE, FFTUNE_MODE="retune")
        self.assertEqual((row["source"], row["recipe"]), ("pinned", recipe))
        self.call("cache unpin 60 batch=8")
        (row,) = self.rows(self.TUNE)
        self.assertEqual(row["source"], "cache")
        self.assertEqual(self.rows("cache pin 60 batch=8")[0]["recipe"], row["recipe"])

    def test_processes_that_want_one_problem_tune_it_once(self) -> None:
        processes = [self.start(self.TUNE + " --json") for _ in range(32)]
        sources = [json.loads(process.communicate()[0])["source"] for process in processes]
        self.assertEqual(sorted(sources), ["cache"] * 31 + ["tuned"])

    def test_a_damaged_cache_costs_one_warning_and_is_kept(self) -> None:
        self.file.write_text("these are my notes")
        for source in ("tuned", "cache"):
            out, err = self.call(self.TUNE + " --json")
            self.assertEqual((json.loads(out)["source"], len(err.splitlines())), (source, 1), err)
        self.assertEqual(self.problems(), ["c2c f32 60 batch=8"])
        self.call("cache pin 60 batch=8")
        self.assertEqual(self.rows(self.TUNE)[0]["source"], "pinned")
        self.assertEqual(self.file.read_text(), "these are my notes")


if __name__ == "__main__":
    main()
