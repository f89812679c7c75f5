import json

import pytest

from tests.support import arena, arena_json, refusal

BOARD = {
    "evidence": "backtest",
    "caveats": ["Past data."],
    "rows": [{"name": "åda", "rank": 1, "z": 2.5}, {"name": "bob", "rank": None, "z": 1e-7}],
}
SECRET = "sixteen bytes or more"
EDITS = {
    "truncated": lambda board: board["rows"].pop(),
    "reordered": lambda board: board["rows"].reverse(),
    "figure": lambda board: board["rows"][1].update(z=9.0),
    "type": lambda board: board["rows"][0].update(rank=True),
    "label": lambda board: board.update(evidence="forward"),
    "caveat": lambda board: board["caveats"].clear(),
    "added": lambda board: board.update(winner="bob"),
    "added to the signature": lambda board: board["signature"].update(by="the exchange"),
    "unsigned": lambda board: board.pop("signature"),
}


@pytest.fixture
def file(tmp_path):
    def write(document):
        (tmp_path / "board.json").write_text(json.dumps(document))
        return tmp_path / "board.json"

    return write


@pytest.mark.parametrize("options", [[], ["--hmac", SECRET]], ids=["ed25519", "hmac"])
def test_each_edit_fails(file, options):
    signed = arena("sign", file(BOARD), *options).stdout
    assert arena_json("verify", file(json.loads(signed)), *options)["rows"] == 2
    for edit in EDITS.values():
        edit(edited := json.loads(signed))
        assert not arena_json("verify", file(edited), *options, exit_code=1)["ok"]


def test_the_verifiers_key_decides_which_signature_counts(file, tmp_path):
    other = arena_json("key", "new", tmp_path / "other.key")["key"]
    signed = file(arena_json("sign", file(BOARD)))
    assert "pin it with --key" in arena("verify", signed).output
    arena("verify", signed, "--key", arena("key", "show").stdout)
    assert "another key" in arena("verify", signed, "--key", other, exit_code=1).output
    arena("verify", signed, "--hmac", SECRET, exit_code=1)
    signed = file(arena_json("sign", file(BOARD), "--hmac", other))
    arena("verify", signed, "--key", other, exit_code=1)
    arena("verify", signed, "--hmac", SECRET, exit_code=1)
    assert "give its key with --hmac" in refusal("verify", signed)


def test_a_secret_is_the_same_from_a_file_or_the_environment(file, tmp_path, monkeypatch):
    monkeypatch.setenv("BOARD_KEY", SECRET)
    (tmp_path / "secret").write_bytes(f"{SECRET}\r\n".encode())
    signed = arena_json("sign", "-", "--hmac", "env:BOARD_KEY", input=json.dumps(BOARD))
    arena("verify", file(signed), "--hmac", f"file:{tmp_path / 'secret'}")
    assert "is not set" in refusal("verify", file(signed), "--hmac", "env:NO_SUCH_KEY")
    assert "could be guessed" in refusal("verify", file(signed), "--hmac", "short")
    assert "it is empty" in refusal("verify", file(signed), "--hmac", "")
    assert "signed already" in refusal("sign", file(signed))
    assert "could be guessed" in refusal("sign", file(BOARD), "--hmac", "short")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_layout_and_encoding_are_not_signed(file, encoding):
    path = file(signed := arena_json("sign", file(BOARD)))
    path.write_text(json.dumps(signed, indent=8, sort_keys=True, ensure_ascii=False), encoding)
    arena("verify", path)


def test_what_is_not_plainly_one_board_is_refused(file):
    path = file(arena_json("sign", file(BOARD)))
    assert "is for a league" in refusal("verify", path, "--quorum", 0)
    path.write_text('{"rows": [],' + path.read_text()[1:])
    assert "same key twice" in refusal("verify", path)
    for text in ("[]", "[" * 100_000, '{"rows": [NaN]}', "name,z", "{}"):
        path.write_text(text)
        assert refusal("sign", path).count("\n") == 1
