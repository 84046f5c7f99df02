// Stands in for a kubelet: gives each pod the status that its image name asks for (see lib.rs).
import { readFileSync } from "node:fs";
import https from "node:https";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";

const [server, authority, token] = process.argv.slice(2);
const agent = new https.Agent({ keepAlive: true, ca: readFileSync(authority) });
const headers = { authorization: `Bearer ${token}`, "content-type": "application/merge-patch+json" };

/** @type {(method: string, path: string, body?: object) => Promise<import("node:http").IncomingMessage>} */
function call(method, path, body) {
  return new Promise((resolve, reject) => {
    const request = https.request(server + path, { method, agent, headers }, resolve);
    request.on("error", reject).end(JSON.stringify(body));
  });
}

/** @type {(pod: any, now: string) => {phase: string, state: object, ready?: boolean, reason?: string}} */
function outcome(pod, now) {
  const { image } = pod.spec.containers[0];
  const running = { running: { startedAt: now } };
  if (image.includes("unpullable")) {
    const waiting = { reason: "ImagePullBackOff", message: `Back-off pulling image "${image}"` };
    return { phase: "Pending", state: { waiting } };
  }
  if (image.includes("hold") && pod.status.reason !== "Released") {
    return { phase: "Running", state: running, reason: "Held" };
  }
  const fails = image.includes("fail");
  if (pod.spec.restartPolicy === "Always") {
    const waiting = { reason: "CrashLoopBackOff", message: "back-off restarting failed container" };
    return { phase: "Running", state: fails ? { waiting } : running, ready: !fails };
  }
  const exit = fails ? { exitCode: 1, reason: "Error" } : { exitCode: 0, reason: "Completed" };
  const terminated = { ...exit, startedAt: now, finishedAt: now };
  return { phase: fails ? "Failed" : "Succeeded", state: { terminated } };
}

/** @type {(pod: any) => Promise<void>} */
async function settle(pod) {
  const isDue = !pod.status.containerStatuses || pod.status.reason === "Released";
  if (!isDue || pod.spec.containers[0].image.includes("hang")) return;
  const now = new Date().toISOString().replace(/\.\d+/, "");
  const { phase, state, ready = false, reason = null } = outcome(pod, now);
  const status = {
    phase,
    reason,
    startTime: pod.status.startTime ?? now,
    conditions: [{ type: "Ready", status: ready ? "True" : "False", lastTransitionTime: now }],
    containerStatuses: pod.spec.containers.map((/** @type {any} */ { name, image }) => {
      return { name, image, imageID: "", restartCount: 0, ready, state };
    }),
  };
  // With the version, a pod that has changed since is left to its next event.
  const { namespace, name, resourceVersion } = pod.metadata;
  const path = `/api/v1/namespaces/${namespace}/pods/${name}/status`;
  const response = await call("PATCH", path, { metadata: { resourceVersion }, status });
  const answer = await text(response);
  if (![200, 404, 409].includes(response.statusCode ?? 0)) console.error(answer);
}

for (;;) {
  const events = await call("GET", "/api/v1/pods?watch=1&resourceVersion=0");
  for await (const line of createInterface({ input: events })) {
    const { type, object } = JSON.parse(line);
    if (type === "ADDED" || type === "MODIFIED") settle(object).catch(console.error);
  }
  await setTimeout(100);
}
