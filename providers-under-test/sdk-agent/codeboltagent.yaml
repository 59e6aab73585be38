title: SDK agent
unique_id: sdk-agent
unique_connectionid: sdk-agent
description: Asks the model, runs its tool calls one by one, and gives its answer.
version: 0.1.0
framework: false
