/// <reference types="node" />
import WebSocket from "ws";

export type Frame = { type: string; [member: string]: any };

/** Dials a server on this machine. What is no JSON object with a `type` is dropped. */
export function dial(port: string, path: string, query: Record<string, string>, hear: (frame: Frame) => void): WebSocket {
  const socket = new WebSocket(`ws://localhost:${port}${path}?${new URLSearchParams(query)}`);
  socket.on("message", (data) => {
    const frame = parse(String(data));
    if (typeof frame?.type === "string") hear(frame);
  });
  // `close` follows.
  socket.on("error", (error) => console.error(error.message));
  return socket;
}

export function send(socket: WebSocket, frame: Frame): void {
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(frame));
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

function parse(text: string): Frame | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
