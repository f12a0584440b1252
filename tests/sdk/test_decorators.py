import asyncio
import functools
import inspect
import pickle
import traceback

import pytest
from opentelemetry import trace
from opentelemetry.trace import SpanKind, StatusCode

import agentotel

SPAN_NAMES = {
    agentotel.agent: "invoke_agent",
    agentotel.reasoning: "reasoning",
    agentotel.tool: "execute_tool",
    agentotel.retrieval: "retrieval",
    agentotel.policy_check: "policy_check",
}
each_decorator = pytest.mark.parametrize("decorator", SPAN_NAMES, ids=lambda d: d.__name__)


def plain(a: int, /, b: int = 2, *rest: int, c: int = 3) -> int:
    """Adds."""
    return a + b + c


async def coroutine(a):
    return a + 5


def generator(a):
    yield a + 5


async def async_generator(a):
    yield a + 5


async def value_of(result):
    if inspect.isasyncgen(result):
        return sum([item async for item in result])
    if inspect.isgenerator(result):
        return sum(result)
    return await result if inspect.isawaitable(result) else result


each_function = pytest.mark.parametrize("function", [plain, coroutine, generator, async_generator])


@agentotel.tool
def at_module_level(text: str) -> str:
    return text.upper()


@each_decorator
@each_function
async def test_a_function_keeps_its_kind_signature_and_result(traced, decorator, function):
    decorated = decorator(function)
    for is_kind in (
        inspect.iscoroutinefunction,
        inspect.isgeneratorfunction,
        inspect.isasyncgenfunction,
    ):
        assert is_kind(decorated) == is_kind(function)
    assert inspect.signature(decorated) == inspect.signature(function)
    assert (decorated.__name__, decorated.__doc__) == (function.__name__, function.__doc__)
    assert await value_of(decorated(1)) == 6
    assert [span.name for span in traced.steps] == [f"{SPAN_NAMES[decorator]} {function.__name__}"]
    assert traced.findings == []


@each_function
async def test_before_init_a_decorator_only_calls_through(function):
    assert await value_of(agentotel.tool(function)(1)) == 6


@each_decorator
async def test_every_form_names_the_step(traced, decorator):
    decorator("a")(plain)(1)
    decorator(name="b")(plain)(1)
    decorator(plain, name="c")(1)
    decorator()(plain)(1)
    with decorator("d"):
        pass
    async with decorator(name="e"):
        pass
    assert [span.name.split()[1] for span in traced.steps] == ["a", "b", "c", "plain", "d", "e"]
    kind = SpanKind.CLIENT if decorator is agentotel.retrieval else SpanKind.INTERNAL
    assert {span.kind for span in traced.steps} == {kind}


def test_methods_of_every_kind_work_in_either_order(traced):
    agentotel.init(capture_content=True)

    class Shop:
        @agentotel.tool
        def method(self, x):
            return self

        @classmethod
        @agentotel.tool
        def class_inside(cls, x):
            return cls

        @agentotel.tool
        @classmethod
        def class_outside(cls, x):
            return cls

        @staticmethod
        @agentotel.tool
        def static_inside(x):
            return x

        @agentotel.tool
        @staticmethod
        def static_outside(x):
            return x

    shop = Shop()
    assert shop.method(1) is shop
    assert shop.class_inside(1) is Shop.class_outside(1) is Shop
    assert shop.static_inside(1) == shop.static_outside(1) == 1
    assert [span.attributes["gen_ai.tool.call.arguments"] for span in traced.steps] == [
        '{"x":1}'
    ] * 5


async def test_partials_callable_objects_and_caches_are_functions_too(traced):
    class Search:
        async def __call__(self, query):
            return query

    cached = agentotel.tool(functools.cache(plain))
    assert agentotel.tool(functools.partial(plain, 1))() == cached(1) == cached(1) == 6
    assert cached.cache_info().hits == 1
    assert await agentotel.tool(Search())("q") == "q"
    assert [span.name.split()[1] for span in traced.steps] == ["plain"] * 3 + ["Search"]


def test_an_exception_keeps_its_identity_cause_and_traceback(traced):
    error, cause = ValueError("no"), KeyError()

    @agentotel.tool
    def fail():
        raise error from cause

    with pytest.raises(ValueError, match="no") as raised, agentotel.agent("outer"):
        fail()
    assert (raised.value, error.__cause__, error.__context__) == (error, cause, None)
    assert traceback.extract_tb(error.__traceback__)[-1].name == "fail"
    for span in traced.steps:
        assert span.status.status_code is StatusCode.ERROR
        assert span.attributes["error.type"] == "ValueError"


