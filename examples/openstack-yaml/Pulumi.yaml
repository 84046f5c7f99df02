# First run `cairn stack init dev`.
# Set instanceId and volumeId with `cairn config set`. Credentials come from the usual OS_
# variables, or from openstack:authUrl and the settings that go with it.
name: openstack-yaml
description: A volume attached to an OpenStack instance, in YAML.
runtime: yaml

config:
  instanceId:
    type: string
  volumeId:
    type: string

resources:
  # With no `device`, the hypervisor picks one.
  data:
    type: openstack:compute:VolumeAttach
    properties:
      instanceId: ${instanceId}
      volumeId: ${volumeId}

outputs:
  device: ${data.device}
