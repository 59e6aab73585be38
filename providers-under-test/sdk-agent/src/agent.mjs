/**
 * @typedef {{ id: string, function: { name: string, arguments?: string } }} Call
 * @typedef {{ role: string, content?: string | null, tool_calls?: Call[], tool_call_id?: string }} Message
 * @typedef {{ message: { userMessage: string } }} Prompt
 * @typedef {{ error?: string, completion?: { choices?: { message?: Message }[] } }} ModelReply
 *
 * @typedef {object} Codebolt The part of the SDK that this agent uses.
 * @property {{
 *   onActionMessage(): { on(event: "userMessage", listener: (prompt: Prompt, finish: (message: string) => void) => void): void },
 *   sendMessage(text: string, payload: object): void,
 * }} chat
 * @property {{ inference(prompt: { messages: Message[], tools: unknown, full: true }): Promise<ModelReply> }} llm
 * @property {{
 *   listToolsFromToolBoxes(boxes: string[]): Promise<unknown>,
 *   executeTool(box: string, tool: string, params: unknown): Promise<[rejected: boolean, result: unknown]>,
 * }} tools
 */

const INSTRUCTIONS = "You are a coding assistant. Use the tools to look before you answer.";
const MOST_ROUNDS = 25;

/**
 * The SDK hands a reply to everyone who waits for its type, so turns and requests go one at a time.
 * @param {Codebolt} codebolt
 */
export function serve(codebolt) {
  let turns = Promise.resolve();
  codebolt.chat.onActionMessage().on("userMessage", (prompt, finish) => {
    turns = turns.then(() => turn(codebolt, prompt.message.userMessage)).then(finish, (error) => finish(String(error)));
  });
}

/**
 * @param {Codebolt} codebolt
 * @param {string} question
 * @returns {Promise<string>} the model's answer
 */
async function turn(codebolt, question) {
  const tools = await codebolt.tools.listToolsFromToolBoxes(["codebolt"]);
  /** @type {Message[]} */
  const messages = [
    { role: "system", content: INSTRUCTIONS },
    { role: "user", content: question },
  ];
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const reply = await codebolt.llm.inference({ messages, tools, full: true });
    const said = reply.completion?.choices?.[0]?.message;
    if (!said) throw new Error(reply.error ?? "the model's reply has no message");
    if (said.content) codebolt.chat.sendMessage(said.content, {});
    if (!said.tool_calls?.length) return said.content ?? "";
    messages.push(said);
    for (const call of said.tool_calls) {
      messages.push({ role: "tool", tool_call_id: call.id, content: await run(codebolt, call).catch(String) });
    }
  }
  throw new Error(`the model gave no answer in ${MOST_ROUNDS} rounds`);
}

/**
 * @param {Codebolt} codebolt
 * @param {Call} call
 * @returns {Promise<string>} its outcome, in words for the model
 */
async function run(codebolt, call) {
  const [box = "", ...tool] = call.function.name.split("--");
  const params = JSON.parse(call.function.arguments || "{}");
  const [rejected, result] = await codebolt.tools.executeTool(box, tool.join("--"), params);
  const text = typeof result === "string" ? result : JSON.stringify(result ?? null);
  return rejected ? `The user rejected this call: ${text}` : text;
}
