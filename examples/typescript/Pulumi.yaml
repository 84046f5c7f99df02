# Run `cairn install`, then `cairn up`.
name: quickstart-typescript
description: The quickstart stack in TypeScript.
runtime: nodejs

config:
  greeting: Hello
  page: out/hello.txt
