import { type Frame, messageOf } from "./socket";

/** Sends a request to the application, and gives its reply. */
export type Ask = (request: Frame) => Promise<Frame>;

type Call = { id: string; function: { name: string; arguments?: string } };

const MOST_ROUNDS = 25;

/** One turn: put your own loop here. */
export async function answer(ask: Ask, question: string): Promise<string> {
  const { data } = await ask({ type: "codebolttools", action: "listToolsFromToolBoxes", toolBoxes: ["codebolt"] });
  const tools = data?.tools ?? data;
  const messages: object[] = [{ role: "user", content: question }];
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const reply = await ask({ type: "inference", message: { prompt: { messages, tools, full: true } } });
    const said = reply.completion?.choices?.[0]?.message;
    if (!said) throw new Error(reply.error ?? "the model gave no message");
    if (!said.tool_calls?.length) return said.content ?? "";
    messages.push(said);
    for (const call of said.tool_calls as Call[]) {
      const content = await run(ask, call).catch((error) => `Error: ${messageOf(error)}`);
      messages.push({ role: "tool", tool_call_id: call.id, content });
    }
  }
  throw new Error(`the model gave no answer in ${MOST_ROUNDS} rounds`);
}

/** The outcome of a call, in words for the model. */
async function run(ask: Ask, call: Call): Promise<string> {
  const params = JSON.parse(call.function.arguments || "{}");
  const reply = await ask({ type: "codebolttools", action: "executeTool", toolName: call.function.name, params });
  if (reply.success === false) throw new Error(reply.error);
  const [isRejected, result] = reply.data;
  const text = typeof result === "string" ? result : JSON.stringify(result);
  return isRejected ? `The user rejected this call: ${text}` : text;
}
