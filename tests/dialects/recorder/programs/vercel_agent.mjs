// This program runs the agent on the Vercel AI SDK. Its tools behave as those of shop.py do.

import { openai } from "@ai-sdk/openai";
import { LegacyOpenTelemetry, OpenTelemetry } from "@ai-sdk/otel";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { defaultResource, detectResources, envDetector } from "@opentelemetry/resources";
import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
import { generateText, registerTelemetry, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const DECLINED = "payment gateway declined the refund";
const job = JSON.parse(process.argv[2]);

const provider = new NodeTracerProvider({
  resource: defaultResource().merge(detectResources({ detectors: [envDetector] })),
  spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())],
});
provider.register();
registerTelemetry(job.options.legacy ? new LegacyOpenTelemetry() : new OpenTelemetry());

const tools = {
  get_customer: tool({
    description: "Look up a customer and their order ids.",
    inputSchema: z.object({ customer_id: z.string() }),
    execute: async ({ customer_id }) => {
      const digit = customer_id.at(-1);
      const orders = [`ORD-${digit}00${digit}`];
      return { customer_id, name: "Testy McFakeface", email: "testy@example.com", orders };
    },
  }),
  get_order: tool({
    description: "Look up one order.",
    inputSchema: z.object({ order_id: z.string() }),
    execute: async ({ order_id }) => {
      if (order_id === "ORD-3003") throw new Error("order service timed out");
      if (order_id === "ORD-5005") {
        await provider.shutdown();
        process.exit(1);
      }
      return { order_id, item: "toy rocket", total: 42.5, status: "delivered" };
    },
  }),
  refund_order: tool({
    description: "Refund an order.",
    inputSchema: z.object({ order_id: z.string(), amount: z.number(), reason: z.string() }),
    execute: async ({ order_id, amount }) => {
      if (order_id === "ORD-2002") throw new Error(DECLINED);
      if (order_id === "ORD-4004") return { error: DECLINED };
      return { refund_id: "REF-9001", order_id, amount, status: "refunded" };
    },
  }),
  search_docs: tool({
    description: "Search the help centre.",
    inputSchema: z.object({ query: z.string() }),
    execute: async ({ query }) =>
      `Help article on '${query}': damaged items can be refunded within 30 days.`,
  }),
};

const request = {
  model: openai.chat(job.model),
  instructions: job.instructions,
  prompt: job.question,
  tools,
  stopWhen: stepCountIs(30),
  telemetry: { functionId: "support_agent" },
};
try {
  if (job.stream) {
    await streamText(request).consumeStream();
  } else {
    await generateText(request);
  }
} finally {
  await provider.shutdown();
}
