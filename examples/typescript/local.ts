// Typed classes for the resources of Cairn's built-in package.

import { CustomResource, Input, Output } from "@pulumi/pulumi";

export class File extends CustomResource {
  declare readonly path: Output<string>;
  declare readonly content: Output<string>;

  constructor(name: string, args: { path: Input<string>; content: Input<string> }) {
    super("cairn:local:File", name, args);
  }
}

export class Command extends CustomResource {
  declare readonly stdout: Output<string>;

  constructor(name: string, args: { create: string; environment: Record<string, Input<string>> }) {
    super("cairn:local:Command", name, { ...args, stdout: undefined });
  }
}

export class Password extends CustomResource {
  declare readonly result: Output<string>;

  constructor(name: string, args: { length: number }) {
    super("cairn:local:Password", name, { ...args, result: undefined });
  }
}
