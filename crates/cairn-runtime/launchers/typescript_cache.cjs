// Stands in for TypeScript and ts-node while no file that the compiler looked at has changed.
"use strict";

const crypto = require("node:crypto");
const fs = require("node:fs");
const { createRequire } = require("node:module");
const path = require("node:path");

/**
 * @typedef {object} Memory
 * @property {string} version TypeScript's
 * @property {{typescriptRequire: string, tsnodeRequire: string}} modules
 * @property {object} compilerOptions
 * @property {Record<string, string>} seen what each path was; one that ends in a slash was listed
 * @property {Record<string, string>} outputs JavaScript, by file
 */

/** @type {Partial<Memory> & Pick<Memory, "seen" | "outputs">} */
let memory = { seen: {}, outputs: {} };
let memoryFile = "";
/** @type {any} The SDK's own `require`. */
let load;

/** @returns {string} Changes whenever the file does. */
function signature(/** @type {string} */ place) {
  try {
    if (place.endsWith("/")) {
      return fs.readdirSync(place).join("/");
    }
    const stat = fs.statSync(place, { throwIfNoEntry: false });
    return stat?.isFile() ? `${stat.ino} ${stat.size} ${stat.mtimeMs} ${stat.ctimeMs}` : String(stat?.isDirectory());
  } catch {
    return "unreadable";
  }
}

/** @returns {void} */
function see(/** @type {string} */ place) {
  memory.seen[place] ??= signature(place);
}

/** @returns {boolean} */
function recall() {
  try {
    /** @type {Memory} */
    const stored = JSON.parse(fs.readFileSync(memoryFile, "utf8"));
    if (Object.entries(stored.seen).every(([place, was]) => signature(place) === was)) {
      memory = stored;
      return true;
    }
  } catch {
    // The first run, or a damaged file.
  }
  return false;
}

/** @returns {void} */
function store() {
  const temporary = `${memoryFile}.${process.pid}`;
  try {
    fs.mkdirSync(path.dirname(memoryFile), { recursive: true });
    fs.writeFileSync(temporary, JSON.stringify(memory), { mode: 0o600 });
    fs.renameSync(temporary, memoryFile);
  } catch {
    // The next run compiles again.
  }
}

/** @returns {void} Registers the real ts-node, and notes what it reads and makes. */
function compileForReal(/** @type {object} */ options) {
  const { typescriptRequire, tsnodeRequire } = /** @type {Memory} */ (memory).modules;
  const { sys, version } = load(typescriptRequire);
  memory.version = version;
  let hasOwnSettings = false;
  for (const name of ["readFile", "fileExists", "directoryExists", "getDirectories"]) {
    const original = sys[name];
    sys[name] = (/** @type {string} */ place, /** @type {unknown[]} */ ...rest) => {
      see(path.resolve(place) + (name === "getDirectories" ? "/" : ""));
      const result = original(place, ...rest);
      hasOwnSettings ||= name === "readFile" && place.endsWith(".json") && /"ts-node"\s*:\s*\{/.test(result);
      return result;
    };
  }
  // The cache of ts-node 7 misses a type that changes in another file.
  const service = load(tsnodeRequire).register({ ...options, compiler: typescriptRequire, cache: false });
  const compile = service.compile;
  service.compile = (/** @type {string} */ code, /** @type {string} */ file) => {
    see(file);
    const output = compile(code, file);
    // A file may have been saved again since Node read it.
    if (fs.readFileSync(file, "utf8") === code) {
      memory.outputs[file] = output;
    }
    return output;
  };
  const compilesJavaScript = service.extensions?.includes(".js") || service.config?.options.allowJs;
  if (!hasOwnSettings && !compilesJavaScript) {
    process.on("exit", store);
  }
}

/** @returns {void} */
function replay(/** @type {object} */ options) {
  const extensions = [".ts", ".tsx", ...Object.keys(memory.outputs).map((file) => path.extname(file))];
  load("source-map-support").install({
    environment: "node",
    retrieveFile: (/** @type {string} */ file) => memory.outputs[file],
  });
  for (const extension of extensions) {
    require.extensions[extension] = (/** @type {any} */ module, file) => {
      if (file in memory.outputs) {
        return module._compile(memory.outputs[file], file);
      }
      extensions.forEach((own) => delete require.extensions[own]);
      compileForReal(options);
      return (require.extensions[extension] ?? require.extensions[".js"])(module, file);
    };
  }
}

/** @returns {void} Puts this module between the SDK and the compiler. */
exports.install = (/** @type {string} */ folder, /** @type {string} */ sdkEntry) => {
  load = createRequire(sdkEntry);
  const find = (/** @type {string} */ name) => {
    try {
      return load.resolve(name);
    } catch {
      return "";
    }
  };
  const [helpers, ...others] = ["../../tsutils", "source-map-support", "typescript", "ts-node"].map(find);
  const tools = helpers && others[0] && load(helpers);
  if (!tools?.typeScriptRequireStrings || Object.keys(process.env).some((name) => name.startsWith("TS_NODE_"))) {
    return;
  }
  const { PULUMI_NODEJS_TRANSPILE_ONLY, PULUMI_NODEJS_TSCONFIG_PATH } = process.env;
  const setting = [process.cwd(), process.argv.at(-1), process.execArgv, helpers, others, PULUMI_NODEJS_TRANSPILE_ONLY, PULUMI_NODEJS_TSCONFIG_PATH];
  const key = crypto.createHash("sha256").update(JSON.stringify(setting)).update(fs.readFileSync(__filename));
  memoryFile = path.join(folder, `${key.digest("hex")}.json`);
  const { loadTypeScriptCompilerOptions, typeScriptRequireStrings } = tools;
  if (recall()) {
    Object.assign(exports, { version: memory.version, register: replay });
    tools.loadTypeScriptCompilerOptions = () => memory.compilerOptions;
    tools.typeScriptRequireStrings = () => ({ typescriptRequire: __filename, tsnodeRequire: __filename });
    return;
  }
  [helpers, ...others].filter(Boolean).forEach(see);
  // The nearest package.json says whether the program is an ES module, which is not cached.
  for (let above = path.resolve(process.argv.at(-1) ?? "."); above !== "/"; above = path.dirname(above)) {
    see(path.join(above, "package.json"));
  }
  exports.register = compileForReal;
  tools.loadTypeScriptCompilerOptions = (/** @type {string} */ file) => {
    see(path.resolve(file));
    return (memory.compilerOptions = loadTypeScriptCompilerOptions(file));
  };
  tools.typeScriptRequireStrings = () => {
    memory.modules = typeScriptRequireStrings();
    return { ...memory.modules, tsnodeRequire: __filename };
  };
};
