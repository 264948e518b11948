"""Usage, exit statuses, and what the commands print."""

import os
import pty
import re

import pytest
from support import EVERY_TRADE, HEADER, MIXED, finish, read_csv


def test_version(tapewarp):
    assert re.fullmatch(rb"tapewarp \d+\.\d+\.\d+\n", tapewarp("--version").stdout)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "a command is needed"),
        ("relpay", "relpay"),
        ("replay a.csv", "--config"),
        ("replay -c c.toml", "FILE"),
        ("replay a.csv -c missing.toml", "missing.toml"),
        ("replay a.csv -c c.toml --fast", "--fast"),
        ("replay a.csv -c c.toml --backend gpu", "auto, cpu, cuda"),
        ("replay a.csv -c c.toml --batch 0", "--batch"),
        ("replay a.csv -c c.toml --threads -1", "--threads"),
        ("replay a.csv -c c.toml --speed 0", "--speed"),
        ("replay a.csv -c c.toml --speed nan", "--speed"),
        ("replay a.csv -c c.toml --grace 5", "250ms"),
        ("replay a.csv -c c.toml --wait 1", "--wait needs --publish"),
        ("replay a.csv -c c.toml --from soon", "--from"),
        ("replay a.csv -c c.toml --from 2024-01-02 --to 2024-01-01", "is not before"),
        ("replay a.csv -c c.toml --publish b.csv", "Put files before --publish"),
        ("replay a.csv -c c.toml --publish nonsense://x", "nonsense://x"),
        ("ticks a.csv --symbols A,,B", "empty"),
        ("ticks a.csv --timezone Mars/Olympus", "Mars/Olympus"),
        ("ticks a.csv --date 2024-02-30", "2024-02-30"),
        ("ticks a.csv --format excel", "excel"),
        ("ticks a.csv -o b.csv.gz", "compressed"),
        ("ticks a.csv -o b.parquet", ".parquet files are not written"),
        ("ticks a.csv -o b.ITCH", "only `synth`"),
        ("synth --symbols 5000000", "4194304"),
        ("synth --ticks 1.5", "whole number"),
        ("synth --rate 0", "rate"),
        ("synth --quotes 2", "quote"),
        ("sub ipc://socket signals/", "signals/"),
    ],
)
def test_wrong_usage_is_status_2_with_the_cause(tapewarp, line, cause):
    tapewarp.write("a.csv", HEADER + "1700000000,A,1,1\n")
    tapewarp.write("c.toml", EVERY_TRADE)
    result = tapewarp(*line.split(), status=2)
    assert cause in result.stderr
    assert result.stdout == b""


def test_an_unset_shell_variable_does_not_pass_for_no_option(tapewarp, market):
    for flag in ("--out", "--symbols", "--from"):
        assert flag in tapewarp.replay(market, flag, "", status=2).stderr


def test_counts_are_decimal(tapewarp):
    assert [tapewarp("synth", "--ticks", text).count("ticks") for text in ("010", "1e3")] == [10, 1000]


def test_an_input_is_never_overwritten(tapewarp, market):
    content = market.read_bytes()
    path = tapewarp.write("bar.csv", content)
    (tapewarp.folder / "link.csv").symlink_to(path)
    (tapewarp.folder / "cut.csv.part").hardlink_to(path)
    with path.open("rb") as source, path.open("ab") as end:
        for result in (
            tapewarp.replay("bar.csv", "--out", ".", status=2),
            tapewarp("ticks", "bar.csv", "-o", "./bar.csv", status=2),
            tapewarp("ticks", "bar.csv", "-o", "link.csv", status=2),
            tapewarp("ticks", "cut.csv.part", "-o", "cut.csv", status=2),
            tapewarp("ticks", "-", "-o", "bar.csv", stdin=source, status=2),
            tapewarp("ticks", "bar.csv", stdout=end, status=2),
        ):
            assert "would overwrite the input" in result.stderr
    assert path.read_bytes() == content


