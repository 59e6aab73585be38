title: Tool loop
unique_id: tool-loop
description: Asks the model, runs its tool calls side by side, and gives its answer.
version: 0.1.0
framework: false
