// So that the glue can be type-checked before the packages are installed.
declare module "@agentclientprotocol/sdk";
declare module "@anthropic-ai/claude-agent-sdk";
declare module "@openai/codex-sdk";
declare module "ai";
declare module "ai-sdk-provider-codex-cli";
declare module "codex-mcp-server/*";
