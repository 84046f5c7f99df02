# First run `cairn stack init dev`.
# Set gcp:project and serviceInstance with `cairn config set`. Credentials are the usual
# application default credentials.
name: gcp-yaml
description: A Dataproc application environment on Google Distributed Cloud, in YAML.
runtime: yaml

config:
  serviceInstance:
    type: string
  location: us-west2

resources:
  spark:
    type: gcp:dataproc:GdcApplicationEnvironment
    properties:
      applicationEnvironmentId: nightly
      serviceinstance: ${serviceInstance}
      location: ${location}
      namespace: default
      displayName: Nightly jobs
      # Labels and annotations that others add to the environment are left alone.
      labels:
        tier: gold
      annotations:
        owner: analytics
      sparkApplicationEnvironmentConfig:
        defaultProperties:
          spark.executor.memoryOverhead: 1g
        defaultVersion: "1.2"

outputs:
  name: ${spark.name}
  uid: ${spark.uid}
