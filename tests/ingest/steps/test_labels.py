"""Where a run's labels come from, and which source wins."""

import pytest

from ingest.spans import Event
from ingest.transcript import SpanScore
from tests.ingest.steps.making import Trace, agent, asks, call, head, says, transcribe, user
from traces_app.project_settings import ExpectedAction, TypeRule


@pytest.mark.parametrize(
    ("key", "sent", "label", "expected"),
    [
        ("task.type", " refund ", "task_type", "refund"),
        ("task.type", "", "task_type", None),
        ("task.id", 17, "task_id", "17"),
        ("task.id", 17.0, "task_id", "17"),
        ("task.id", 0, "task_id", "0"),
        ("task.trial", 0, "trial", 0),
        ("task.trial", "3", "trial", 3),
        ("task.trial", 2**40, "trial", None),
        ("task.trial", "first", "trial", None),
        *(
            ("task.outcome", v, "outcome", "success")
            for v in ("SUCCESS", "Pass", True, 1, 1.0, "1")
        ),
        *(
            ("task.outcome", v, "outcome", "failure")
            for v in ("failure", "FAIL", False, 0, "false")
        ),
        *(("task.outcome", v, "outcome", None) for v in ("maybe", 0.5, 2, ["success"])),
        ("task.claim", "Gave up", "claim", "gave_up"),
        ("task.min_steps", 4, "min_steps", 4),
        ("task.min_steps", 0, "min_steps", None),
        ("task.expected_actions", "[]", "expected_actions", ()),
        ("task.expected_actions", ["a"], "expected_actions", (ExpectedAction("a"),)),
        (
            "task.expected_actions",
            '["a", {"name": "b", "arguments": {"x": 1}, "compared": ["x"]}]',
            "expected_actions",
            (ExpectedAction("a"), ExpectedAction("b", {"x": 1}, ("x",))),
        ),
        ("task.expected_actions", '["a", {"x": 1}]', "expected_actions", None),
        ("task.expected_actions", '["a", "b', "expected_actions", None),
        ("deployment.environment.name", "staging", "environment", "staging"),
    ],
)
def test_values(key, sent, label, expected):
    assert getattr(head(Trace(root={key: sent})).labels, label) == expected


@pytest.mark.parametrize(
    "attributes",
    [
        {"metadata": '{"task_type": "refund", "session_id": "s"}'},
        {"metadata": '{"task.type": "refund", "thread_id": "s"}'},
        {"metadata.task_type": "refund", "session.id": "s"},
        {
            f"traceloop.association.properties.{k}": v
            for k, v in (("task_type", "refund"), ("session_id", "s"))
        },
        {"ai.telemetry.metadata.taskType": "refund", "ai.telemetry.metadata.sessionId": "s"},
        {"ai.settings.context.task_type": "refund", "gen_ai.conversation.id": "s"},
        {"langfuse.trace.metadata.task_type": "refund", "langfuse.session.id": "s"},
        {"langfuse.observation.metadata": '{"task_type": "refund"}', "session.id": "s"},
        {"langsmith.metadata.task_type": "refund", "langsmith.metadata.thread_id": "s"},
        {"mlflow.traceTag.task_type": "refund", "session.id": '"s"'},
        {"mlflow.spanType": '"CHAIN"', "task.type": '"refund"', "session.id": '"s"'},
    ],
    ids=lambda attributes: next(iter(attributes)),
)
def test_metadata_and_conversations_of_each_framework(attributes):
    found = head(Trace(root=attributes))
    assert (found.labels.task_type, found.conversation) == ("refund", "s")


def test_a_langsmith_project_is_no_conversation():
    assert head(Trace(root={"langsmith.trace.session_id": "p"})).conversation is None


def test_the_root_wins_then_any_span_then_the_resource():
    resource = {"task.type": "resource", "task.id": "resource", "task.variant": "resource"}
    trace = Trace(root={"task.type": "root"}, resource=resource)
    trace.span({"task.type": "child", "task.id": "child"})
    labels = head(trace).labels
    assert (labels.task_type, labels.task_id, labels.variant) == ("root", "child", "resource")


def test_the_latest_turn_that_states_a_label_wins():
    first = Trace(1, {"task.type": "greeting", "task.id": "7", "task.outcome": "failure"})
    second, third = Trace(2, {"task.type": "refund", "task.outcome": "success"}), Trace(3)
    labels = transcribe(third, first, second).labels
    assert (labels.task_type, labels.task_id, labels.outcome) == ("refund", "7", "success")


def test_fall_backs():
    resource = {"service.name": "shop", "service.version": "1.2"}
    trace = Trace(name="POST /chat", resource=resource)
    tool = trace.tool("a", resource=resource)
    assert transcribe([tool]).labels.task_type == "shop"
    assert (transcribe(trace).labels.task_type, transcribe(trace).labels.variant) == (
        "POST /chat",
        "1.2",
    )
    trace.agent("desk", {"gen_ai.agent.version": "v7"})
    assert (transcribe(trace).labels.task_type, transcribe(trace).labels.variant) == ("desk", "v7")
    assert (head(trace).labels.task_type, head(trace).labels.variant) == (None, None)


