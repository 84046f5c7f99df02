import * as gcp from "@pulumi/gcp";
import * as pulumi from "@pulumi/pulumi";

const config = new pulumi.Config();

const spark = new gcp.dataproc.GdcApplicationEnvironment("spark", {
  applicationEnvironmentId: "nightly",
  serviceinstance: config.require("serviceInstance"),
  location: config.require("location"),
  namespace: "default",
  displayName: "Nightly jobs",
  // Labels and annotations that others add to the environment are left alone.
  labels: { tier: "gold" },
  annotations: { owner: "analytics" },
  sparkApplicationEnvironmentConfig: {
    defaultProperties: { "spark.executor.memoryOverhead": "1g" },
    defaultVersion: "1.2",
  },
});

export const name = spark.name;
export const uid = spark.uid;