def test_an_exception_that_cannot_be_printed_still_propagates(traced):
    class Unprintable(Exception):
        def __str__(self):
            raise RuntimeError

    with pytest.raises(Unprintable), agentotel.tool("t"):
        raise Unprintable
    assert traced.steps[0].attributes["error.type"].endswith("Unprintable")


async def test_cancellation_propagates_and_is_no_fault(traced):
    stalled = asyncio.Event()

    @agentotel.tool
    async def wait():
        async with agentotel.model_call("small", messages=[]):
            stalled.set()
            await asyncio.Future()

    task = asyncio.create_task(agentotel.agent(wait)())
    await stalled.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert [s.attributes["agentotel.step.interruption"] for s in traced.steps] == ["cancelled"] * 3
    assert {span.status.status_code for span in traced.steps} == {StatusCode.UNSET}
    assert traced.findings == []


@pytest.mark.filterwarnings("error")
async def test_a_coroutine_under_a_plain_decorator_ends_its_step_even_unstarted(traced):
    hidden = agentotel.tool(lambda: coroutine(1))
    assert await hidden() == 6
    unstarted = hidden()
    assert unstarted.__name__ == "coroutine"
    unstarted.close()
    del unstarted
    interruptions = [span.attributes.get("agentotel.step.interruption") for span in traced.steps]
    assert interruptions == [None, "cancelled"]


def test_a_decorated_function_can_be_pickled(traced):
    assert pickle.loads(pickle.dumps(at_module_level)) is at_module_level


def test_steps_nest_with_the_applications_own_spans(traced):
    tracer = traced.provider.get_tracer("app")
    with tracer.start_as_current_span("request") as request:
        with agentotel.agent("a"), tracer.start_as_current_span("inner"):
            at_module_level("x")
        assert trace.get_current_span() is request
    chain = list(map(traced.span, ["request", "invoke_agent a", "inner"]))
    chain.append(traced.span("execute_tool at_module_level"))
    assert [s.parent.span_id for s in chain[1:]] == [s.context.span_id for s in chain[:-1]]
    assert chain[-1].attributes["gen_ai.agent.name"] == "a"


@pytest.mark.parametrize(
    ("verdict", "allowed"),
    [(True, True), (False, False), (agentotel.Decision(False, "too much"), False), (None, None)],
)
def test_a_policy_check_records_its_verdict(traced, verdict, allowed):
    assert agentotel.policy_check(lambda: verdict)() is verdict
    assert traced.steps[0].attributes.get("agentotel.policy.allowed") is allowed


def test_a_reasoning_step_records_its_plan(traced):
    agentotel.init(capture_content=True)
    with agentotel.reasoning("think", goal="refund"):
        agentotel.current_step().record(plan=["look", "pay"], decision="pay", confidence=1)
    attributes = traced.steps[0].attributes
    fields = ("goal", "plan", "decision", "confidence")
    recorded = [attributes[f"agentotel.reasoning.{field}"] for field in fields]
    assert recorded == ["refund", '["look","pay"]', "pay", 1.0]


def test_a_required_step_is_known_by_its_step_name(traced):
    check = agentotel.policy_check("limit")(lambda: True)
    pay = agentotel.tool("pay", effect="write", requires=[check])(lambda: "paid")
    with agentotel.agent(input="Pay"):
        check(), pay()
    assert traced.rules == []
    with agentotel.agent(input="Pay"):
        pay()
    assert "skipped-prerequisite" in traced.rules


def test_a_wrong_declaration_says_what_is_valid():
    with pytest.raises(TypeError, match="no option 'efect'; it takes capture, description, effect"):
        agentotel.tool(efect="read")
    with pytest.raises(ValueError, match="'read' or 'write'"):
        agentotel.tool(effect="delete")
    with pytest.raises(TypeError, match="goes on a function or a method"):
        agentotel.agent(dict)


def test_a_bound_method_stays_bound_as_a_class_attribute(traced):
    class Store:
        def get(self, key):
            return key

    class Tools:
        lookup = agentotel.tool(Store().get)

    assert Tools().lookup(1) == 1
    assert [span.name for span in traced.steps] == ["execute_tool get"]
