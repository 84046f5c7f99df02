# First run `cairn install` and `cairn stack init dev`.
# Set gcp:project and serviceInstance with `cairn config set`. Credentials are the usual
# application default credentials.
name: gcp-typescript
description: A Dataproc application environment on Google Distributed Cloud, in TypeScript.
runtime: nodejs

config:
  serviceInstance:
    type: string
  location: us-west2
