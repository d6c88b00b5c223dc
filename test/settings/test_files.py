import pytest

from vif_saa.errors import InputError
from vif_saa.settings.files import read_parameters, read_yaml
from vif_saa.settings.fusion import FusionSettings

BODY = "  ros__parameters:\n    mu: 0.001\n    sigma: 2.0\n"


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "p.yaml").write_bytes(text.encode(encoding))
    return read_parameters(tmp_path / "p.yaml", "fusion", FusionSettings, ignore=["transport"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        *[f"{node}:\n{BODY}" for node in ("fusion", "/fusion", "/**", "/uav/fusion", "/**/fusion")],
        f"fusion:\n{BODY}".replace("\n", "\r\n").replace("0.001", "1e-3").replace("2.0", "2"),
        "uav:\n fusion:\n" + BODY,
        f"fusion:\n{BODY}    use_sim_time: true\n    transport: raw\n    qos_overrides./a.b: 1\n",
        f"fusion:\n{BODY}/**:\n  ros__parameters:\n    mu: 0.01\n    model: big\n",
        f"other: &shared\n{BODY}fusion:\n  <<: *shared\n",
    ],
)
def test_parameter_files_as_people_write_them(tmp_path, text, encoding):
    values = read(tmp_path, text, encoding)
    assert values == {"mu": 0.001, "sigma": 2.0}
    assert type(values["sigma"]) is float


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"fusion:\n{BODY}    lamm: 0.1\n", "line 5.*did you mean lam"),
        (f"/**:\n{BODY}    metod: paper\n", "line 5.*did you mean method"),
        (f"fusion:\n{BODY}    lam: 0,1\n", "line 5: lam is '0,1'"),
        (f"fusion:\n{BODY}    lam: 7\n", "line 5.*from 0.0001"),
        (f"fusion:\n{BODY}    mu: 0.002\n", "line 3: mu is set again on line 5"),
        (f"fusion:\n{BODY}\tlam: 0.1\n", "line 5.*indent with spaces"),
        (f"fusion:\n{BODY}  lam: 0.1\n", "line 5: lam is outside any node"),
        (f"fusoin:\n{BODY}", "no parameters for the node fusion"),
        (f"/a/fusion:\n{BODY}/b/fusion:\n{BODY.replace('2.0', '3')}", "line 8.*differ in sigma"),
        (f"fusion:\n{BODY}    lam: !!python/name:os.system\n", "line 5"),
        (f"fusion:\n{BODY}    lam: !!float much\n", "p.yaml"),
        ("# nothing\n", "no settings"),
        ("a: " + "[" * 2000, "nested too deeply"),
    ],
)
def test_a_bad_file_names_the_line(tmp_path, text, message):
    with pytest.raises(InputError, match=message) as raised:
        read(tmp_path, text)
    assert "\n" not in str(raised.value)


def test_unreadable_files(tmp_path):
    with pytest.raises(InputError, match="cannot read"):
        read_yaml(tmp_path / "absent.yaml")
    with pytest.raises(InputError, match="line 2: not UTF-8"):
        read(tmp_path, "a: 1\n# 5°\n", "cp1252")
    with pytest.raises(InputError, match="over 1 MB"):
        read(tmp_path, "#" * 2**21)
