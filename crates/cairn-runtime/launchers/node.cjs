// Runs a module of the program's own Pulumi SDK. The request arrives as JSON on standard input.
"use strict";

// Exit codes, as in `launch.rs`.
const FINISHED = 100;
const NO_SDK = 101;

/** @returns {string} */
function findInSdk(/** @type {string} */ name) {
  try {
    return require.resolve(`@pulumi/pulumi/${name}`, { paths: [process.cwd()] });
  } catch {
    process.exit(NO_SDK);
  }
}

/** @returns {void} */
function prepareProgram() {
  /** @type {{config: Record<string, string>, secretKeys: string[]}} */
  const request = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
  process.env.PULUMI_CONFIG = JSON.stringify(request.config);
  process.env.PULUMI_CONFIG_SECRET_KEYS = JSON.stringify(request.secretKeys);

  // Only a program with no work left gets here; `process.exit` skips it. The handler is added this
  // late so that it runs after the SDK's, which may still turn the exit into a failure.
  process.once("beforeExit", () => {
    process.on("exit", (code) => {
      if (code === 0 && !process.exitCode) {
        process.exitCode = FINISHED;
      }
    });
  });
}

const [name] = process.argv.splice(2, 1);
process.argv[1] = findInSdk(name);
if (name === "cmd/run") {
  prepareProgram();
}
require("node:module").runMain();
