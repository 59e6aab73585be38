import { EventEmitter } from "node:events";
import { expect, test, vi } from "vitest";

import { serve } from "../src/agent.mjs";

function agent(model, executeTool) {
  const events = new EventEmitter();
  const inference = vi.fn(async (prompt) => ({ completion: { choices: [{ message: model(prompt.messages) }] } }));
  serve({
    chat: { onActionMessage: () => events, sendMessage() {} },
    llm: { inference },
    tools: { listToolsFromToolBoxes: async () => [], executeTool },
  });
  return { inference, ask: (userMessage) => new Promise((end) => events.emit("userMessage", { message: { userMessage } }, end)) };
}

const calling = (...texts) => ({ tool_calls: texts.map((text, id) => ({ id, function: { name: "box--a--b", arguments: text } })) });

test("the model is told each call's outcome", async () => {
  const executeTool = vi.fn().mockResolvedValueOnce([false, { lines: 2 }]).mockResolvedValueOnce([true, "not now"]);
  const retell = (messages) => ({ content: messages.slice(3).map((message) => message.content).join("|") });
  const { ask } = agent((messages) => (messages.length === 2 ? calling('{"n":1}', "", "{") : retell(messages)), executeTool);
  expect(await ask("Go.")).toMatch(/^\{"lines":2\}\|The user rejected this call: not now\|SyntaxError/);
  expect(executeTool.mock.calls).toEqual([["box", "a--b", { n: 1 }], ["box", "a--b", {}]]);
});

test("a turn that fails still ends, and the next one runs", async () => {
  const { ask } = agent(([, { content }]) => (content === "First." ? undefined : { content: "Here." }));
  expect(await Promise.all([ask("First."), ask("Second.")])).toEqual(["Error: the model's reply has no message", "Here."]);
});

test("a model that never answers is given up on", async () => {
  const { ask, inference } = agent(() => calling("{}"), async () => [false, "more"]);
  expect(await ask("Go.")).toContain("no answer in 25 rounds");
  expect(inference).toHaveBeenCalledTimes(25);
});
