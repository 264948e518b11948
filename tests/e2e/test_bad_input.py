"""Bad input and stated limits get an error that names the cause, and lose nothing."""

import gzip
import lzma
import resource
import zlib

import pytest
from support import EVERY_TRADE, HEADER

GOOD = "1700000000,A,10,1\n"


def formula(text, functions=""):
    return f'[frames.m1]\nevery = "1m"\nvalues.x = "{text}"\n[functions]\n{functions}'


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1700000001,A,ten,1", "ten"),
        ("yesterday,A,10,1", "yesterday"),
        ("1700000001,A,10,-5", "-5"),
        ("1700000001,A", "2 cells"),
        ("1700000001,,10,1", "symbol"),
    ],
)
def test_a_malformed_row_stops_the_run_unless_it_is_to_be_skipped(tapewarp, row, cause):
    tapewarp.write("day.csv", f"{HEADER}{GOOD}{row}\n{GOOD}")
    result = tapewarp.replay("day.csv", "--out", "out", status=1)
    assert "day.csv: line 3" in result.stderr
    assert cause in result.stderr
    assert not list(tapewarp.folder.glob("out/*.csv"))

    result = tapewarp.replay("day.csv", "--skip-bad", config=EVERY_TRADE)
    assert (len(result.table()), result.count("ticks"), result.count("malformed")) == (2, 2, 1)


def test_prices_that_are_not_finite_and_sizes_of_zero_are_skipped_and_counted(tapewarp):
    rows = "".join(f"1700000000,A,{rest}\n" for rest in ("nan,1", "inf,1", "99,0", "10,2"))
    result = tapewarp.replay(tapewarp.write("day.csv", HEADER + rows), "--out", ".", config=formula("high"))
    assert (result.count("ticks"), result.count("skipped"), result.count("malformed")) == (1, 3, 0)
    assert (tapewarp.folder / "m1.csv").read_text() == "time,symbol,x\n2023-11-14T22:14:00.000000000Z,A,10\n"


def test_equal_rows_are_trades_of_their_own(tapewarp):
    tapewarp.replay(tapewarp.write("day.csv", HEADER + GOOD + GOOD), "--out", ".", config=formula("volume"))
    assert (tapewarp.folder / "m1.csv").read_text().endswith(",A,2\n")


@pytest.mark.parametrize("name", ["market.tape", "market.itch"])
def test_a_recording_that_is_cut_short_gives_what_is_whole(tapewarp, name):
    tapewarp("synth", "--ticks", 30_000, "-o", name)
    content = (tapewarp.folder / name).read_bytes()
    whole = tapewarp("ticks", name, "--date", "2025-01-06")
    cut = tapewarp("ticks", tapewarp.write("cut", content[:-1001]), "--date", "2025-01-06")
    assert "warning" in cut.stderr
    assert "warning" not in whole.stderr
    assert 20_000 < cut.count("ticks") < 30_000
    is_prefix = whole.stdout.startswith(cut.stdout)
    assert is_prefix


