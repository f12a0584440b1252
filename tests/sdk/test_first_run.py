def test_a_run_that_begins_before_the_rules_are_loaded_is_checked_in_full(program):
    done = program("""
        import sys, threading
        start = threading.Thread.start
        threading.Thread.start = lambda thread: "preload" in thread.name or start(thread)
        found = []
        agentotel.init(on_finding=lambda finding: found.append(finding.evidence))

        @agentotel.agent
        def support(request):
            with agentotel.model_call("m", messages=[{"role": "user", "content": "Go"}]) as call:
                print("agentotel.analysis.engine" in sys.modules)
                calls = [
                    {"id": order, "function": {"name": "get", "arguments": {"order_id": order}}}
                    for order in ("ORD-48213", "ORD-77105")
                ]
                call.record({"role": "assistant", "tool_calls": calls})

        support("Where is ORD-48213?")
        print("ORD-48213" in str(found), "ORD-77105" in str(found))
    """)
    assert done.stdout.split() == ["False", "False", "True"]
