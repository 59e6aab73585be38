import { expect, test } from "vitest";

import { serve } from "../src/app";
import { listen } from "./peer";

async function beginTurn() {
  const { port, accept } = await listen();
  serve({ SOCKET_PORT: port });
  const app = await accept();
  /** Replies to the next request of this type, and gives that request. */
  async function reply(type: string, members: object) {
    const request = await app.next(type);
    app.send({ type: `${request.action ?? "llm"}Response`, requestId: request.requestId, ...members });
    return request;
  }
  app.send({ type: "messageResponse", message: { userMessage: "What is the plan?" } });
  await reply("codebolttools", { data: { tools: [] } });
  return { app, reply };
}

const said = (message: object) => ({ completion: { choices: [{ message }] } });

test("the model is told the result of its call, and the user its answer", async () => {
  const { app, reply } = await beginTurn();
  await reply("inference", said({ tool_calls: [{ id: "c", function: { name: "box--read", arguments: "{}" } }] }));
  await reply("codebolttools", { data: [false, "Ship."] });
  const { message } = await reply("inference", said({ content: "To ship." }));
  expect(message.prompt.messages.at(-1)).toEqual({ role: "tool", tool_call_id: "c", content: "Ship." });
  expect((await app.next("processStoped")).message).toBe("To ship.");
});

test("an error of the model ends the turn", async () => {
  const { app, reply } = await beginTurn();
  await reply("inference", { success: false, error: "Overloaded." });
  expect((await app.next("processStoped")).error).toBe("Overloaded.");
});
