"""This program runs the agent on LangChain."""

import shop
import telemetry

job = telemetry.start()


def main():
    # OpenLLMetry replaces `create_agent`, so it is imported after the instrumentors have started.
    from langchain.agents import create_agent
    from langchain.agents.middleware import wrap_tool_call
    from langchain.messages import ToolMessage
    from langchain_openai import ChatOpenAI

    @wrap_tool_call
    def tool_errors(request, handler):
        try:
            return handler(request)
        except Exception as error:
            call_id = request.tool_call["id"]
            return ToolMessage(f"Tool error: {error}", tool_call_id=call_id, status="error")

    agent = create_agent(
        ChatOpenAI(model=job.model, streaming=job.stream),
        shop.TOOLS,
        system_prompt=job.instructions,
        middleware=[tool_errors] if job.handle_errors else [],
        name="support_agent",
    )
    config = {"configurable": {"thread_id": telemetry.CONVERSATION_ID}}
    if job.options.get("langfuse"):
        from langfuse.langchain import CallbackHandler

        config["callbacks"] = [CallbackHandler()]
        config["metadata"] = {"langfuse_session_id": telemetry.CONVERSATION_ID}
    agent.invoke({"messages": [{"role": "user", "content": job.question}]}, config)


main()
