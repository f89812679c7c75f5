import pytest

from arena.league.protocol.rules import Rules, templates


@pytest.mark.parametrize("name", templates())
def test_each_template_loads_and_is_stored_with_every_default(name):
    rules = Rules.template(name)
    assert templates()[name].startswith("# ")
    assert Rules.model_validate_json(rules.model_dump_json()) == rules
    _, own = rules.for_track()
    assert own.model_dump(mode="json", by_alias=True) == rules.track_rules


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("open_cod = true", "unknown key 'open_cod'; did you mean 'open_code'"),
        ("seed = 4", "did you mean 'seeds'"),
        ("[risk]\nmax_levrage = 1", "risk: unknown key 'max_levrage'"),
        ("[forward]\nevery = 'daily'", "forward.every: 'daily' is not a duration"),
        ("track = 'protocol'", "unknown track"),
        ("seeds = 0", "seeds: Input should be greater than or equal to 1"),
        ("cash = nan", "cash"),
        ("seeds = ", "is not TOML"),
        ("a = " + "[" * 5000, "is not TOML"),
        ("#" * 300_000, "over the limit"),
    ],
    ids=range(10),
)
def test_a_fault_in_the_rules_is_named(tmp_path, text, message):
    (tmp_path / "rules.toml").write_text(text)
    with pytest.raises(ValueError, match=message):
        Rules.read(tmp_path / "rules.toml")


def test_rules_saved_on_windows_read_the_same(tmp_path):
    (tmp_path / "rules.toml").write_bytes(b"\xef\xbb\xbfseeds = 3\r\nopen_code = true\r\n")
    assert Rules.read(tmp_path / "rules.toml") == Rules.from_flat(
        {"seeds": 3, "open_code": True}, ""
    )
