title: "__NAME__"
unique_id: "__NAME__"
description: A Codebolt agent
version: 0.1.0
framework: false
