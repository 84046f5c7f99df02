import * as openstack from "@pulumi/openstack";
import * as pulumi from "@pulumi/pulumi";

const config = new pulumi.Config();

// With no `device`, the hypervisor picks one.
const data = new openstack.compute.VolumeAttach("data", {
  instanceId: config.require("instanceId"),
  volumeId: config.require("volumeId"),
});

export const device = data.device;
