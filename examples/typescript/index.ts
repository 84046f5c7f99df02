import * as pulumi from "@pulumi/pulumi";
import { Command, File, Password } from "./local";

const config = new pulumi.Config();

const generated = new Password("password", { length: 20 });

const hello = new File("hello", {
  path: config.require("page"),
  content: `${config.require("greeting")} from ${pulumi.getStack()}`,
});

// The password is secret, so this content is too: masked on screen and encrypted in state.
new File("credentials", {
  path: "out/credentials.env",
  content: pulumi.interpolate`PASSWORD=${generated.result}`,
});

const counter = new Command("words", {
  create: "set -- $TEXT; echo $#",
  environment: { TEXT: hello.content },
});

export const page = hello.path;
export const words = counter.stdout;
export const password = generated.result;
