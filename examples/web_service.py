"""A FastAPI service whose agent streams its answer and remembers each session.

    agentotel run -m uvicorn web_service:app --app-dir examples --workers 2
    curl localhost:8000/chat/s1 --json '{"question": "Please refund my lamp, order A-1002."}'

The model is scripted, unless OPENAI_API_KEY or OPENAI_BASE_URL (and OPENAI_MODEL) name a real one.
Workers share no memory, so sessions are kept in a SQLite file, which SESSIONS names.
"""

import json
import os
import sqlite3
from contextlib import asynccontextmanager, closing
from typing import Annotated

import scripted_model
import shop
from fastapi import Body, FastAPI
from fastapi.responses import StreamingResponse
from openai import AsyncOpenAI

import agentotel

MODEL = os.environ.get("OPENAI_MODEL", "gpt-4o-mini")
TOOLS = {
    "get_order": agentotel.tool(shop.get_order, effect="read"),
    "refund": agentotel.tool(shop.refund, effect="write"),
}


@asynccontextmanager
async def lifespan(app):
    agentotel.init(service_name="shop")  # This runs once in each worker.
    query("CREATE TABLE IF NOT EXISTS sessions (id TEXT PRIMARY KEY, messages TEXT)")
    with scripted_model.endpoint() as options:
        async with AsyncOpenAI(**options) as app.state.client:
            yield


app = FastAPI(lifespan=lifespan)


@app.post("/chat/{session}")
async def chat(session: str, question: Annotated[str, Body(embed=True)]):
    with agentotel.run_attributes(conversation_id=session):
        return StreamingResponse(support(session, question), media_type="text/plain")


@agentotel.agent
async def support(session: str, question: str):
    messages = [*load(session), {"role": "user", "content": question}]
    for _ in range(10):
        request = {"model": MODEL, "messages": messages, "tools": shop.DEFINITIONS}
        async with app.state.client.chat.completions.stream(**request) as stream:
            async for event in stream:
                if event.type == "content.delta":
                    yield event.delta
            reply = (await stream.get_final_completion()).choices[0].message
        messages.append(reply.model_dump(exclude_none=True))
        if not reply.tool_calls:
            break
        for call in reply.tool_calls:
            tool = TOOLS.get(call.function.name, lambda **_: {"error": "no such tool"})
            result = json.dumps(tool(**json.loads(call.function.arguments)))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    query("REPLACE INTO sessions VALUES (?, ?)", session, json.dumps(messages))


def load(session):
    row = query("SELECT messages FROM sessions WHERE id = ?", session)
    return json.loads(row[0]) if row else [{"role": "system", "content": shop.INSTRUCTIONS}]


def query(statement, *values):
    path = os.environ.get("SESSIONS", "sessions.db")
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement, values).fetchone()
