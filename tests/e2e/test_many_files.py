"""Folders and archives give what their files give when they are named one by one."""

import gzip
import io
import random
import resource
import tarfile
import zipfile

import pytest
from support import HEADER, assert_same_files

START = 1_700_000_000


def few_handles():
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def tarred(files):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz", compresslevel=1) as archive:
        for name, text in files.items():
            data = text.encode() if isinstance(text, str) else text
            info = tarfile.TarInfo("./" + name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return content.getvalue()


def save(tapewarp, kind, files):
    if kind != "folder":
        return tapewarp.write(f"market.{kind}", zipped(files) if kind == "zip" else tarred(files))
    for name, text in files.items():
        (tapewarp.folder / "market" / name).parent.mkdir(parents=True, exist_ok=True)
        tapewarp.write(f"market/{name}", text)
    return tapewarp.folder / "market"


def seen(result):
    return [(row.symbol, row.price) for row in result.table().itertuples()]


def frame(symbol, number, seconds):
    return f'{{"e":"trade","s":"{symbol}","t":{number},"p":"{number}","q":"1","T":{seconds}000,"m":true}}\n'


KINDS = ["folder", "zip", "tar.gz"]


@pytest.mark.parametrize("kind", KINDS)
def test_thousands_of_tables_are_merged_by_time_with_few_handles(tapewarp, kind):
    draw = random.Random(1)
    trades = {f"{i:06}": [(START + draw.randrange(100), n) for n in range(1, 4)] for i in range(2000)}
    names = draw.sample(sorted(trades), len(trades))
    files = {
        f"{name}.csv": "time,price,size\n" + "".join(f"{t},{p},1\n" for t, p in trades[name])
        for name in names
    }
    result = tapewarp("ticks", save(tapewarp, kind, files), preexec_fn=few_handles)
    expected = sorted((time, name, price) for name, own in trades.items() for time, price in own)
    assert seen(result) == [(name, price) for _, name, price in expected]
    assert 1 <= result.stderr.count("the file's name is the symbol") <= 4


@pytest.mark.parametrize("kind", KINDS)
def test_hundreds_of_streams_among_tables_keep_their_order_with_few_handles(tapewarp, kind):
    draw = random.Random(2)
    files, keyed = {}, []
    for i in range(300):
        # Each stream has its second trade out of order, and it stays behind the first.
        times = sorted(START + draw.randrange(1000) for _ in range(4))
        times[:2] = times[1::-1]
        if i % 3 == 0:
            files[f"{i:03}.csv"] = HEADER + "".join(f"{t},S{i},{n + 1},1\n" for n, t in enumerate(times))
            keyed += [(t, i, n + 1) for n, t in enumerate(times)]
        else:
            text = "".join(frame(f"S{i}", n + 1, t) for n, t in enumerate(times))
            files[f"{i:03}.gz"] = gzip.compress(text.encode())
            keyed += [(max(times[: n + 1]), i, n + 1) for n in range(4)]
    path = save(tapewarp, kind, files)
    expected = [(f"S{i}", price) for _, i, price in sorted(keyed)]
    assert seen(tapewarp("ticks", path, preexec_fn=few_handles)) == expected
    chosen = tapewarp("ticks", path, "--symbols", "S3,S299,X", preexec_fn=few_handles)
    assert seen(chosen) == [tick for tick in expected if tick[0] in ("S3", "S299")]
    assert chosen.stderr.count("no tick in the input for X") == 1


def test_streams_of_one_day_each_need_no_temporary_file(tapewarp):
    files = {f"{day}.jsonl": frame("A", day, START + day * 86_400) for day in range(1, 200)}
    result = tapewarp(
        "ticks", save(tapewarp, "folder", files), env={"TMPDIR": "absent"}, preexec_fn=few_handles
    )
    assert seen(result) == [("A", day) for day in range(1, 200)]


def test_tapes_of_a_folder_need_few_handles(tapewarp):
    tape = tapewarp("synth", "--ticks", 2000, "--format", "tape").stdout
    path = save(tapewarp, "folder", {f"{i}.tape": tape for i in range(100)} | {"notes.csv": "a,b\n"})
    assert tapewarp("ticks", path, "-o", "all.tape", preexec_fn=few_handles).count("ticks") == 200_000


@pytest.mark.parametrize("kind", KINDS)
def test_what_holds_no_ticks_is_passed_over(tapewarp, kind):
    files = {
        "a/b/1.csv": HEADER + "1,A,1,1\n",
        "2.zip": zipped(
            {"x.csv": HEADER + "3,C,3,1\n", "y.csv.gz": gzip.compress(f"{HEADER}2,B,2,1\n".encode())}
        ),
        "2.zip.CHECKSUM": "5d41 2.zip\n",
        "README.txt": "Trades\n",
        "metadata.json": "{}",
        "holiday.csv.gz": gzip.compress(b""),
        ".git/config": "x",
    }
    result = tapewarp("ticks", save(tapewarp, kind, files))
    assert seen(result) == [("A", 1), ("B", 2), ("C", 3)]
    assert "passed over 4 file(s)" in result.stderr


@pytest.mark.parametrize("kind", KINDS)
def test_paths_give_the_symbol_and_the_date(tapewarp, kind):
    names = ["BRK.B/2025-01-03.csv", "20250102/测试.csv.gz", "NA_2025-01-01.txt"]
    table = tapewarp(
        "ticks", save(tapewarp, kind, dict.fromkeys(names, "time,price,size\n09:30,1,1\n"))
    ).table()
    assert list(table.symbol) == ["NA", "测试", "BRK.B"]
    assert [time[:16] for time in table.time] == [f"2025-01-0{day}T09:30" for day in (1, 2, 3)]


@pytest.mark.parametrize("kind", KINDS)
def test_a_pattern_settles_unclear_paths_and_selects_files(tapewarp, kind):
    files = {"A/trades.csv": "time,price\n1,1\n", "B/trades.csv": "time,price\n2,2\n", "B/zones.csv": "x,y\n"}
    path = save(tapewarp, kind, files)
    assert "--file-name" in tapewarp("ticks", path, status=1).stderr
    assert seen(tapewarp("ticks", path, "--file-name", "{symbol}/trades.csv")) == [("A", 1), ("B", 2)]
    assert "no file to read" in tapewarp("ticks", path, "--file-name", "*.dbn", status=1).stderr


@pytest.mark.parametrize("name", ["A_quotes", "2025-01", "2025-01-02/trades", "2025-01-02-09", "part-0001"])
def test_not_every_name_is_taken_for_a_symbol(tapewarp, name):
    path = save(tapewarp, "folder", {f"{name}.csv": "time,price\n1,1\n"})
    assert "--file-name" in tapewarp("ticks", path, status=1).stderr


def test_a_date_above_the_folder_is_not_its_files(tapewarp):
    path = save(tapewarp, "folder", {"2025-01-02/copy/A.csv": "time,price\n09:30,1\n"})
    assert "--date" in tapewarp("ticks", path / "2025-01-02/copy", status=1).stderr


@pytest.mark.parametrize("kind", KINDS)
def test_a_replay_gives_the_files_of_one_table(tapewarp, market, market_files, kind):
    header, *lines = market.read_text().splitlines(keepends=True)
    files = {f"{at:05}.csv": header + "".join(lines[at : at + 100]) for at in range(0, len(lines), 100)}
    files["empty.csv"] = ""
    assert_same_files(tapewarp.files(save(tapewarp, kind, dict(reversed(files.items())))), market_files)


@pytest.mark.parametrize("kind", KINDS)
def test_a_bad_file_is_named(tapewarp, kind):
    path = save(tapewarp, kind, {f"{i}.csv": HEADER + f"1,A,{'x' if i == 30 else 1},1\n" for i in range(40)})
    assert f"{path}/30.csv: line 2" in tapewarp("ticks", path, status=1).stderr
    assert tapewarp("ticks", path, "--skip-bad").count("ticks") == 39


def test_an_archive_that_is_cut_short_gives_whole_rows_and_a_damaged_one_none(tapewarp):
    draw = random.Random(3)
    files = {
        f"{i}.csv": HEADER + "".join(f"{i},A,{draw.random()},12345\n" for _ in range(500)) for i in range(9)
    }
    content = bytearray(tarred(files))
    result = tapewarp("ticks", tapewarp.write("cut.tgz", content[: len(content) // 2]))
    assert "cut short" in result.stderr
    assert set(result.table()["size"]) == {12345}
    assert 1500 < result.count("ticks") < 3000
    content[-6] ^= 1
    assert "corrupt" in tapewarp("ticks", tapewarp.write("damaged.tgz", content), status=1).stderr


def test_limits_of_archives(tapewarp):
    files = {"a.csv": HEADER + "1,A,1,1\n", "b.csv": HEADER}
    assert "not a pipe" in tapewarp("ticks", "-", input=tarred(files), status=1).stderr
    assert "more than one file" in tapewarp("ticks", "-", input=zipped(files), status=1).stderr
    for _ in range(4):
        files = {"inner.zip": zipped(files), "b.csv": HEADER}
    assert "limit of 4" in tapewarp("ticks", save(tapewarp, "zip", files), status=1).stderr


def test_no_result_is_written_below_an_input_folder(tapewarp):
    path = save(tapewarp, "folder", {"a.csv": HEADER + "1,A,1,1\n"})
    assert "input folder" in tapewarp("ticks", path, "-o", "market/a.csv", status=2).stderr
    assert "input folder" in tapewarp.replay(path, "--out", "market/results", status=2).stderr
    assert tapewarp.replay(path, "--out", "results").count("ticks") == 1