def test_replay_prints_the_signals_and_a_summary(tapewarp, market, market_files):
    result = tapewarp.replay(market, "--backend", "cpu")
    assert result.stdout == market_files["signals.csv"]
    counts = [result.count(what) for what in ("ticks", "symbols", "signals", "skipped", "late")]
    assert counts == [10_000, 40, len(read_csv(result.stdout)), 0, 0]
    assert re.search(r"ticks/s on cpu", result.stderr)
    assert "\r" not in result.stderr


def test_out_replaces_only_its_own_files(tapewarp, market, market_files):
    own, other = tapewarp.write("bar.csv", "old"), tapewarp.write("notes.csv", "mine")
    assert tapewarp.replay(market, "--out", ".").stdout == b""
    assert (own.read_bytes(), other.read_text()) == (market_files["bar.csv"], "mine")


def test_a_selection_that_finds_nothing_is_pointed_out(tapewarp, market):
    for result, cause in (
        (tapewarp.replay(market, "--symbols", "AAAA,aaab"), "no tick in the input for aaab\n"),
        (tapewarp("ticks", market, "--from", "2030-01-01"), "the input runs from 2025-01-06T14:30"),
    ):
        assert cause in result.stderr
        assert result.stderr.count("warning") == 1


def test_without_a_gpu_auto_says_why_and_cuda_fails(tapewarp, market, no_gpu_reason):
    if not no_gpu_reason:
        pytest.skip("needs a machine without a GPU")
    choice, reason = no_gpu_reason.split("; no CUDA: ")
    assert "back end cpu" in choice
    assert reason in tapewarp.replay(market, "--backend", "cuda", "--out", "out", status=1).stderr
    assert not (tapewarp.folder / "out").exists()


def test_auto_does_not_try_the_card_for_a_small_file(tapewarp, market):
    choice = tapewarp.replay(market).stderr.splitlines()[0]
    assert "back end cpu" in choice
    assert choice.endswith("a GPU would be no faster for this job")


def test_a_table_that_is_read_while_the_card_is_tried_gives_the_same_results_and_errors(tapewarp):
    tapewarp("synth", "--symbols", 3000, "--ticks", 40_000, "-o", "wide.csv")
    total = " + ".join(f"median(price, {n})" for n in range(50, 130))
    config = f'frames.t = {{ every = "trade", signals.up = "80 * price > {total}" }}'
    words = ["replay", "wide.csv", "-c", tapewarp.write("medians.toml", config), "--threads", 1]
    auto = tapewarp(*words, "--backend", "auto")
    assert "no faster" not in auto.stderr
    assert auto.stdout.count(b"\n") > 10
    assert auto.stdout == tapewarp(*words, "--backend", "cpu").stdout
    with (tapewarp.folder / "wide.csv").open("a") as file:
        file.write("soon,A,trade,1,1,buy,,,,\n")
    assert "line 40002" in tapewarp(*words, "--backend", "auto", status=1).stderr


def test_a_gpu_that_is_not_there_is_not_replaced_by_the_cpu(tapewarp, market):
    config = tapewarp.write("signals.toml", MIXED)
    assert (
        "CUDA back end cannot run"
        in tapewarp("replay", market, "-c", config, "--device", 999, status=1).stderr
    )


def test_check_shows_warm_up_and_memory(tapewarp):
    printed = tapewarp("check", "-c", tapewarp.write("c.toml", MIXED)).stdout.decode()
    # The longest waits are those of sma(close, 6) and zscore(price, 20).
    assert re.search(r"^bar +10s +7 +2 +5 steps +[\d.]+ (B|KiB)$", printed, re.MULTILINE), printed
    assert re.search(r"^tick +trade +2 +1 +19 steps +[\d.]+ (B|KiB)$", printed, re.MULTILINE), printed


def test_a_terminal_gets_a_progress_bar_that_is_gone_at_the_end(tapewarp, market):
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    replay = tapewarp.start_replay(market, "--speed", 200, "--out", "out", stderr=terminal, env=environment)
    finish(replay)
    os.write(terminal, b"\0")
    shown = b""
    while not shown.endswith(b"\0"):
        shown += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert re.search(rb"\[[#.]+\] +\d+%", shown)
    assert shown.split(b"\r\x1b[K")[-1].startswith(b"tapewarp: 10,000 ticks")
