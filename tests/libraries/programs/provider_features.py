"""This program uses google-genai and LiteLLM in a different way for each question."""

import litellm
import shop
from google import genai

import agentotel

litellm.telemetry = False
agentotel.uninstrument("litellm")
ask = litellm.completion  # As if it were imported before agentotel was started.
agentotel.init(integrations=["google-genai", "litellm"], halt_on=["recovery_loop"])
client = genai.Client(api_key="made-up", http_options={"base_url": shop.URL})
GEMINI = {"model": "gemini/gemini-2.5-flash", "api_base": f"{shop.URL}/v1beta", "api_key": "none"}
BEDROCK = {
    "model": "bedrock/converse/us.amazon.nova-pro-v1:0",
    "api_base": shop.URL,
    "aws_region_name": "us-east-1",
    "aws_access_key_id": "made-up",
    "aws_secret_access_key": "made-up",
}


def call_functions(question, tools):
    chat = client.chats.create(model="gemini-2.5-flash", config={"tools": tools})
    list(chat.send_message_stream(question))


def as_messages(question):
    return [{"role": "user", "content": question}]


parallel, decorated, looping, on_bedrock, left_early, cached = shop.QUESTIONS
call_functions(parallel, shop.TOOLS)
call_functions(decorated, [agentotel.tool(tool) for tool in shop.TOOLS])
try:
    call_functions(looping, shop.TOOLS)
except agentotel.RunHalted:
    print("The loop was halted.")

ask(**BEDROCK, messages=as_messages(on_bedrock))
for chunk in ask(**GEMINI, messages=as_messages(left_early), stream=True):
    if chunk.choices[0].finish_reason:
        break
litellm.cache = litellm.Cache()
litellm.cache.get_cache_key = lambda *_, **__: "one key for plain and streamed calls"
for _ in range(2):
    ask(**GEMINI, messages=as_messages(cached))
list(
    ask(**GEMINI, messages=as_messages(cached), stream=True, stream_options={"include_usage": True})
)
