# First run `cairn install` and `cairn stack init dev`.
# Set instanceId and volumeId with `cairn config set`. Credentials come from the usual OS_
# variables, or from openstack:authUrl and the settings that go with it.
name: openstack-typescript
description: A volume attached to an OpenStack instance, in TypeScript.
runtime: nodejs

config:
  instanceId:
    type: string
  volumeId:
    type: string
