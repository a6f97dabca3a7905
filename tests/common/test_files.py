"""Reading users' YAML."""

import pytest

from actionlab import UserError
from actionlab.common.files import read_yaml

pytestmark = pytest.mark.unit


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1.1: a\n1.10: b", {"1.1": "a", "1.10": "b"}),
        ("on: no\nnull: yes\ntrue: true", {"on": "no", "null": "yes", "true": True}),
        ("045: 045", {"045": 45}),
        ("2026-02-30: 2026-02-30", {"2026-02-30": "2026-02-30"}),
        ("a: [1e-3, 2E6, -.5, 1:30]", {"a": [0.001, 2e6, -0.5, "1:30"]}),
        ("\ufeffa: 1\r\nb: é\r\n", {"a": 1, "b": "é"}),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_what_is_typed_is_what_is_read(tmp_path, text, expected, encoding):
    (tmp_path / "file.yaml").write_bytes(text.removeprefix("\ufeff" * (encoding == "utf-16")).encode(encoding))
    assert read_yaml(tmp_path / "file.yaml") == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "lines of the form"),
        (b"a: [1", "line 1"),
        (b"a: 1\n---\na: 2", "line 2"),
        (b"a: !!int ten", "cannot be read"),
        (b"a: !!python/object/apply:os.getcwd []", "line 1"),
        (b"[1, 2]: a", "a key must be a name"),
        (b"a: \xff", "not YAML in UTF-8"),
        (b"a: " + b"[" * 5000, "not YAML"),
    ],
)
def test_anything_else_is_refused_with_its_cause(tmp_path, content, message):
    (tmp_path / "file.yaml").write_bytes(content)
    with pytest.raises(UserError, match=message):
        read_yaml(tmp_path / "file.yaml")
