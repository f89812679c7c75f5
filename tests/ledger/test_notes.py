from base64 import b64decode
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena.ledger import (
    VerificationError,
    check_cosignature,
    cosign,
    cosigner_key,
    open_checkpoint,
    parse_checkpoint,
    verifier_key,
)
from arena.ledger.notes import UnknownKeyError, open_note, sign_checkpoint, sign_note
from tests.ledger.support import KEY, ORIGIN, OTHER_KEY

VKEY, WITNESS = verifier_key(ORIGIN, KEY), cosigner_key("witness", OTHER_KEY)
CHECKPOINT = sign_checkpoint(ORIGIN, 7, bytes(range(32)), KEY)
NOTE = CHECKPOINT.note
COSIGNED = NOTE + cosign(NOTE, "witness", OTHER_KEY, 1_700_000_000)
ROOT = NOTE.split("\n")[2]
PIECES = st.text("\n\r —+=/0Aa\0\x85\u2028", max_size=4) | st.text(st.characters(), max_size=4)


def test_a_checkpoint_opens_with_its_key_alone():
    assert open_checkpoint(NOTE, VKEY) == CHECKPOINT == parse_checkpoint(NOTE)
    assert open_checkpoint(COSIGNED, VKEY).text == CHECKPOINT.text
    with pytest.raises(UnknownKeyError):
        open_checkpoint(NOTE, verifier_key(ORIGIN, OTHER_KEY))


def test_no_character_of_a_note_can_change():
    for at, character in enumerate(NOTE):
        with pytest.raises(VerificationError):
            open_checkpoint(NOTE[:at] + chr(ord(character) + 1) + NOTE[at + 1 :], VKEY)


def test_a_false_signature_is_not_excused_by_a_true_one():
    false_line = sign_note("other\n", ORIGIN, KEY).split("\n\n")[1]
    with pytest.raises(VerificationError, match="is false"):
        open_note(NOTE + false_line, VKEY)


@pytest.mark.parametrize(
    "text",
    [
        f"another.org\n7\n{ROOT}\n",
        f"{ORIGIN}\n07\n{ROOT}\n",
        f"{ORIGIN}\n-7\n{ROOT}\n",
        f"{ORIGIN}\n٧\n{ROOT}\n",
        f"{ORIGIN}\n{'9' * 5000}\n{ROOT}\n",
        f"{ORIGIN}\n7\n{ROOT[4:]}\n",
        f"{ORIGIN}\n7\n{ROOT[:-2]}==\n",
        f"{ORIGIN}\n7\n{ROOT}\n\nmore\n",
    ],
    ids=range(8),
)
def test_a_signed_note_is_not_always_a_checkpoint(text):
    with pytest.raises(VerificationError, match="checkpoint"):
        open_checkpoint(sign_note(text, ORIGIN, KEY), VKEY)


def test_signature_lines_are_limited():
    line = COSIGNED.removeprefix(NOTE)
    assert open_note(NOTE + line * 99, VKEY) == CHECKPOINT.text
    with pytest.raises(VerificationError, match="1 to 100"):
        open_note(NOTE + line * 100, VKEY)


@pytest.mark.parametrize("key", ["", VKEY[:-1], VKEY[:-1] + "!", "x" + VKEY, WITNESS])
def test_a_malformed_key_is_bad_input(key):
    with pytest.raises(ValueError, match="not a log's verifier key"):
        open_note(NOTE, key)


@pytest.mark.parametrize("name", ["", "my league", "a+b", "a\n", "a\u00a0b"])
def test_a_name_has_no_space_or_plus(name):
    with pytest.raises(ValueError, match="cannot name"):
        verifier_key(name, KEY)


def test_a_cosignature_signs_the_time_and_the_text():
    raw = b64decode(COSIGNED.split()[-1])
    message = f"cosignature/v1\ntime 1700000000\n{CHECKPOINT.text}"
    OTHER_KEY.verify_key.verify(message.encode(), raw[12:])
    assert check_cosignature(COSIGNED, WITNESS) == int.from_bytes(raw[4:12]) == 1_700_000_000
    with pytest.raises(UnknownKeyError):
        check_cosignature(NOTE, WITNESS)
    for at in [*range(len(CHECKPOINT.text)), *range(len(NOTE), len(COSIGNED))]:
        with pytest.raises(VerificationError):
            check_cosignature(
                COSIGNED[:at] + chr(ord(COSIGNED[at]) + 1) + COSIGNED[at + 1 :], WITNESS
            )


@settings(max_examples=300)
@given(st.integers(0, len(COSIGNED)), st.integers(0, 4), PIECES)
def test_an_edited_note_is_refused_or_says_the_same(at, cut, piece):
    edited = COSIGNED[:at] + piece + COSIGNED[at + cut :]
    with suppress(VerificationError):
        assert open_checkpoint(edited, VKEY).text == CHECKPOINT.text
    with suppress(VerificationError):
        assert check_cosignature(edited, WITNESS) == 1_700_000_000


@given(st.lists(PIECES | st.sampled_from(NOTE.splitlines(keepends=True))).map("".join))
def test_any_text_is_refused_or_survives_signing(text):
    with suppress(VerificationError):
        assert parse_checkpoint(text).note == text
    with suppress(ValueError):
        assert open_note(sign_note(text + "\n", ORIGIN, KEY), VKEY) == text + "\n"