def test_a_damaged_tape_is_not_read_as_good(tapewarp):
    content = bytearray(tapewarp("synth", "--ticks", 1000, "--format", "tape").stdout)
    content[len(content) // 2] ^= 1
    result = tapewarp("ticks", tapewarp.write("damaged.tape", content), "-o", "out.csv", status=1)
    assert "damaged.tape" in result.stderr
    assert "checksum" in result.stderr
    assert not (tapewarp.folder / "out.csv").exists()


@pytest.mark.parametrize("content", [None, b"", bytes(range(128, 256)) * 10, b"name,age\nAda,36\n"])
def test_what_is_no_recording_is_refused_before_any_output_or_wait(tapewarp, endpoint, content):
    if content is not None:
        tapewarp.write("input.dat", content)
    result = tapewarp.replay("input.dat", "--out", "out", "--publish", endpoint, "--wait", 1, status=None)
    assert result.status in (1, 2)
    assert "input.dat" in result.stderr
    assert not (tapewarp.folder / "out").exists()


def test_a_line_without_end_is_refused(tapewarp):
    tapewarp.write("long.csv.gz", gzip.compress((HEADER + GOOD).encode() + b"9" * (8 << 20)))
    assert "1 MiB" in tapewarp("ticks", "long.csv.gz", status=1).stderr


def test_a_symbol_past_the_limit_is_refused_and_not_skipped(tapewarp):
    result = tapewarp("ticks", "-", "--skip-bad", input=f"{HEADER}1700000000,{'S' * 65},1,1\n", status=1)
    assert "64 bytes" in result.stderr


def test_the_limit_on_symbols(tapewarp):
    rows = "".join(f"1700000000,S{i},1,1\n" for i in range(1 << 22))
    assert tapewarp("ticks", "-", "-o", "all.tape", input=HEADER + rows).count("symbols") == 1 << 22
    result = tapewarp("ticks", "-", "-o", "more.tape", input=HEADER + rows + GOOD, status=1)
    assert "4194304" in result.stderr.replace(",", "")


@pytest.mark.parametrize(
    ("config", "causes"),
    [
        pytest.param(formula("emma(close, 3)"), ["config.toml:3:13", "emma", "ema"], id="function"),
        pytest.param(formula("1 + clsoe"), ["config.toml:3:17", "close"], id="name"),
        pytest.param(formula("1 +\u00a02"), ["config.toml:3:16", "no-break space"], id="pasted"),
        pytest.param('[frames.m1]\nevry = "1m"\n', ["config.toml:2:1", "every"], id="key"),
        pytest.param("[frames.m1\n", ["config.toml:1:"], id="toml"),
        pytest.param("# it's\n" + "a." * 400_000 + "a = 1", ["config.toml:2", "of 32"], id="dots"),
        pytest.param(formula("sma(close, 1000001)"), ["1000000"], id="window"),
        pytest.param(formula("(" * 100_000 + "close" + ")" * 100_000), ["200"], id="depth"),
        pytest.param(formula("f(close)", '"f(a)" = "g(a)"\n"g(a)" = "f(a)"'), ["recursi"], id="recursion"),
    ],
)
def test_a_wrong_configuration_is_refused_before_any_output(tapewarp, market, config, causes):
    replayed = tapewarp.replay(market, "--out", "out", config=config, status=2)
    assert not (tapewarp.folder / "out").exists()
    assert tapewarp("check", "-c", tapewarp.folder / "config.toml", status=2).stderr == replayed.stderr
    for cause in causes:
        assert cause in replayed.stderr.replace(",", "")


def test_state_that_would_not_fit_in_memory(tapewarp):
    tapewarp("synth", "--symbols", 100_000, "--skew", 0, "--ticks", 200_000, "-o", "wide.tape")
    config = formula(" + ".join(f"var(close, {1_000_000 - i})" for i in range(20)))
    # The limit is only a net for this machine, in case the program should try.
    result = tapewarp.replay(
        *("wide.tape", "--out", "out", "--backend", "cpu", "--threads", 1),
        config=config,
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30)),
    )
    assert "memory" in result.stderr
    assert not list(tapewarp.folder.glob("out/*.csv"))


def test_state_may_take_nearly_all_of_a_ulimit(tapewarp):
    tapewarp("synth", "--symbols", 3, "--skew", 0, "--ticks", 100, "-o", "few.tape")
    # 2,400 MiB of rings, of which next to nothing is touched.
    config = formula(" + ".join(f"delay(close + {i}, 1e6)" for i in range(100)))

    def replay(mib, status):
        return tapewarp.replay(
            *("few.tape", "--out", "out", "--backend", "cpu", "--threads", 1),
            config=config,
            status=status,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (mib << 20, mib << 20)),
        )

    replay(2700, 0)
    assert "the process's ulimit has 2.00 GiB" in replay(2048, 1).stderr


def zstd_with_window(text, bits):
    """One raw block, by RFC 8878."""
    return (
        b"\x28\xb5\x2f\xfd\0" + bytes([(bits - 10) << 3]) + (len(text) << 3 | 1).to_bytes(3, "little") + text
    )


def xz_with_window(text, bits):
    packed = bytearray(lzma.compress(text))
    packed[16] = 2 * (bits - 12)
    packed[20:24] = zlib.crc32(packed[12:20]).to_bytes(4, "little")
    return bytes(packed)


@pytest.mark.parametrize(("pack", "most_bits"), [(zstd_with_window, 31), (xz_with_window, 30)])
def test_a_window_too_large_is_not_called_corrupt(tapewarp, pack, most_bits):
    text = (HEADER + "60,A,1,1\n").encode()
    path = tapewarp.write("wide", pack(text, most_bits))
    assert tapewarp("ticks", path).stdout == tapewarp("ticks", "-", input=text).stdout

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))

    assert "larger than the memory that is left" in tapewarp("ticks", path, preexec_fn=limit, status=1).stderr
    path = tapewarp.write("wider", pack(text, 32))
    assert "larger than the limit of 2 GiB" in tapewarp("ticks", path, status=1).stderr


def test_a_thread_that_cannot_start_is_an_error_and_no_hang(tapewarp):
    tapewarp("synth", "--symbols", 3, "--ticks", 100, "-o", "few.tape")

    def replay(threads_that_fit):
        def limit():
            stack = 256 << 20
            resource.setrlimit(resource.RLIMIT_STACK, (stack, stack))
            resource.setrlimit(resource.RLIMIT_DATA, (stack * threads_that_fit + stack // 2,) * 2)

        flags = ("few.tape", "--out", "out", "--backend", "cpu", "--threads", 1)
        return tapewarp.replay(*flags, config=formula("close"), status=None, preexec_fn=limit)

    results = [replay(count) for count in range(6)]
    assert (results[0].status, results[-1].status) == (1, 0)
    assert all(result.status == 0 or "cannot start a thread" in result.stderr for result in results)
