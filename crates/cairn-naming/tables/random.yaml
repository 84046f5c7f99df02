# What pulumi-random 4 adds to the Terraform provider. README.md explains the keys.
terraform: hashicorp/random
prefix: random

resources:
  # Early versions of Pulumi's build stored version 1 without saying so.
  random_string: {firstSchemaVersion: 1}

types:
  random:index:Random*: random_*
