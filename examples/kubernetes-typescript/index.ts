import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";

const config = new pulumi.Config();

const shop = new k8s.core.v1.Namespace("shop", { metadata: { name: config.require("namespace") } });
const namespace = shop.metadata.name;

// These two have generated names, so new data makes a new object and the Deployment rolls.
const settings = new k8s.core.v1.ConfigMap("settings", {
  metadata: { namespace },
  data: { GREETING: config.require("greeting") },
});
const credentials = new k8s.core.v1.Secret("credentials", {
  metadata: { namespace },
  stringData: { PASSWORD: config.requireSecret("password") },
});

// A Job's template cannot change, so a new command replaces the Job.
const migrate = new k8s.batch.v1.Job("migrate", {
  metadata: { namespace, name: "migrate" },
  spec: {
    template: {
      spec: {
        restartPolicy: "Never",
        containers: [
          { name: "migrate", image: "busybox:1.37", args: ["sh", "-c", config.require("migration")] },
        ],
      },
    },
  },
});

const web = new k8s.apps.v1.Deployment(
  "web",
  {
    metadata: { namespace, name: "web", labels: { tier: "front" } },
    spec: {
      replicas: 2,
      progressDeadlineSeconds: config.requireNumber("deadline"),
      selector: { matchLabels: { app: "web" } },
      template: {
        metadata: { labels: { app: "web" } },
        spec: {
          containers: [
            {
              name: "web",
              image: config.require("image"),
              envFrom: [
                { configMapRef: { name: settings.metadata.name } },
                { secretRef: { name: credentials.metadata.name } },
              ],
            },
          ],
        },
      },
    },
  },
  { dependsOn: migrate },
);

const offers = new k8s.apiextensions.v1.CustomResourceDefinition("offers", {
  metadata: { name: "offers.shop.example.com" },
  spec: {
    group: "shop.example.com",
    scope: "Namespaced",
    names: { kind: "Offer", plural: "offers" },
    versions: [
      {
        name: "v1",
        served: true,
        storage: true,
        schema: {
          openAPIV3Schema: {
            type: "object",
            properties: { spec: { type: "object", properties: { percent: { type: "integer" } } } },
          },
        },
      },
    ],
  },
});

const sale = new k8s.apiextensions.CustomResource(
  "sale",
  {
    apiVersion: "shop.example.com/v1",
    kind: "Offer",
    metadata: { namespace, name: "sale" },
    spec: { percent: 20 },
  },
  { dependsOn: offers },
);

new k8s.helm.v4.Chart("cache", {
  chart: "../kubernetes-chart",
  namespace,
  values: { memory: "128mb" },
});

export const settingsName = settings.metadata.name;
export const credentialsName = credentials.metadata.name;
export const available = web.status.availableReplicas;
export const offer = sale.id;