def test_a_projects_own_attributes():
    trace = Trace(root={"task.type": "plain", "ticket": 5, "metadata": '{"solved": true}'})
    trace.span({"app.intent": "refund"})
    names = {"task_type": "app.intent", "task_id": "ticket", "outcome": "metadata.solved"}
    labels = head(trace, attribute_names=names).labels
    assert (labels.task_type, labels.task_id, labels.outcome) == ("refund", "5", "success")


def test_one_attribute_for_two_labels():
    names = {"task_type": "case", "task_id": "case"}
    labels = head(Trace(root={"case": "a"}), attribute_names=names).labels
    assert (labels.task_type, labels.task_id) == ("a", "a")


@pytest.mark.parametrize(
    ("rules", "stated", "expected"),
    [
        ([("called", "issue_refund", "refund")], {}, "refund"),
        ([("called", "refund", "refund")], {}, "desk"),
        ([("request_contains", "MONEY", "money"), ("agent_is", "desk", "other")], {}, "money"),
        ([("request_contains", "weather", "weather"), ("agent_is", "desk", "other")], {}, "other"),
        ([("called", "issue_refund", "refund")], {"task.type": "stated"}, "stated"),
    ],
)
def test_type_rules(rules, stated, expected):
    trace = Trace(root=agent("desk") | stated)
    trace.chat(asks(call("issue_refund")), [user("My money back")])
    type_rules = tuple(TypeRule(*rule) for rule in rules)
    assert transcribe(trace, type_rules=type_rules).labels.task_type == expected


@pytest.mark.parametrize(
    ("renames", "expected"),
    [
        ({"a": "b"}, "b"),
        ({"a": "b", "b": "c"}, "c"),
        ({"a": "b", "b": "a"}, "b"),
        ({"x": "y"}, "a"),
    ],
)
def test_renames(renames, expected):
    assert transcribe(Trace(root=agent("a")), renamed_types=renames).labels.task_type == expected


CHAT = {"gen_ai.operation.name": "chat"}


@pytest.mark.parametrize(
    ("root", "child", "resource", "expected"),
    [
        pytest.param({"http.request.method": "GET"}, {}, {}, False, id="plain request"),
        pytest.param({}, {}, {"task.type": "t"}, False, id="plain request of an agent's service"),
        pytest.param({"gen_ai.operation.name": "embeddings"}, None, {}, False, id="embedding"),
        pytest.param(CHAT, None, {}, False, id="lone model span"),
        pytest.param(CHAT, {"http.request.method": "POST"}, {}, False, id="with its request"),
        pytest.param(CHAT | {"session.id": "s"}, None, {}, True, id="in a conversation"),
        pytest.param(CHAT, None, {"task.type": "t"}, True, id="with a task"),
        pytest.param({}, CHAT, {}, True, id="model call under a root"),
        pytest.param({}, {"task.id": "1"}, {}, True, id="only a task"),
        pytest.param(agent("a"), None, {}, True, id="only an agent"),
    ],
)
def test_what_is_a_run(root, child, resource, expected):
    trace = Trace(root=root, resource=resource)
    if child is not None:
        trace.span(child)
    assert head(trace).is_run is expected


def test_evaluation_events_become_scores():
    def result(time, name, **fields):
        values = {f"gen_ai.evaluation.{key.replace('_', '.')}": v for key, v in fields.items()}
        return Event("gen_ai.evaluation.result", time, {"gen_ai.evaluation.name": name} | values)

    tone = result(2, "tone", score_label="rude", explanation="Curt")
    trace = Trace()
    events = [tone, result(1, "right", score_value=0), tone, result(3, "says nothing")]
    events += [result(4, "policy", score_label="PASS"), result(5, "facts", score_label="incorrect")]
    trace.chat(says("No"), events=events, scope="grader")
    assert transcribe(trace).scores == [
        SpanScore("right", 0.0, source="grader"),
        SpanScore("tone: rude", 1.0, "rude", "Curt", "grader"),
        SpanScore("policy", 1.0, "PASS", source="grader"),
        SpanScore("facts", 0.0, "incorrect", source="grader"),
    ]


def test_short_attributes_of_the_senders_own_are_kept_for_filters():
    root = agent("a") | {"user.id": 7, "essay": "x" * 500, "metadata": '{"paid": true}'}
    trace = Trace(root=root, resource={"service.name": "shop"})
    trace.tool("a", also={"user.id": 8, "region": "eu"})
    assert transcribe(trace).attributes == {
        "user.id": "7",
        "paid": "true",
        "service.name": "shop",
        "region": "eu",
    }
