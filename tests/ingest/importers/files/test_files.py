"""Files as people save, pack and damage them."""

import bz2
import codecs
import gzip
import io
import json
import lzma
import tarfile
import tracemalloc

import pytest

from ingest.importers.files import json_cursor
from ingest.importers.files.sources import from_paths, from_stream
from ingest.importers.files.unpacking import HEAD_BYTES, zipfile
from ingest.importers.formats import FORMATS
from ingest.importers.reading import read
from ingest.importers.shapes import Options
from ingest.otlp.compression import zstd
from ingest.otlp.decode import logs_from_json, traces_from_json
from tests.ingest.importers.samples import (
    RUN_FORMATS,
    SPAN_FORMATS,
    TRACE,
    chat,
    console,
    lines,
    otlp,
    read_file,
    read_sources,
    talk,
    tau,
    tau2,
)

RUNS = [chat(1), chat(2), chat(3)]
CLEAN = lines(*RUNS)


@pytest.fixture(params=[2**20, 7], ids=["one window", "tiny windows"])
def any_window(request, monkeypatch):
    monkeypatch.setattr(json_cursor, "CHUNK", request.param)


def zipped(files, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def tarred(content):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        member = tarfile.TarInfo("./runs.jsonl")
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def trace_ids(found):
    return sorted({span.trace_id for span in found.spans})


SAVED_AS = {
    "byte-order mark": codecs.BOM_UTF8 + CLEAN.encode(),
    "joined files": b"".join(codecs.BOM_UTF8 + lines(run).encode() for run in RUNS),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 LE, no mark": CLEAN.encode("utf-16-le"),
    "UTF-16 BE, no mark": CLEAN.encode("utf-16-be"),
    "UTF-32": CLEAN.encode("utf-32"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "blank lines": "\n\n" + CLEAN.replace("\n", "\n \n\n"),
    "comments and a fence": f"# March\n```json\n{CLEAN}// done\n```",
    "no last newline": CLEAN.strip(),
    "a list": json.dumps(RUNS),
    "an indented list": json.dumps(RUNS, indent=2, sort_keys=True),
    "a trailing comma": json.dumps(RUNS)[:-1] + ",]",
    "indented objects in a row": "\n".join(json.dumps(run, indent=4) for run in RUNS),
    "roles in capitals": CLEAN.replace('"user"', '"User"').replace('"tool"', '"TOOL"'),
    "gzip": gzip.compress(CLEAN.encode()),
    "zstd": zstd.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "bzip2 -1": bz2.compress(CLEAN.encode(), 1),
    "tar.gz": tarred(CLEAN.encode()),
    "zip from a Mac": zipped({"a/r.jsonl": CLEAN, "__MACOSX/a/._r.jsonl": "\0", "README": "{"}),
    "gzip in a zip in a gzip": gzip.compress(zipped({"r.gz": gzip.compress(CLEAN.encode())})),
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_every_way_of_saving_gives_the_same_runs(content, any_window):
    found = read_file(content)
    assert found.problems == []
    assert trace_ids(found) == trace_ids(read_file(CLEAN))
    assert len(found.roots) == 3


@pytest.mark.parametrize("above", ["# March", "```json", "Runs of March"])
def test_json_under_a_line_of_text_is_not_taken_for_a_table(above):
    runs = [{"outcome": "pass", "task_id": "a"} | run for run in RUNS]
    found = read_file(f"{above}\n{lines(*runs)}")
    assert (found.formats, len(found.roots)) == (["chat"], 3)


@pytest.mark.parametrize(("name", "record"), (SPAN_FORMATS | RUN_FORMATS).items())
def test_format_is_told_by_content_in_any_layout(name, record, any_window):
    plain = read_file(record)
    rearranged = read_file(json.dumps(record, indent=1, sort_keys=True))
    assert (
        (plain.formats, plain.problems) == (rearranged.formats, rearranged.problems) == ([name], [])
    )
    assert [span.span_id for span in plain.spans] == [span.span_id for span in rearranged.spans]
    assert read_file(record, format=name).spans == plain.spans


@pytest.mark.parametrize(
    ("encoding", "name", "word"),
    [("cp1251", "Windows-1251", "возврат"), ("cp1252", "Windows-1252", "Rückgabe")],
)
@pytest.mark.parametrize("rows_before", [0, 20_000], ids=["at once", "after much ASCII"])
def test_a_legacy_encoding_is_read_and_named(encoding, name, word, rows_before):
    sheet = "task_id,outcome,task_type\n" + "0,,\n" * rows_before + f"1,pass,{word}\n"
    found = read_file(sheet.encode(encoding))
    assert [entry.task_type for entry in found.entries] == [word]
    assert [warning.partition(".")[0] for warning in found.warnings] == [
        f"f: It was read as {name}"
    ]


def test_a_stated_encoding_overrides_detection():
    found = read_file("task_id,task_type\n1,返金\n".encode("cp932"), encoding="shift_jis")
    assert ([entry.task_type for entry in found.entries], found.warnings) == (["返金"], [])


@pytest.mark.parametrize("before", range(HEAD_BYTES - 32, HEAD_BYTES - 28))
def test_utf8_is_not_mistaken_where_a_block_ends_inside_a_character(before):
    text = "x" * before + "東"
    found = read_file(f'[{{"role": "user", "content": "{text}"}}]')
    assert (found.spans[1].attributes["misstep.text"], found.warnings) == (text, [])


def with_second(text):
    first, _, third = CLEAN.splitlines()
    return f"{first}\n{text}\n{third}\n"


INDENTED = json.dumps(RUNS, indent=1)
SECOND_STARTS = INDENTED[: INDENTED.index('"task_id": 2')].count("\n")


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (with_second(lines(chat(2))[:60]), "f, line 2: Broken JSON"),
        (with_second('{"messages": [{"role": "user"},'), "f, line 2: The record is cut short"),
        (with_second('[{"role": "user", "content": "a}]'), "f, line 2: Broken JSON"),
        (with_second('{"resourceSpans": [{"scopeSpans": [{'), "f, line 2, record 1: Broken JSON"),
        (with_second("Traceback (most recent call last):"), "f, line 2: This line is not a JSON"),
        (with_second('{"task_id": 2}'), 'f, line 2: The record has no "messages"'),
        (with_second('{"messages": [{"role": 5}]}'), "f, line 2: Message 1: Expected `str"),
        (with_second('[{"role": "boss"}]'), "f, line 2: Message 1: the role 'boss' is not"),
        (
            with_second('[{"role": "ai", "tool_calls": [{"id": 1}]}]'),
            "f, line 2: Message 1: a tool",
        ),
        (with_second('{"a": ' + "[" * 5000), "f, line 2: The JSON is nested too deeply"),
        (with_second('{"a": ' + "9" * 5000 + "}"), "f, line 2: The JSON holds a number"),
        (json.dumps(RUNS).replace('"task_id": 2', '"task_id": ?'), "f, line 1, record 2: Broken"),
        (json.dumps([RUNS[0], None, RUNS[2]]), "f, line 1, record 2: This is no record of"),
        (INDENTED.replace('"task_id": 2', '"task_id: 2'), f"f, line {SECOND_STARTS}, record 2: B"),
        (INDENTED.replace('"task_id": 2', '"task_id": [{'), f"f, line {SECOND_STARTS}, record 2"),
    ],
    ids=lambda value: value[-25:] if value.startswith("f,") else "",
)
def test_a_damaged_record_costs_only_itself(content, problem, any_window):
    found = read_file(content)
    assert found.task_ids == ["1", "3"]
    assert len(found.problems) == 1
    assert found.problems[0].startswith(problem)


@pytest.mark.parametrize(
    "content", [CLEAN, json.dumps(RUNS), INDENTED], ids=["lines", "list", "indented"]
)
def test_a_file_cut_short_keeps_its_whole_records(content, any_window):
    found = read_file(content[:-30])
    assert found.task_ids == ["1", "2"]
    assert [problem.split(": ")[1] for problem in found.problems] == ["The record is cut short"]


def test_damage_in_the_first_record_does_not_hide_the_format():
    found = read_file('{"messages": [\n' + CLEAN)
    assert (found.formats, found.task_ids, len(found.problems)) == (["chat"], ["1", "2", "3"], 1)


def test_a_gzip_cut_short_keeps_its_whole_records():
    whole = gzip.compress(lines(*map(chat, range(500))).encode(), compresslevel=0)
    found = read_file(whole[: len(whole) // 2])
    assert 240 < len(found.roots) < 260
    assert found.problems[-1] == "f: The compressed file is cut short"


def test_simulations_may_come_before_their_tasks():
    backwards = dict(reversed(tau2().items()))
    assert read_file(backwards).roots == read_file(tau2()).roots


def test_a_list_of_messages_is_one_run():
    assert len(read_file(lines(talk("a"), talk("b"))).roots) == 2
    assert len(read_file(json.dumps(talk(), indent=2)).roots) == 1


def test_a_data_member_does_not_split_a_run():
    assert len(read_file(chat(data=[{"a": 1}, {"a": 2}])).roots) == 1


def test_half_an_emoji_becomes_a_visible_mark():
    said = r'[{"role": "user", "content": "\ud83d \ud83d\ude00 \\ud83d"}]'
    assert read_file(said).spans[1].attributes["misstep.text"] == "\ufffd 😀 \\ud83d"


def test_a_record_over_the_limit_is_refused_by_name(any_window):
    found = read_file(with_second(json.dumps(chat(2, note="x" * 5000))), record_limit=2048)
    assert found.task_ids == ["1", "3"]
    assert found.problems == [
        "f, line 2: The record is over the limit of 2 KiB (MISSTEP_MAX_RECORD_BYTES)"
    ]


@pytest.mark.parametrize("document", ["%s", '{"data": %s}'], ids=["list", "list in a document"])
def test_memory_stays_flat(document):
    span = console() | {"span_kind": "TOOL", "attributes": {"output.value": "x" * 100_000}}
    file = io.BytesIO((document % json.dumps([span] * 300)).encode())
    tracemalloc.start()
    count = sum(1 for _ in read([from_stream(file)], Options(record_limit=2**20)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 301
    assert peak < 8 * 2**20  # the file is 30 MB


@pytest.mark.parametrize(
    "content",
    ["Dear team,\nhello", '{"name": "app"}', b"\x89PNG\r\n\x1a\n\0\0", "a,b\n1,2", "[1, 2]"],
)
def test_an_unknown_file_lists_the_known_formats(content):
    [problem] = read_file(content).problems
    assert problem.startswith("f: It is in no known format")
    assert all(name in problem for name in FORMATS)


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"", "It holds no records"),
        (b"[]", "It holds no records"),
        (b"PK\x03\x04 and no more", "It cannot be read: File is not a zip file"),
        (zipped({"xl/workbook.xml": ""}), "It cannot be read"),
        (gzip.compress(gzip.compress(gzip.compress(gzip.compress(gzip.compress(b"{}"))))), "times"),
    ],
    ids=["empty", "empty list", "broken zip", "broken workbook", "packed five times"],
)
def test_a_file_with_nothing_to_read_says_why(content, problem):
    [found] = read_file(content).problems
    assert problem in found


def test_a_folder_passes_over_what_is_not_data(tmp_path):
    (tmp_path / "b").mkdir()
    (tmp_path / "b" / "gpt-4o-retail.json.gz").write_bytes(gzip.compress(lines(tau()).encode()))
    for name in ("LICENSE-MIT", "README.md", ".DS_Store", "run.py", "config.json"):
        (tmp_path / name).write_text("{}")
    (tmp_path / "turns.jsonl").write_text(lines({"turn": 1}, {"turn": 2}))
    found = read_sources(from_paths([tmp_path]))
    assert found.formats == [None, "tau-bench", None]
    assert [problem.partition(": It")[0] for problem in found.problems] == [
        f"{tmp_path}/turns.jsonl"
    ]
    assert json.loads(found.roots[0]["misstep.source"]) == {
        "file": "gpt-4o-retail.json",
        "path": "b/gpt-4o-retail.json",
        "format": "tau-bench",
    }


def test_a_folder_with_nothing_known_says_which_formats_are(tmp_path):
    (tmp_path / "run.json").write_text('{"turns": []}')
    [problem] = read_sources(from_paths([tmp_path])).problems
    assert problem.startswith(f"{tmp_path}/run.json: It is in no known format. The known formats")


def test_data_may_be_named_like_a_document(tmp_path):
    (tmp_path / "notice").mkdir()
    (tmp_path / "notice" / "license-agent.jsonl").write_text(CLEAN)
    assert len(read_sources(from_paths([tmp_path])).roots) == 3


BLANK = b" " * 3 * 2**20


@pytest.mark.parametrize(
    "bomb",
    [gzip.compress(BLANK), zipped({"a.json": BLANK}), zipped({"a.zip": zipped({"b.json": BLANK})})],
    ids=["gzip", "zip", "zip in a zip"],
)
def test_what_unpacks_past_the_limit_is_refused(bomb):
    [problem] = read_file(bomb, unpacked_limit=2**20).problems
    assert "over the limit of 1 MiB (MISSTEP_MAX_UPLOAD_BYTES)" in problem


def framed(*messages):
    return b"".join(len(message).to_bytes(4) + message for message in messages)


PROTOBUF = traces_from_json(otlp()).SerializeToString()


@pytest.mark.parametrize(
    "content",
    [
        PROTOBUF + PROTOBUF,
        framed(PROTOBUF, PROTOBUF),
        framed(zstd.compress(PROTOBUF), zstd.compress(json.dumps(otlp()).encode())),
    ],
    ids=["requests", "frames", "compressed frames"],
)
def test_binary_otlp(content):
    found = read_file(content)
    assert (found.problems, [span.trace_id for span in found.spans]) == ([], [TRACE, TRACE])
    cut = read_file(content[:-5])
    assert (len(cut.spans), cut.problems) == (1, ["f, record 2: The file is cut short here"])


def test_log_records_are_told_from_spans():
    record = {"timeUnixNano": "5", "traceId": TRACE, "eventName": "gen_ai.choice"}
    document = {"resourceLogs": [{"resource": {}, "scopeLogs": [{"logRecords": [record]}]}]}
    request = logs_from_json(document)
    assert read_file(document).logs == read_file(request.SerializeToString()).logs == [request]
