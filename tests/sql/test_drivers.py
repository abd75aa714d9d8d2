"""Sessions and URLs unlike the ones that we start ourselves."""

import treegen
from tests.engines import EXAMPLES, address
from treegen.sql.drivers import connect


def test_a_spark_session_that_refuses_caching_settings_and_tags_still_trains(monkeypatch):
    def refuse(*arguments):
        refused.append(arguments)
        raise RuntimeError("NOT_SUPPORTED_WITH_SERVERLESS")

    refused = []
    with connect(address("spark")) as database:
        session, run = database.handle, database.handle.sql
        frame = session.read.csv(str(EXAMPLES / "lenses" / "lenses.csv"), header=True)
        expected = treegen.train(frame)
        monkeypatch.setattr(session, "sql", lambda sql: (refuse if "CACHE" in sql else run)(sql))
        monkeypatch.setattr(type(session.conf), "set", refuse)
        for method in ("addTag", "getTags", "removeTag"):
            monkeypatch.setattr(session, method, refuse)
        assert treegen.train(frame) == expected
        # Only counting inside the engine asks for a cached copy.
        assert treegen.train(frame, all_rows=True).to_dict() == expected.to_dict()
    assert any("CACHE" in str(arguments) for arguments in refused)


def test_a_postgresql_url_may_name_an_encoding():
    url = address("postgresql")
    with connect(f"{url}{'&' if '?' in url else '?'}client_encoding=latin1") as database:
        assert database.query("SELECT '東京'") == [("東京",)]
