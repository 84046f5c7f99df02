import * as cairn from "@pulumi/cairn";
import * as pulumi from "@pulumi/pulumi";

const greeting = new pulumi.Config().get("greeting") ?? "Hello";
const password = new cairn.local.Password("password", { length: 24 });
const settings = new cairn.local.File("settings", {
  path: "out/settings.txt",
  content: pulumi.interpolate`${greeting}, ${password.result}\n`,
});
export const path = settings.path;
